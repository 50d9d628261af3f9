// SPDX-License-Identifier: MIT
/* Whether uprobes can stand in for the first instruction of a function. */
#include <sys/mman.h>
#include <unistd.h>

#include "trial.h"

#define VEX2 0xc5
#define VEX3 0xc4
#define EVEX 0x62

/*
 * Linux's branch_setup_xol_ops() does not look at a VEX or EVEX prefix. It takes an
 * opcode after one for the jump, call or no-op of that number, and the program goes
 * on without its instruction.
 */
static bool passes_for_branch(const struct elf_file *file, uint64_t offset)
{
	uint8_t code[5] = {}, opcode;
	GElf_Ehdr header;

	if (!gelf_getehdr(file->elf, &header) ||
	    (header.e_machine != EM_X86_64 && header.e_machine != EM_386) ||
	    pread(file->fd, code, sizeof(code), (off_t)offset) < 0)
		return false;
	if (*code == VEX2)
		opcode = code[2];
	else if (*code == VEX3)
		opcode = code[3];
	else if (*code == EVEX)
		opcode = code[4];
	else
		return false;
	return (opcode >= 0x70 && opcode <= 0x7f) || opcode == 0x90 ||
	       opcode == 0xe8 || opcode == 0xe9 || opcode == 0xeb;
}

/*
 * uprobes looks at an instruction only when a target maps it, and for a command
 * that is too late to tell anyone. So we are a target first.
 */
static bool is_refused(const struct elf_file *file,
		       const struct pmusamp_counter *counters, size_t nr)
{
	const size_t size = file->status.st_size;
	struct pmusamp_context *context;
	bool refused;
	void *mapping;

	/* It would decode the instruction as one of ours, and remember that. */
	if (gelf_getclass(file->elf) !=
	    (sizeof(long) == 8 ? ELFCLASS64 : ELFCLASS32))
		return false;
	mapping = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file->fd, 0);
	if (mapping == MAP_FAILED)
		return false;
	/* Any other failure will come again, with its reason, at the real load. */
	refused = !pmusamp_create(&context, NULL) &&
		  !pmusamp_write_counters(context, counters, nr) &&
		  pmusamp_load_thread(context, 0, 0) &&
		  pmusamp_last_reason()->code ==
			  PMUSAMP_REASON_UNSUPPORTED_EVENT;
	pmusamp_close(context);
	munmap(mapping, size);
	return refused;
}

bool probe_is_possible(const struct elf_file *file,
		       const struct pmusamp_counter *counters, size_t nr)
{
	for (size_t i = 0; i < nr; i++)
		if (passes_for_branch(file, counters[i].config2))
			return false;
	return !is_refused(file, counters, nr);
}

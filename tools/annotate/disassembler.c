// SPDX-License-Identifier: MIT
/*
 * Capstone's tables cost the dynamic linker nearly as much as all our other
 * libraries, so it is loaded here and the other subcommands do not pay for it.
 */
#include <capstone/capstone.h>
#include <dlfcn.h>

#include "disassembler.h"

#define QUOTE_WORD(word) #word
#define QUOTE(macro) QUOTE_WORD(macro)
#define LIBRARY "libcapstone.so." QUOTE(CS_API_MAJOR)

#define ARM64_INSTRUCTION_BYTES 4

static struct {
	typeof(cs_open) *open;
	typeof(cs_option) *option;
	typeof(cs_disasm) *disasm;
	typeof(cs_free) *free;
	typeof(cs_close) *close;
} capstone;

#define BIND(library, name) (capstone.name = dlsym(library, "cs_" #name))

static bool load_library(void)
{
	void *library = dlopen(LIBRARY, RTLD_NOW);

	return library && BIND(library, open) && BIND(library, option) &&
	       BIND(library, disasm) && BIND(library, free) &&
	       BIND(library, close);
}

const char *disassembler_open(struct disassembler *disassembler,
			      unsigned int machine)
{
	const cs_mode mode = machine == EM_X86_64 ? CS_MODE_64 :
			     machine == EM_386	  ? CS_MODE_32 :
						    CS_MODE_ARM;
	const bool is_x86 = mode != CS_MODE_ARM;

	if (!is_x86 && machine != EM_AARCH64)
		return "it is not for x86-64, i386 or arm64";
	if (!capstone.close && !load_library())
		return LIBRARY " is not installed";
	disassembler->machine = machine;
	if (capstone.open(is_x86 ? CS_ARCH_X86 : CS_ARCH_ARM64, mode,
			  &disassembler->handle))
		return "this build of Capstone lacks its architecture";
	if (is_x86)
		capstone.option(disassembler->handle, CS_OPT_SYNTAX,
				CS_OPT_SYNTAX_ATT);
	return NULL;
}

void disassembler_close(struct disassembler *disassembler)
{
	capstone.close(&disassembler->handle);
}

/* The bytes of a ModRM byte and of what it calls for. */
static size_t operand_bytes(const uint8_t *operand)
{
	const unsigned int mode = operand[0] >> 6;
	const bool has_sib = (operand[0] & 7) == 4;
	const unsigned int base = operand[has_sib] & 7;

	if (mode == 3)
		return 1;
	if (mode == 1)
		return 2 + has_sib;
	return 1 + has_sib + (mode == 2 || base == 5 ? 4 : 0);
}

/*
 * The size of an instruction with a VEX or EVEX prefix, or 0 for any other. Capstone
 * lacks many that glibc's string functions use, and would lose its place after one.
 */
static size_t vector_bytes(const uint8_t *code, size_t size, bool is_64)
{
	uint8_t bytes[16] = {};
	unsigned int map, opcode;
	size_t prefix;
	bool immediate;

	memcpy(bytes, code, MIN(size, sizeof(bytes)));
	prefix = bytes[0] == 0xc5 ? 2 : bytes[0] == 0xc4 ? 3 : 4;
	/* In 32-bit code these are older instructions, unless a register follows. */
	if ((prefix == 4 && bytes[0] != 0x62) || (!is_64 && bytes[1] < 0xc0))
		return 0;
	map = prefix == 2 ? 1 : bytes[1] & 7;
	opcode = bytes[prefix];
	if (map == 1 && opcode == 0x77) /* vzeroupper has no operand */
		return prefix + 1;
	immediate = map == 3 ||
		    (map == 1 && ((opcode & 0xfc) == 0x70 || opcode == 0xc2 ||
				  (opcode >= 0xc4 && opcode <= 0xc6)));
	return prefix + 1 + operand_bytes(bytes + prefix + 1) + immediate;
}

static bool is_branch(unsigned int machine, const char *mnemonic)
{
	const char *prefixed = strchr(mnemonic, ' ');

	if (machine == EM_AARCH64)
		return !strcmp(mnemonic, "b") || !strcmp(mnemonic, "bl") ||
		       !strncmp(mnemonic, "b.", 2) ||
		       !strncmp(mnemonic, "cb", 2) ||
		       !strncmp(mnemonic, "tb", 2);
	mnemonic = prefixed ? prefixed + 1 : mnemonic;
	return mnemonic[0] == 'j' || !strncmp(mnemonic, "call", 4) ||
	       !strncmp(mnemonic, "loop", 4);
}

static uint64_t target_of(unsigned int machine, const cs_insn *decoded)
{
	const char *operands = decoded->op_str;
	const char *number = strstr(operands, "(%rip)");
	uint64_t target;
	char *end;

	if (number) {
		while (number > operands && !strchr(" *:", number[-1]))
			number--;
		return decoded->address + decoded->size +
		       strtoll(number, NULL, 0);
	}
	if (!is_branch(machine, decoded->mnemonic))
		return 0;
	number = strrchr(operands, '#');
	target = strtoull(number ? number + 1 : operands, &end, 0);
	return *end ? 0 : target;
}

void disassemble(const struct disassembler *disassembler, const uint8_t *code,
		 size_t size, uint64_t address, struct instruction *instruction)
{
	const unsigned int machine = disassembler->machine;
	const size_t known =
		machine == EM_AARCH64 ?
			ARM64_INSTRUCTION_BYTES :
			vector_bytes(code, size, machine == EM_X86_64);
	cs_insn *decoded;

	*instruction = (struct instruction){};
	if (capstone.disasm(disassembler->handle, code, size, address, 1,
			    &decoded)) {
		if (!known || decoded->size == known) {
			instruction->size = decoded->size;
			instruction->target = target_of(machine, decoded);
			describe(instruction->text,
				 decoded->op_str[0] ? "%-7s %s" : "%s%s",
				 decoded->mnemonic, decoded->op_str);
		}
		capstone.free(decoded, 1);
	}
	if (instruction->size)
		return;
	instruction->size = MIN(known ?: 1, size);
	describe(instruction->text, "(bytes)");
	for (size_t i = 0; i < instruction->size; i++)
		describe(instruction->text, " %02x", code[i]);
}

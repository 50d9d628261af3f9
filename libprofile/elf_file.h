/* SPDX-License-Identifier: MIT */
/* An open ELF file, and the questions that need no symbols. */
#ifndef LIBPROFILE_ELF_FILE_H
#define LIBPROFILE_ELF_FILE_H

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#define MAX_BUILD_ID_BYTES 20 /* as much as the kernel reports */

struct build_id {
	uint8_t size; /* 0 if there is none */
	uint8_t bytes[MAX_BUILD_ID_BYTES];
};

/* All zeros is a closed file. */
struct elf_file {
	Elf *elf;
	int fd; /* -1 for the vDSO */
	void *copy; /* the vDSO's bytes */
	struct stat status; /* when it was opened */
};

/* These return 0, -ENOEXEC for another kind of file, or another errno. */
int elf_file_open(struct elf_file *file, const char *path);
int elf_file_open_vdso(struct elf_file *file);
/* As elf_file_open(), and -ESTALE unless the file has that build ID. */
int elf_file_open_id(struct elf_file *file, const char *path,
		     const struct build_id *id);
void elf_file_close(struct elf_file *file);

/* Whether it has been written to since it was opened. */
bool elf_file_changed(const struct elf_file *file);
struct build_id elf_file_build_id(const struct elf_file *file);
int build_id_compare(const struct build_id *a, const struct build_id *b);
/* Whether both are known and the same, but for the zeros that old perf adds. */
bool build_id_matches(const struct build_id *a, const struct build_id *b);

/*
 * Offsets here run on past the file's data into .bss, as they would if the last
 * segment were mapped whole. The extent is where they end.
 */
uint64_t elf_file_extent(const struct elf_file *file);
bool elf_file_address(const struct elf_file *file, uint64_t offset,
		      uint64_t *address);

/* The reverse, for an address whose bytes the file holds. */
bool elf_file_offset(const struct elf_file *file, uint64_t address,
		     uint64_t *offset);

/* The @size bytes at @address, which live as long as the file; or NULL. */
const uint8_t *elf_file_bytes(const struct elf_file *file, uint64_t address,
			      uint64_t size);
/* EM_X86_64 and so on. */
unsigned int elf_file_machine(const struct elf_file *file);

/* The section of that name, with its header, or NULL. */
Elf_Scn *elf_section(Elf *elf, const char *name, GElf_Shdr *header);
bool elf_file_has(const struct elf_file *file, const char *section);

#endif /* LIBPROFILE_ELF_FILE_H */

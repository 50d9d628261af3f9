// SPDX-License-Identifier: MIT
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "elf_file.h"
#include "util.h"

#define DEBUG_DIRECTORY "/usr/lib/debug/.build-id"
#define NATIVE_HEADER ElfW(Ehdr)

int elf_file_open(struct elf_file *file, const char *path)
{
	/* Programs map devices too, and opening one can have effects. */
	if (stat(path, &file->status))
		return -errno;
	if (!S_ISREG(file->status.st_mode))
		return -ENOEXEC;
	file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (file->fd < 0)
		return -errno;

	/* Read and not mapped: a file that shrinks must not raise SIGBUS. */
	elf_version(EV_CURRENT);
	file->elf = elf_begin(file->fd, ELF_C_READ, NULL);
	if (elf_kind(file->elf) == ELF_K_ELF && !fstat(file->fd, &file->status))
		return 0;
	elf_end(file->elf);
	file->elf = NULL;
	close(file->fd);
	return -ENOEXEC;
}

int elf_file_open_vdso(struct elf_file *file)
{
	const void *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);
	NATIVE_HEADER header;
	size_t size;

	if (!vdso)
		return -ENOENT;
	memcpy(&header, vdso, sizeof(header));
	size = header.e_shoff + (size_t)header.e_shnum * header.e_shentsize;
	/* libelf may write to the memory that it is given. */
	file->copy = malloc(size);
	if (!file->copy)
		return -ENOMEM;
	memcpy(file->copy, vdso, size);

	elf_version(EV_CURRENT);
	file->fd = -1;
	file->elf = elf_memory(file->copy, size);
	if (file->elf)
		return 0;
	free(file->copy);
	file->copy = NULL;
	return -ENOEXEC;
}

int elf_file_open_debug(struct elf_file *file, const struct build_id *id)
{
	char hex[2 * MAX_BUILD_ID_BYTES + 1], path[PATH_MAX];
	struct build_id found;
	int err;

	if (!id->size)
		return -ENOENT;
	for (size_t i = 0; i < id->size; i++)
		snprintf(hex + 2 * i, 3, "%02x", id->bytes[i]);
	snprintf(path, sizeof(path), DEBUG_DIRECTORY "/%.2s/%s.debug", hex,
		 hex + 2);
	err = elf_file_open(file, path);
	if (err)
		return err;
	found = elf_file_build_id(file);
	if (!build_id_compare(&found, id))
		return 0;
	elf_file_close(file);
	return -ESTALE;
}

void elf_file_close(struct elf_file *file)
{
	if (!file->elf)
		return;
	elf_end(file->elf);
	if (file->fd >= 0)
		close(file->fd);
	free(file->copy);
	*file = (struct elf_file){};
}

bool elf_file_changed(const struct elf_file *file)
{
	const struct stat *then = &file->status;
	struct stat now;

	if (file->fd < 0)
		return false;
	return fstat(file->fd, &now) || now.st_size != then->st_size ||
	       now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
	       now.st_mtim.tv_nsec != then->st_mtim.tv_nsec;
}

struct build_id elf_file_build_id(const struct elf_file *file)
{
	struct build_id id = {};
	const void *bytes;
	const ssize_t size = dwelf_elf_gnu_build_id(file->elf, &bytes);

	if (size > 0 && size <= MAX_BUILD_ID_BYTES) {
		id.size = size;
		memcpy(id.bytes, bytes, size);
	}
	return id;
}

int build_id_compare(const struct build_id *a, const struct build_id *b)
{
	return a->size - b->size ?: memcmp(a->bytes, b->bytes, a->size);
}

uint64_t elf_file_extent(const struct elf_file *file)
{
	uint64_t extent = 0;
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			extent = segment.p_offset + segment.p_memsz;
	return extent;
}

bool elf_file_address(const struct elf_file *file, uint64_t offset,
		      uint64_t *address)
{
	GElf_Phdr segment;
	bool found = false;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		const uint64_t into = offset - segment.p_offset;

		if (segment.p_type != PT_LOAD || into >= segment.p_memsz)
			continue;
		*address = segment.p_vaddr + into;
		found = true;
		/* Another segment's bytes come before this one's .bss. */
		if (into < segment.p_filesz)
			break;
	}
	return found;
}

bool elf_file_offset(const struct elf_file *file, uint64_t address,
		     uint64_t *offset)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		const uint64_t into = address - segment.p_vaddr;

		if (segment.p_type == PT_LOAD && into < segment.p_filesz) {
			*offset = segment.p_offset + into;
			return true;
		}
	}
	return false;
}

Elf_Scn *elf_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return NULL;
	while ((section = elf_nextscn(elf, section))) {
		const char *found;

		if (!gelf_getshdr(section, header))
			continue;
		found = elf_strptr(elf, names, header->sh_name);
		if (found && !strcmp(found, name))
			return section;
	}
	return NULL;
}

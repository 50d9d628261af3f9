// SPDX-License-Identifier: MIT
#include <elfutils/libdwelf.h>
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "elf_file.h"
#include "names/untrusted.h"
#include "util.h"

#define NATIVE_HEADER ElfW(Ehdr)
/* Programs have about a dozen, and each look-up goes through them. */
#define MAX_SEGMENTS 256
#define MAX_PACKED_BYTES (32 << 20)

/* Distributions compress their kernel modules. */
static bool is_packed_module(const char *path, const struct stat *status)
{
	const char *suffix = strstr(basename(path), ".ko.");

	return suffix && status->st_size <= MAX_PACKED_BYTES &&
	       (!strcmp(suffix, ".ko.xz") || !strcmp(suffix, ".ko.gz") ||
		!strcmp(suffix, ".ko.zst"));
}

int elf_file_open(struct elf_file *file, const char *path)
{
	file->fd = untrusted_open(path, &file->status);
	if (file->fd < 0)
		return file->fd;

	/* Read and not mapped: a file that shrinks must not raise SIGBUS. */
	elf_version(EV_CURRENT);
	file->elf = is_packed_module(path, &file->status) ?
			    dwelf_elf_begin(file->fd) :
			    elf_begin(file->fd, ELF_C_READ, NULL);
	if (elf_kind(file->elf) == ELF_K_ELF)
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

int elf_file_open_id(struct elf_file *file, const char *path,
		     const struct build_id *id)
{
	const int err = elf_file_open(file, path);
	struct build_id found;

	if (err)
		return err;
	found = elf_file_build_id(file);
	if (build_id_matches(&found, id))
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

bool build_id_matches(const struct build_id *a, const struct build_id *b)
{
	const struct build_id *longer = a->size > b->size ? a : b;
	const size_t common = MIN(a->size, b->size);

	for (size_t i = common; i < longer->size; i++)
		if (longer->bytes[i])
			return false;
	return common && !memcmp(a->bytes, b->bytes, common);
}

static bool get_segment(const struct elf_file *file, int index,
			GElf_Phdr *segment)
{
	return index < MAX_SEGMENTS && gelf_getphdr(file->elf, index, segment);
}

uint64_t elf_file_extent(const struct elf_file *file)
{
	uint64_t extent = 0;
	GElf_Phdr segment;

	for (int i = 0; get_segment(file, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			extent = segment.p_offset + segment.p_memsz;
	return extent;
}

bool elf_file_address(const struct elf_file *file, uint64_t offset,
		      uint64_t *address)
{
	GElf_Phdr segment;
	bool found = false;

	for (int i = 0; get_segment(file, i, &segment); i++) {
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

	for (int i = 0; get_segment(file, i, &segment); i++) {
		const uint64_t into = address - segment.p_vaddr;

		if (segment.p_type == PT_LOAD && into < segment.p_filesz) {
			*offset = segment.p_offset + into;
			return true;
		}
	}
	return false;
}

const uint8_t *elf_file_bytes(const struct elf_file *file, uint64_t address,
			      uint64_t size)
{
	const Elf_Data *data;
	uint64_t offset;

	if (!size || size > INT32_MAX ||
	    !elf_file_offset(file, address, &offset))
		return NULL;
	data = elf_getdata_rawchunk(file->elf, offset, size, ELF_T_BYTE);
	return data ? data->d_buf : NULL;
}

unsigned int elf_file_machine(const struct elf_file *file)
{
	GElf_Ehdr header;

	return gelf_getehdr(file->elf, &header) ? header.e_machine : EM_NONE;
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

bool elf_file_has(const struct elf_file *file, const char *section)
{
	GElf_Shdr header;

	return elf_section(file->elf, section, &header) &&
	       header.sh_type != SHT_NOBITS;
}

// SPDX-License-Identifier: MIT
/*
 * An IFUNC's symbol, such as memcpy, names a resolver that runs once and returns
 * one of several variants. The profile may be another CPU's, so we cannot run it.
 * Instead each function whose address the resolver takes gets the IFUNC's names.
 */
#include "load.h"

#define MAX_RESOLVER_BYTES 4096
#define MAX_VARIANTS 32

#define X86_LEA 0x8d
#define X86_MOV_IMMEDIATE 0xb8 /* plus the register */

struct resolver {
	struct image *image;
	const struct symbol *symbol;
	struct symtab *variants;
	unsigned int nr_variants;
	int err;
};

static void consider(struct resolver *resolver, uint64_t address)
{
	const struct image *image = resolver->image;
	const struct symbol *target = symtab_at(&image->symbols, address);
	struct symbol variant = *resolver->symbol;

	if (!target || target->end == target->start)
		target = symtab_at(&image->frames, address);
	if (!target || target->type != SYMBOL_FUNCTION || resolver->err ||
	    resolver->nr_variants++ >= MAX_VARIANTS)
		return;
	variant.start = target->start;
	variant.end = target->end;
	variant.type = SYMBOL_VARIANT;
	resolver->err = symtab_add_copy(resolver->variants, &variant);
}

/* Bytes that only look like an instruction hardly ever give a function's start. */
static void scan_x86(struct resolver *resolver, const uint8_t *code,
		     size_t size, bool is_64, uint64_t got)
{
	for (size_t at = 1; at + sizeof(int32_t) <= size; at++) {
		const bool is_lea = at >= 2 && code[at - 2] == X86_LEA;
		const uint8_t before = code[at - 1];
		int32_t operand;

		memcpy(&operand, code + at, sizeof(operand));
		if (is_lea && is_64 && (before & 0xc7) == 0x05) /* from %rip */
			consider(resolver, resolver->symbol->start + at +
						   sizeof(operand) + operand);
		else if (is_lea && !is_64 && (before & 0xc0) == 0x80)
			consider(resolver, (uint32_t)(got + operand));
		else if ((before & 0xf8) == X86_MOV_IMMEDIATE && !got)
			consider(resolver, (uint32_t)operand);
	}
}

/* adrp xN, page; add xM, xN, offset */
static void scan_arm64(struct resolver *resolver, const uint8_t *code,
		       size_t size)
{
	uint64_t pages[32] = {};
	uint32_t word;

	for (size_t at = 0; at + sizeof(word) <= size; at += sizeof(word)) {
		const uint64_t page = (resolver->symbol->start + at) &
				      ~0xfffULL;
		int64_t distance;

		memcpy(&word, code + at, sizeof(word));
		distance = (word >> 5 & 0x7ffff) << 2 | (word >> 29 & 3);
		distance = (distance ^ 0x100000) - 0x100000;
		if ((word & 0x9f000000) == 0x90000000)
			pages[word & 31] = page + distance * 4096;
		else if ((word & 0xffc00000) == 0x91000000)
			consider(resolver,
				 pages[word >> 5 & 31] + (word >> 10 & 0xfff));
	}
}

/* What position-independent i386 code counts from; 0 if code has fixed addresses. */
static uint64_t find_got(Elf *elf)
{
	GElf_Ehdr header;
	GElf_Shdr got;

	if (!gelf_getehdr(elf, &header) || header.e_type == ET_EXEC)
		return 0;
	if (elf_section(elf, ".got.plt", &got) ||
	    elf_section(elf, ".got", &got))
		return got.sh_addr;
	return 0;
}

static int find_variants(struct image *image, const struct symbol *symbol,
			 uint64_t got, struct symtab *variants)
{
	struct resolver resolver = { image, symbol, variants, 0, 0 };
	const size_t size =
		MIN(symbol->end - symbol->start, MAX_RESOLVER_BYTES);
	const uint8_t *code = elf_file_bytes(&image->file, symbol->start, size);
	const unsigned int machine = elf_file_machine(&image->file);

	if (code && machine == EM_AARCH64)
		scan_arm64(&resolver, code, size);
	else if (code && (machine == EM_X86_64 || machine == EM_386))
		scan_x86(&resolver, code, size, machine == EM_X86_64, got);
	return resolver.err;
}

/* Calls it what GCC calls the resolvers that it makes. */
static int rename_resolver(struct symbol *symbol)
{
	char *name;

	if (asprintf(&name, "%s.resolver", symbol->name) < 0)
		return refuse_memory();
	symbol_free(symbol);
	symbol->name = name;
	symbol->demangled = NULL;
	return 0;
}

int load_variants(struct image *image)
{
	const uint64_t got = find_got(image->file.elf);
	struct symtab *symbols = &image->symbols;
	struct symtab variants = {};
	int err = 0;

	for (size_t i = 0; !err && i < symbols->nr; i++) {
		struct symbol *symbol = &symbols->symbols[i];

		if (symbol->type == SYMBOL_RESOLVER)
			err = image_load_frames(image) ?:
				      find_variants(image, symbol, got, &variants) ?:
				      rename_resolver(symbol);
	}
	for (size_t i = 0; !err && i < variants.nr; i++)
		err = symtab_add_copy(symbols, &variants.symbols[i]);
	if (variants.nr)
		symtab_sort(symbols);
	symtab_free(&variants);
	return err;
}

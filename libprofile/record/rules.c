// SPDX-License-Identifier: MIT
#include <dwarf.h>
#include <search.h>

#include "rules.h"

#define ROW_BITS 14
/* The dynamic linker's first instructions have no rules, and no caller. */
#define ENTRY_CODE_BYTES 128

struct table {
	const struct image *image;
	Dwarf_CFI *eh_frame;
	Dwarf *dwarf; /* for .debug_frame */
	bool tried_dwarf;
};

static int compare_tables(const void *left, const void *right)
{
	return compare_u64((uintptr_t)((const struct table *)left)->image,
			   (uintptr_t)((const struct table *)right)->image);
}

static void free_table(void *node)
{
	struct table *table = node;

	dwarf_cfi_end(table->eh_frame);
	dwarf_end(table->dwarf);
	free(table);
}

static struct table *table_of(struct rules *rules, const struct image *image)
{
	const struct table key = { .image = image };
	struct table **found = tfind(&key, &rules->tables, compare_tables);
	struct table *table;

	if (found)
		return *found;
	table = malloc(sizeof(*table));
	if (!table)
		return NULL;
	*table = key;
	table->eh_frame = dwarf_getcfi_elf(image->file.elf);
	if (tsearch(table, &rules->tables, compare_tables))
		return table;
	free_table(table);
	return NULL;
}

/* Free the result. NULL if nothing describes @address. */
static Dwarf_Frame *find_frame(struct table *table, uint64_t address)
{
	Elf *elf = table->image->debug.elf ?: table->image->file.elf;
	Dwarf_Frame *frame;
	GElf_Shdr header;

	if (!dwarf_cfi_addrframe(table->eh_frame, address, &frame))
		return frame;
	if (!table->tried_dwarf && elf_section(elf, ".debug_frame", &header))
		table->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	table->tried_dwarf = true;
	return dwarf_cfi_addrframe(dwarf_getcfi(table->dwarf), address,
				   &frame) ?
		       NULL :
		       frame;
}

static bool is_entry_code(const struct image *image, uint64_t address)
{
	GElf_Ehdr header;

	return gelf_getehdr(image->file.elf, &header) && header.e_entry &&
	       address - header.e_entry < ENTRY_CODE_BYTES;
}

/*
 * libdw makes up short programs for the simple rules, in memory that does not
 * last. Real expressions last as long as their table.
 */
static bool compile_rule(struct rule *rule, const Dwarf_Op *ops, size_t nr,
			 bool made_up)
{
	if (!made_up) {
		rule->kind = RULE_EXPRESSION;
		rule->ops = ops;
		rule->nr_ops = nr;
		return nr <= UINT16_MAX;
	}
	if (ops->atom == DW_OP_regx || ops->atom == DW_OP_bregx) {
		rule->kind = RULE_REGISTER;
		rule->from = ops->number;
		rule->offset =
			ops->atom == DW_OP_bregx ? (int64_t)ops->number2 : 0;
		return ops->number < NR_DWARF_REGISTERS;
	}
	rule->kind = ops[nr - 1].atom == DW_OP_stack_value ? RULE_CFA :
							     RULE_SAVED_AT_CFA;
	if (nr > 1 && ops[1].atom == DW_OP_plus_uconst)
		rule->offset = (int64_t)ops[1].number;
	return true;
}

static enum row_kind compile(struct row *row, Dwarf_Frame *frame)
{
	bool is_signal;
	const int return_register =
		dwarf_frame_info(frame, NULL, NULL, &is_signal);
	Dwarf_Op scratch[3], *ops;
	size_t nr;

	if (return_register < 0 || return_register >= NR_DWARF_REGISTERS ||
	    dwarf_frame_cfa(frame, &ops, &nr) || !nr ||
	    !compile_rule(&row->cfa, ops, nr,
			  nr == 1 && ops->atom == DW_OP_bregx))
		return ROW_UNKNOWN;
	if (row->cfa.kind == RULE_EXPRESSION)
		row->cfa.kind = RULE_VALUE;
	row->return_register = return_register;

	for (int target = 0; target < NR_DWARF_REGISTERS; target++) {
		struct rule *rule = &row->rules[row->nr_rules];

		if (dwarf_frame_register(frame, target, scratch, &ops, &nr))
			return ROW_UNKNOWN;
		/* No program but the scratch one means that it is undefined. */
		if (!nr && ops && target == return_register)
			return ROW_OUTERMOST;
		if (!nr)
			continue;
		*rule = (struct rule){ .target = target };
		if (compile_rule(rule, ops, nr, ops == scratch))
			row->nr_rules++;
	}
	return is_signal ? ROW_SIGNALLED : ROW_CALLED;
}

static bool fill_row(struct rules *rules, struct row *row, struct image *image)
{
	struct location location;
	struct table *table;
	Dwarf_Frame *frame;

	if (image_locate_code(image, row->offset, &location))
		return false;
	row->function = location.symbol;
	if (!image->file.elf)
		return true;
	table = table_of(rules, image);
	if (!table)
		return false;

	frame = find_frame(table, location.address);
	if (frame)
		row->kind = compile(row, frame);
	else if (is_entry_code(image, location.address))
		row->kind = ROW_OUTERMOST;
	free(frame);
	return true;
}

static struct row *make_row(struct rules *rules, struct image *image,
			    uint64_t offset)
{
	struct row *row =
		malloc(sizeof(*row) + NR_DWARF_REGISTERS * sizeof(struct rule));

	if (!row)
		return NULL;
	*row = (struct row){ .image = image, .offset = offset };
	if (fill_row(rules, row, image))
		return realloc(row, sizeof(*row) + row->nr_rules * sizeof(struct rule)) ?:
			       row;
	free(row);
	return NULL;
}

const struct row *rules_at(struct rules *rules, struct image *image,
			   uint64_t offset)
{
	const uint64_t hash =
		(offset + (uintptr_t)image) * 0x9e3779b97f4a7c15ULL;
	struct row **slot;

	if (!rules->rows)
		rules->rows = calloc(1 << ROW_BITS, sizeof(struct row *));
	if (!rules->rows)
		return NULL;
	slot = &rules->rows[hash >> (64 - ROW_BITS)];
	if (*slot && (*slot)->image == image && (*slot)->offset == offset)
		return *slot;
	free(*slot);
	*slot = make_row(rules, image, offset);
	return *slot;
}

void rules_free(struct rules *rules)
{
	for (size_t i = 0; rules->rows && i < 1 << ROW_BITS; i++)
		free(rules->rows[i]);
	free(rules->rows);
	tdestroy(rules->tables, free_table);
}

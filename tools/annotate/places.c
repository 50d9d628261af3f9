// SPDX-License-Identifier: MIT
/* Where a variable is at an instruction, in the disassembly's own notation. */
#include <dwarf.h>
#include <inttypes.h>

#include "annotate.h"

struct frame {
	const struct image *image;
	unsigned int machine;
	Dwarf_Die *function;
	uint64_t address;
};

/* A register plus a constant. */
struct sum {
	uint64_t base;
	int64_t offset;
};

/* The numbers are those of each architecture's ABI. */
static void describe_register(char *text, unsigned int machine, uint64_t number)
{
	static const char x86_64[][3] = { "ax", "dx", "cx", "bx",
					  "si", "di", "bp", "sp" };
	static const char x86_32[][3] = { "ax", "cx", "dx", "bx",
					  "sp", "bp", "si", "di" };
	static const struct {
		unsigned int machine, first, nr, shown;
		const char *prefix;
	} banks[] = {
		{ EM_X86_64, 8, 8, 8, "%r" },
		{ EM_X86_64, 17, 16, 0, "%xmm" },
		{ EM_X86_64, 33, 8, 0, "%st" },
		{ EM_X86_64, 67, 16, 16, "%xmm" },
		{ EM_386, 11, 8, 0, "%st" },
		{ EM_386, 21, 8, 0, "%xmm" },
		{ EM_AARCH64, 0, 31, 0, "x" },
		{ EM_AARCH64, 64, 32, 0, "v" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(banks); i++) {
		const uint64_t index = number - banks[i].first;

		if (banks[i].machine == machine && index < banks[i].nr) {
			describe(text, "%s%" PRIu64, banks[i].prefix,
				 banks[i].shown + index);
			return;
		}
	}
	if (machine == EM_X86_64 && number < ARRAY_SIZE(x86_64))
		describe(text, "%%r%s", x86_64[number]);
	else if (machine == EM_386 && number < ARRAY_SIZE(x86_32))
		describe(text, "%%e%s", x86_32[number]);
	else if (machine == EM_AARCH64 && number == 31)
		describe(text, "sp");
	else
		describe(text, "register %" PRIu64, number);
}

static bool is_register(const Dwarf_Op *op, uint64_t *number)
{
	*number = op->atom == DW_OP_regx ? op->number :
					   (uint64_t)op->atom - DW_OP_reg0;
	return op->atom == DW_OP_regx || *number < 32;
}

static bool is_sum(const Dwarf_Op *op, struct sum *sum)
{
	if (op->atom == DW_OP_bregx)
		*sum = (struct sum){ op->number, op->number2 };
	else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		*sum = (struct sum){ op->atom - DW_OP_breg0, op->number };
	else
		return false;
	return true;
}

static bool read_frame_address(Dwarf_CFI *rules, uint64_t address,
			       struct sum *sum)
{
	Dwarf_Frame *rule;
	Dwarf_Op *ops;
	size_t nr;
	bool found;

	if (!rules || dwarf_cfi_addrframe(rules, address, &rule))
		return false;
	found = !dwarf_frame_cfa(rule, &ops, &nr) && nr == 1 &&
		is_sum(ops, sum);
	free(rule);
	return found;
}

/* GCC counts from the caller's stack pointer, which the unwinding rules locate. */
static bool find_frame_base(const struct frame *frame, struct sum *sum)
{
	Dwarf_Attribute attribute;
	Dwarf_CFI *rules;
	Dwarf_Op *ops;
	size_t nr;
	bool found;

	if (!dwarf_attr_integrate(frame->function, DW_AT_frame_base,
				  &attribute) ||
	    dwarf_getlocation_addr(&attribute, frame->address, &ops, &nr, 1) <
		    1 ||
	    nr != 1)
		return false;
	*sum = (struct sum){};
	if (ops->atom != DW_OP_call_frame_cfa)
		return is_register(ops, &sum->base) || is_sum(ops, sum);

	rules = dwarf_getcfi_elf(code_file(frame->image)->elf);
	found = read_frame_address(rules, frame->address, sum);
	dwarf_cfi_end(rules);
	return found || read_frame_address(dwarf_getcfi(dwarf_cu_getdwarf(
						   frame->function->cu)),
					   frame->address, sum);
}

static bool find_sum(const struct frame *frame, const Dwarf_Op *op,
		     struct sum *sum)
{
	if (op->atom != DW_OP_fbreg)
		return is_sum(op, sum);
	if (!find_frame_base(frame, sum))
		return false;
	sum->offset = sum->offset + op->number;
	return true;
}

static void describe_memory(char *text, unsigned int machine, struct sum sum)
{
	const char *sign = sum.offset < 0 ? "-" : "";
	const uint64_t size = sum.offset < 0 ? -(uint64_t)sum.offset :
					       (uint64_t)sum.offset;

	if (machine == EM_AARCH64) {
		describe(text, "[");
		describe_register(text, machine, sum.base);
		describe(text, ", #%s%#" PRIx64 "]", sign, size);
		return;
	}
	if (size)
		describe(text, "%s%#" PRIx64, sign, size);
	describe(text, "(");
	describe_register(text, machine, sum.base);
	describe(text, ")");
}

static bool is_constant(const Dwarf_Op *op, int64_t *value)
{
	const bool literal = op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31;

	*value = literal ? op->atom - DW_OP_lit0 : (int64_t)op->number;
	return literal ||
	       (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts);
}

/* A value that is not stored anywhere, and that @op alone gives. */
static void describe_value(char *text, const struct frame *frame,
			   const Dwarf_Op *op)
{
	struct sum sum;
	int64_t value;

	if (is_constant(op, &value)) {
		describe(text, "= %" PRId64, value);
	} else if (op->atom == DW_OP_addr) {
		describe(text, "= %#" PRIx64, op->number);
	} else if (find_sum(frame, op, &sum)) {
		describe(text, "= ");
		describe_register(text, frame->machine, sum.base);
		if (sum.offset)
			describe(text, "%+" PRId64, sum.offset);
	} else if (op->atom == DW_OP_entry_value ||
		   op->atom == DW_OP_GNU_entry_value) {
		describe(text, "as passed; no longer held");
	} else {
		describe(text, "computed");
	}
}

static void describe_piece(char *text, const struct frame *frame,
			   const Dwarf_Op *ops, size_t nr)
{
	const int last = nr ? ops[nr - 1].atom : 0;
	uint64_t number;
	struct sum sum;

	if (!nr)
		describe(text, "optimised out");
	else if (nr == 1 && is_register(ops, &number))
		describe_register(text, frame->machine, number);
	else if (nr == 1 && find_sum(frame, ops, &sum))
		describe_memory(text, frame->machine, sum);
	else if (nr == 1 && last == DW_OP_addr)
		describe(text, "static, at %#" PRIx64, ops->number);
	else if (nr == 1 &&
		 (last == DW_OP_addrx || last == DW_OP_GNU_addr_index))
		describe(text, "static");
	else if (nr == 2 && last == DW_OP_stack_value)
		describe_value(text, frame, ops);
	else if (last == DW_OP_form_tls_address ||
		 last == DW_OP_GNU_push_tls_address)
		describe(text, "thread-local");
	else
		describe(text, "computed");
}

/* Only some forms have a sign, so a producer uses those for a negative value. */
static void describe_constant(char *text, Dwarf_Attribute *constant)
{
	const unsigned int form = dwarf_whatform(constant);
	Dwarf_Sword with_sign;
	Dwarf_Word value;

	if ((form == DW_FORM_sdata || form == DW_FORM_implicit_const) &&
	    !dwarf_formsdata(constant, &with_sign))
		describe(text, "= %" PRId64, with_sign);
	else if (!dwarf_formudata(constant, &value))
		describe(text, "= %" PRIu64, value);
	else
		describe(text, "constant");
}

void describe_place(char text[DESCRIPTION_BYTES], const struct image *image,
		    Dwarf_Die *function, Dwarf_Die *variable, uint64_t address)
{
	const struct frame frame = { image, elf_file_machine(code_file(image)),
				     function, address };
	Dwarf_Attribute attribute;
	size_t nr = 0, start = 0;
	Dwarf_Op *ops = NULL;
	int found = 0;

	if (dwarf_attr_integrate(variable, DW_AT_const_value, &attribute)) {
		describe_constant(text, &attribute);
		return;
	}
	if (dwarf_attr_integrate(variable, DW_AT_location, &attribute))
		found = dwarf_getlocation_addr(&attribute, address, &ops, &nr,
					       1);
	if (found < 1 || !nr) {
		describe(text, found < 0 ? "unknown" : "optimised out");
		return;
	}

	/* A structure may be spread over several places. */
	for (size_t i = 0; i <= nr && start < nr; i++) {
		if (i < nr && ops[i].atom != DW_OP_piece &&
		    ops[i].atom != DW_OP_bit_piece)
			continue;
		if (start)
			describe(text, "; ");
		describe_piece(text, &frame, ops + start, i - start);
		start = i + 1;
	}
}

// SPDX-License-Identifier: MIT
/*
 * libdwfl can unwind too, but it reads a process's tables anew for each process,
 * and cannot follow mappings that come and go. So libdw only finds the rules.
 */
#include <asm/perf_regs.h>
#include <dwarf.h>

#include "unwind.h"

#define MAX_OPERANDS 16

/* The number in <asm/perf_regs.h> of each DWARF register. */
struct abi {
	uint8_t nr_registers, stack_pointer, perf_ip;
	uint64_t code_mask;
	uint8_t perf_numbers[NR_DWARF_REGISTERS];
};

#if defined(__aarch64__)
static const struct abi wide_abi = {
	.nr_registers = 32,
	.stack_pointer = 31,
	.perf_ip = PERF_REG_ARM64_PC,
	.code_mask = (1ULL << 48) - 1, /* the rest may be a signature */
	.perf_numbers = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
			  11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
			  22, 23, 24, 25, 26, 27, 28, 29, 30, 31 },
};

/* 32-bit Arm has tables of another kind. */
static const struct abi narrow_abi = { .perf_ip = PERF_REG_ARM64_PC };
#else
static const struct abi wide_abi = {
	.nr_registers = 17,
	.stack_pointer = 7,
	.perf_ip = PERF_REG_X86_IP,
	.code_mask = UINT64_MAX,
	.perf_numbers = { PERF_REG_X86_AX, PERF_REG_X86_DX, PERF_REG_X86_CX,
			  PERF_REG_X86_BX, PERF_REG_X86_SI, PERF_REG_X86_DI,
			  PERF_REG_X86_BP, PERF_REG_X86_SP, PERF_REG_X86_R8,
			  PERF_REG_X86_R9, PERF_REG_X86_R10, PERF_REG_X86_R11,
			  PERF_REG_X86_R12, PERF_REG_X86_R13, PERF_REG_X86_R14,
			  PERF_REG_X86_R15, PERF_REG_X86_IP },
};

static const struct abi narrow_abi = {
	.nr_registers = 9,
	.stack_pointer = 4,
	.perf_ip = PERF_REG_X86_IP,
	.code_mask = UINT32_MAX,
	.perf_numbers = { PERF_REG_X86_AX, PERF_REG_X86_CX, PERF_REG_X86_DX,
			  PERF_REG_X86_BX, PERF_REG_X86_SP, PERF_REG_X86_BP,
			  PERF_REG_X86_SI, PERF_REG_X86_DI, PERF_REG_X86_IP },
};
#endif

struct walk {
	const struct abi *abi;
	const char *stack;
	uint64_t start; /* the address of @stack */
	size_t bytes, word_bytes;
	uint64_t registers[NR_DWARF_REGISTERS];
	uint64_t cfa;
	uint64_t missed; /* the highest offset that was wanted, and not copied */
};

struct operands {
	uint64_t values[MAX_OPERANDS];
	unsigned int nr;
};

static uint64_t sampled_register(const struct pmusamp_user_stack *copy,
				 unsigned int number)
{
	const uint64_t bit = 1ULL << number;

	if (!(copy->register_mask & bit))
		return 0;
	return copy
		->words[__builtin_popcountll(copy->register_mask & (bit - 1))];
}

static bool load(struct walk *walk, uint64_t address, uint64_t *value)
{
	const uint64_t offset = address - walk->start;
	uint32_t narrow;

	if (address < walk->start)
		return false;
	if (offset >= walk->bytes || walk->bytes - offset < walk->word_bytes) {
		walk->missed = MAX(walk->missed, offset);
		return false;
	}
	if (walk->word_bytes == sizeof(*value)) {
		memcpy(value, walk->stack + offset, sizeof(*value));
	} else {
		memcpy(&narrow, walk->stack + offset, sizeof(narrow));
		*value = narrow;
	}
	return true;
}

/* The value of an operation that takes no operand. */
static bool operand_of(const struct walk *walk, const Dwarf_Op *op,
		       uint64_t *value)
{
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		*value = op->atom - DW_OP_lit0;
	else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		*value = walk->registers[op->atom - DW_OP_breg0] + op->number;
	else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		*value = op->number;
	else if (op->atom == DW_OP_call_frame_cfa)
		*value = walk->cfa;
	else
		return false;
	return true;
}

static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
	switch (atom) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_shl:
		*left <<= right % 64;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	default:
		return atom == DW_OP_drop;
	}
}

/* As much as PLT stubs, signal frames and realigned stacks are described with. */
static bool operate(struct walk *walk, const Dwarf_Op *op,
		    struct operands *operands)
{
	uint64_t *top = operands->values + operands->nr;

	if (operands->nr < MAX_OPERANDS && operand_of(walk, op, top))
		return ++operands->nr;
	if (!operands->nr)
		return false;
	top--;
	if (op->atom == DW_OP_deref)
		return load(walk, *top, top);
	if (op->atom == DW_OP_plus_uconst)
		return combine(DW_OP_plus, top, op->number);
	return --operands->nr && combine(op->atom, top - 1, *top);
}

static bool evaluate(struct walk *walk, const struct rule *rule,
		     uint64_t *value)
{
	const bool ends_in_value = rule->ops[rule->nr_ops - 1].atom ==
				   DW_OP_stack_value;
	struct operands operands = {};

	for (int i = 0; i < rule->nr_ops - ends_in_value; i++)
		if (!operate(walk, &rule->ops[i], &operands))
			return false;
	if (!operands.nr)
		return false;
	*value = operands.values[operands.nr - 1];
	return rule->kind == RULE_VALUE || ends_in_value ||
	       load(walk, *value, value);
}

static bool apply(struct walk *walk, const struct rule *rule, uint64_t *value)
{
	switch (rule->kind) {
	case RULE_CFA:
		*value = walk->cfa + rule->offset;
		return true;
	case RULE_SAVED_AT_CFA:
		return load(walk, walk->cfa + rule->offset, value);
	case RULE_REGISTER:
		*value = walk->registers[rule->from] + rule->offset;
		return true;
	default:
		return evaluate(walk, rule, value);
	}
}

/* Takes the registers to the caller's, and gives the address that it goes on at. */
static bool step(struct walk *walk, const struct row *row, uint64_t *address)
{
	uint64_t *stack_pointer = &walk->registers[walk->abi->stack_pointer];
	uint64_t values[NR_DWARF_REGISTERS];

	if (!apply(walk, &row->cfa, &walk->cfa))
		return false;
	/* Only a signal handler can have its stack above its caller's. */
	if (row->kind != ROW_SIGNALLED && walk->cfa < *stack_pointer)
		return false;

	for (unsigned int i = 0; i < row->nr_rules; i++) {
		const struct rule *rule = &row->rules[i];

		if (apply(walk, rule, &values[i]))
			continue;
		if (rule->target == row->return_register)
			return false;
		/* In an epilogue it is back in its register, and its slot is gone. */
		values[i] = walk->registers[rule->target];
	}
	*stack_pointer = walk->cfa;
	for (unsigned int i = 0; i < row->nr_rules; i++)
		walk->registers[row->rules[i].target] = values[i];
	*address = walk->registers[row->return_register] & walk->abi->code_mask;
	return true;
}

static const struct row *row_of(struct unwinder *unwinder,
				const struct sample *sample, uint64_t address)
{
	const struct mapping *mapping = space_find(unwinder->space, sample->pid,
						   address, sample->time,
						   sample->time);

	return rules_at(&unwinder->rules, mapping->image,
			address - mapping->bias);
}

static void begin_walk(struct walk *walk, const struct pmusamp_user_stack *copy)
{
	const struct abi *abi = copy->address_bits == 64 ? &wide_abi :
							   &narrow_abi;

	*walk = (struct walk){
		.abi = abi,
		.stack = (const void *)(copy->words +
					__builtin_popcountll(
						copy->register_mask)),
		.bytes = copy->bytes,
		.word_bytes = copy->address_bits / CHAR_BIT,
	};
	for (unsigned int i = 0; i < abi->nr_registers; i++)
		walk->registers[i] =
			sampled_register(copy, abi->perf_numbers[i]);
	walk->start = walk->registers[abi->stack_pointer];
}

/* @functions gets those of the first two frames. */
static int walk_frames(struct unwinder *unwinder, struct sample *sample,
		       const struct pmusamp_user_stack *copy, __u64 *frames,
		       unsigned int depth, const struct symbol *functions[2])
{
	bool was_called = false;
	struct walk walk;
	uint64_t address;

	begin_walk(&walk, copy);
	address = sampled_register(copy, walk.abi->perf_ip);
	while (sample->nr_user < depth) {
		/* A call can be the last instruction of its function. */
		const struct row *row =
			row_of(unwinder, sample, address - was_called);

		if (!row)
			return refuse_memory();
		if (sample->nr_user < 2)
			functions[sample->nr_user] = row->function;
		frames[sample->nr_user++] = address;
		if (row->kind == ROW_OUTERMOST)
			return 0;
		if (row->kind == ROW_UNKNOWN || !walk.abi->nr_registers ||
		    !step(&walk, row, &address)) {
			sample->marks |= walk.missed >= unwinder->stack_bytes ?
						 MARK_STACK_CUT :
						 MARK_STACK_BROKEN;
			return 0;
		}
		if (!address)
			return 0;
		was_called = row->kind == ROW_CALLED;
	}
	sample->marks |= MARK_STACK_CUT;
	return 0;
}

/*
 * With PEBS the copy is a few instructions younger than the sample, and the thread
 * may have made a call or returned in between.
 */
static int undo_skid(struct unwinder *unwinder, struct sample *sample,
		     __u64 *frames, unsigned int depth,
		     const struct symbol *functions[2])
{
	const struct row *row = row_of(unwinder, sample, sample->ip);

	if (!row)
		return refuse_memory();
	if (row->function == functions[0] || !row->function) {
		/* Neither, or there is no telling. */
	} else if (row->function == functions[1]) {
		memmove(frames, frames + 1,
			--sample->nr_user * sizeof(*frames));
	} else {
		sample->nr_user = MIN(sample->nr_user + 1U, depth);
		memmove(frames + 1, frames,
			(sample->nr_user - 1) * sizeof(*frames));
	}
	frames[0] = sample->ip;
	return 0;
}

int unwind(struct unwinder *unwinder, struct sample *sample,
	   const struct pmusamp_user_stack *copy, __u64 *frames,
	   unsigned int depth)
{
	const struct symbol *functions[2] = {};
	const int err =
		walk_frames(unwinder, sample, copy, frames, depth, functions);

	if (err || !sample->nr_user || sample_is_kernel(sample) ||
	    (sample->marks & MARK_HIDDEN) || frames[0] == sample->ip)
		return err;
	return undo_skid(unwinder, sample, frames, depth, functions);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Included by the x86 translator: generates the code that feeds count.c. */
#include "vpmu/lanes.h"

#define TALLY(field) offsetof(CPUX86State, tally.field)

/* The instruction being translated. */
static __thread struct {
	DisasContext *s; /* NULL while nothing counts */
	TCGOp *set_pending; /* patched once the events are known */
	uint64_t events;
	unsigned int accessed; /* mask of lanes */
} vpmu_insn;

static void vpmu_gen_start(DisasContext *s)
{
	TCGLabel *fits;
	TCGv_i64 a, b;

	vpmu_insn.s = s->flags & HF_VPMU_MASK ? s : NULL;
	if (!vpmu_insn.s)
		return;
	vpmu_insn.events = ONE(LANE_INSN) + ONE(LANE_CYCLE);
	vpmu_insn.accessed = 0;

	fits = gen_new_label();
	a = tcg_temp_new_i64();
	b = tcg_temp_new_i64();
	tcg_gen_ld_i64(a, cpu_env, TALLY(room));
	tcg_gen_ld_i64(b, cpu_env, TALLY(pending));
	tcg_gen_sub_i64(a, a, b);
	tcg_gen_st_i64(a, cpu_env, TALLY(room));
	tcg_gen_andi_i64(a, a, LANE_SIGNS);
	tcg_gen_brcondi_i64(TCG_COND_EQ, a, 0, fits);
	gen_helper_vpmu_boundary(cpu_env);
	gen_set_label(fits);

	/*
	 * Blocks are position-independent, so the IP is known only relative to
	 * the register.
	 */
	QEMU_BUILD_BUG_ON(!TARGET_TB_PCREL);
	tcg_gen_addi_i64(a, cpu_eip, s->base.pc_next - s->pc_save);
	tcg_gen_st_i64(a, cpu_env, TALLY(ip));
	tcg_gen_st_i64(tcg_constant_i64(0), cpu_env, TALLY(pending));
	vpmu_insn.set_pending = tcg_last_op();
	tcg_temp_free_i64(a);
	tcg_temp_free_i64(b);
}

static void vpmu_gen_add_pending(uint64_t events)
{
	TCGv_i64 sum = tcg_temp_new_i64();

	tcg_gen_ld_i64(sum, cpu_env, TALLY(pending));
	tcg_gen_addi_i64(sum, sum, events);
	tcg_gen_st_i64(sum, cpu_env, TALLY(pending));
	tcg_temp_free_i64(sum);
}

/*
 * A string instruction is about to go round again: it retires only on its last
 * pass.
 */
static void vpmu_gen_repeat(void)
{
	if (vpmu_insn.s)
		vpmu_gen_add_pending(-(ONE(LANE_INSN) + ONE(LANE_CYCLE)));
}

/*
 * Only an instruction's first load and first store count, because QEMU splits
 * wide accesses.
 */
static void vpmu_gen_access(enum vpmu_lane lane, TCGv address)
{
	uint64_t events = ONE(lane) + ONE(LANE_CYCLE);

	if (!vpmu_insn.s || (vpmu_insn.accessed & BIT(lane)))
		return;
	vpmu_insn.accessed |= BIT(lane);
	tcg_gen_st_i64(address, cpu_env,
		       lane == LANE_LOAD ? TALLY(load_address) :
					   TALLY(store_address));
	/* A repeated access is skipped when the count is zero. */
	if (vpmu_insn.s->prefix & (PREFIX_REPZ | PREFIX_REPNZ))
		vpmu_gen_add_pending(events);
	else
		vpmu_insn.events += events;
}

/* Every inline memory access of the translator goes through one of these. */
#define VPMU_LOAD(f, v, a, ...) \
	(vpmu_gen_access(LANE_LOAD, a), f(v, a, __VA_ARGS__))
#define VPMU_STORE(f, v, a, ...) \
	(vpmu_gen_access(LANE_STORE, a), f(v, a, __VA_ARGS__))
#define VPMU_UPDATE(f, v, a, ...) \
	(vpmu_gen_access(LANE_LOAD, a), VPMU_STORE(f, v, a, __VA_ARGS__))

#define tcg_gen_qemu_ld_i32(...) VPMU_LOAD(tcg_gen_qemu_ld_i32, __VA_ARGS__)
#define tcg_gen_qemu_ld_i64(...) VPMU_LOAD(tcg_gen_qemu_ld_i64, __VA_ARGS__)
#define tcg_gen_qemu_st_i32(...) VPMU_STORE(tcg_gen_qemu_st_i32, __VA_ARGS__)
#define tcg_gen_qemu_st_i64(...) VPMU_STORE(tcg_gen_qemu_st_i64, __VA_ARGS__)
#define tcg_gen_atomic_add_fetch_i64(...) \
	VPMU_UPDATE(tcg_gen_atomic_add_fetch_i64, __VA_ARGS__)
#define tcg_gen_atomic_and_fetch_i64(...) \
	VPMU_UPDATE(tcg_gen_atomic_and_fetch_i64, __VA_ARGS__)
#define tcg_gen_atomic_or_fetch_i64(...) \
	VPMU_UPDATE(tcg_gen_atomic_or_fetch_i64, __VA_ARGS__)
#define tcg_gen_atomic_xor_fetch_i64(...) \
	VPMU_UPDATE(tcg_gen_atomic_xor_fetch_i64, __VA_ARGS__)
#define tcg_gen_atomic_fetch_add_i64(...) \
	VPMU_UPDATE(tcg_gen_atomic_fetch_add_i64, __VA_ARGS__)
#define tcg_gen_atomic_fetch_and_i64(...) \
	VPMU_UPDATE(tcg_gen_atomic_fetch_and_i64, __VA_ARGS__)
#define tcg_gen_atomic_fetch_or_i64(...) \
	VPMU_UPDATE(tcg_gen_atomic_fetch_or_i64, __VA_ARGS__)
#define tcg_gen_atomic_fetch_xor_i64(...) \
	VPMU_UPDATE(tcg_gen_atomic_fetch_xor_i64, __VA_ARGS__)
#define tcg_gen_atomic_xchg_i64(...) \
	VPMU_UPDATE(tcg_gen_atomic_xchg_i64, __VA_ARGS__)
#define tcg_gen_atomic_cmpxchg_i64(...) \
	VPMU_UPDATE(tcg_gen_atomic_cmpxchg_i64, __VA_ARGS__)

static bool vpmu_is_prefix(const DisasContext *s, uint8_t byte)
{
	static const uint8_t legacy[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
					  0x66, 0x67, 0xf0, 0xf2, 0xf3 };

	return memchr(legacy, byte, sizeof(legacy)) ||
	       ((s->flags & HF_CS64_MASK) && (byte & 0xf0) == 0x40);
}

static enum vpmu_kind vpmu_two_byte_kind(const DisasContext *s, uint8_t opcode)
{
	switch (opcode) {
	case 0x80 ... 0x8f:
		return KIND_CONDITIONAL;
	case 0x05:
	case 0x07:
	case 0x34:
	case 0x35:
	case 0xaa:
		return KIND_FAR;
	case 0x51 ... 0x53:
	case 0x58:
	case 0x59:
	case 0x5c ... 0x5f:
		if (s->prefix & PREFIX_REPZ)
			return KIND_SCALAR_SINGLE;
		if (s->prefix & PREFIX_REPNZ)
			return KIND_SCALAR_DOUBLE;
		if (s->prefix & PREFIX_DATA)
			return KIND_PACKED_DOUBLE;
		return KIND_PACKED_SINGLE;
	}
	return KIND_OTHER;
}

static enum vpmu_kind vpmu_kind(DisasContext *s, CPUX86State *env)
{
	static const enum vpmu_kind group5[8] = {
		[2] = KIND_CALL, KIND_FAR, KIND_INDIRECT, KIND_FAR
	};
	target_ulong pc = s->base.pc_next;
	/* Never read more than the decoder did. */
	unsigned int left = MIN(s->pc - pc, 15);
	uint8_t opcode, next;

	do {
		opcode = translator_ldub(env, &s->base, pc++);
	} while (--left && vpmu_is_prefix(s, opcode));
	next = left ? translator_ldub(env, &s->base, pc) : 0;

	switch (opcode) {
	case 0x0f:
		return vpmu_two_byte_kind(s, next);
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
		return KIND_CONDITIONAL;
	case 0xe9:
	case 0xeb:
		return KIND_JUMP;
	case 0xe8:
		return KIND_CALL;
	case 0xc2:
	case 0xc3:
		return KIND_RETURN;
	case 0x9a:
	case 0xca ... 0xcd:
	case 0xcf:
	case 0xea:
		return KIND_FAR;
	case 0xd8 ... 0xdf:
		return KIND_X87;
	case 0xff:
		return group5[extract32(next, 3, 3)];
	}
	return KIND_OTHER;
}

static void vpmu_gen_end(DisasContext *s, CPUState *cpu)
{
	uint64_t events = vpmu_insn.events;
	enum vpmu_kind kind;

	if (!vpmu_insn.s)
		return;
	kind = vpmu_kind(s, cpu->env_ptr);
	events += (uint64_t)kind << KIND_SHIFT;
	if (kind >= KIND_CONDITIONAL && kind <= KIND_FAR)
		events += ONE(LANE_BRANCH);
	if (kind == KIND_FAR)
		events += ONE(LANE_FAR);
	tcg_set_insn_param(vpmu_insn.set_pending, 0,
			   tcgv_i64_arg(tcg_constant_i64(events)));
}

static bool vpmu_gen_rdpmc(CPUState *cpu)
{
	if (!X86_CPU(cpu)->vpmu)
		return false;
	gen_helper_vpmu_rdpmc(cpu_env);
	return true;
}

/* totals.c reads the instruction clock, which is exact only at a block's end. */
static void vpmu_gen_cpuid(DisasContext *s)
{
	if (tb_cflags(s->base.tb) & CF_USE_ICOUNT) {
		gen_io_start();
		s->base.is_jmp = DISAS_TOO_MANY;
	}
}

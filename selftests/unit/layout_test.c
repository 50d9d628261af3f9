// SPDX-License-Identifier: MIT
/*
 * The decoder of PEBS records, against records laid out here from the documented
 * offsets. Each lies in a block of its exact size, so ASan sees any overrun.
 */
#include <kselftest_harness.h>

#include "sources/x86/layout.c" /* NOLINT(bugprone-suspicious-include) */

/* perf's order. A register's value is REGISTER() of its number. */
enum {
	AX,
	BX,
	CX,
	DX,
	SI,
	DI,
	BP,
	SP,
	IP,
	FLAGS,
	R8,
	NR = R8 + 8
};

#define REGISTER(n) (0xabcd00007e600000ULL + (n))
#define NEXT_IP REGISTER(IP)
#define EVENTING_IP 0x00007f0000401000ULL
#define ADDRESS 0x00007ffc0000beefULL
#define TSC 0x0123456789abcdefULL
#define OWN (1ULL << 2)
#define OTHER (1ULL << 3)
#define FILLER 0x5a

#define MEMORY 0x1
#define REGISTERS 0x2
#define XMM 0x4
#define LBR(entries) (0x8 | ((entries)-1) << 24)
#define SNAPSHOT 0x10

static const unsigned int fixed_sizes[] = { 144, 176, 192, 200 };

static void put(void *record, unsigned int offset, u64 value)
{
	memcpy(record + offset, &value, sizeof(value));
}

static void put_high_registers(void *set)
{
	for (unsigned int i = 0; i < 8; i++)
		put(set, 0x50 + 8 * i, REGISTER(R8 + i));
}

static void lay_fixed(void *record, unsigned int format)
{
	memset(record, FILLER, fixed_sizes[format]);
	put(record, 0x00, REGISTER(FLAGS));
	put(record, 0x08, NEXT_IP);
	put(record, 0x10, REGISTER(AX));
	put(record, 0x18, REGISTER(BX));
	put(record, 0x20, REGISTER(CX));
	put(record, 0x28, REGISTER(DX));
	put(record, 0x30, REGISTER(SI));
	put(record, 0x38, REGISTER(DI));
	put(record, 0x40, REGISTER(BP));
	put(record, 0x48, REGISTER(SP));
	put_high_registers(record);
	if (format >= 1) {
		put(record, 0x90, OWN);
		put(record, 0x98, ADDRESS);
	}
	if (format >= 2)
		put(record, 0xb0, EVENTING_IP);
	if (format >= 3)
		put(record, 0xc0, TSC);
}

static void lay_adaptive(void *record, u64 groups, u64 size)
{
	void *group = record + 32;

	memset(record, FILLER, size);
	put(record, 0x00, groups | size << 48);
	put(record, 0x08, EVENTING_IP);
	put(record, 0x10, OWN);
	put(record, 0x18, TSC);
	if (groups & MEMORY) {
		put(group, 0x00, ADDRESS);
		group += 32;
	}
	if (groups & REGISTERS) {
		put(group, 0x00, REGISTER(FLAGS));
		put(group, 0x08, NEXT_IP);
		put(group, 0x10, REGISTER(AX));
		put(group, 0x18, REGISTER(CX));
		put(group, 0x20, REGISTER(DX));
		put(group, 0x28, REGISTER(BX));
		put(group, 0x30, REGISTER(SP));
		put(group, 0x38, REGISTER(BP));
		put(group, 0x40, REGISTER(SI));
		put(group, 0x48, REGISTER(DI));
		put_high_registers(group);
	}
}

/* Whether a layout is found in the first @bytes alone. */
static bool is_found(unsigned int format, const void *records, size_t bytes)
{
	void *const copy = memcpy(malloc(bytes ?: 1), records, bytes);
	struct pebs_layout layout;
	const bool found = pebs_find_layout(&layout, format, true, copy, bytes);

	free(copy);
	return found;
}

/* A field's value, or 0 if the layout has none. */
static u64 field(const void *record, unsigned int offset)
{
	return offset == PEBS_ABSENT ? 0 : pebs_word(record, offset);
}

static void expect_registers(struct __test_metadata *_metadata,
			     const struct pebs_layout *layout,
			     const void *record, u64 ip)
{
	u64 registers[NR];

	pebs_registers(layout, record, registers, NR);
	for (unsigned int i = 0; i < NR; i++)
		EXPECT_EQ(i == IP ? ip : REGISTER(i), registers[i]);
}

/* Format 0 is also NetBurst's in long mode. */
TEST(formats_0_to_3)
{
	for (unsigned int i = 0; i < 2 * ARRAY_SIZE(fixed_sizes); i++) {
		const unsigned int format = i / 2, size = fixed_sizes[format];
		const bool want_exact = i % 2,
			   exact = want_exact && format >= 2;
		const u64 ip = exact ? EVENTING_IP : NEXT_IP;
		void *const record = malloc(size);
		struct pebs_layout layout;

		lay_fixed(record, format);
		EXPECT_TRUE(pebs_find_layout(&layout, format, want_exact,
					     record, size));
		EXPECT_EQ(size, pebs_least_bytes(format));
		EXPECT_EQ(size, layout.bytes);
		EXPECT_EQ(exact, layout.exact);
		EXPECT_EQ(ip, pebs_ip(&layout, record));
		EXPECT_EQ(format >= 1 ? OWN : 0,
			  field(record, layout.counters));
		EXPECT_EQ(format >= 1 ? ADDRESS : 0,
			  field(record, layout.address));
		EXPECT_EQ(format >= 3 ? TSC : 0, field(record, layout.tsc));
		expect_registers(_metadata, &layout, record, ip);
		free(record);
	}
}

TEST(netburst_outside_long_mode)
{
	const u32 record[] = { 0xf1a6, 0xc0001000, 0xa,	 0xb,  0xc,
			       0xd,    0x51,	   0xd1, 0xb9, 0xffff59 };
	const u64 wanted[NR] = {
		[AX] = 0xa,	  [BX] = 0xb,	   [CX] = 0xc,
		[DX] = 0xd,	  [SI] = 0x51,	   [DI] = 0xd1,
		[BP] = 0xb9,	  [SP] = 0xffff59, [IP] = 0xc0001000,
		[FLAGS] = 0xf1a6,
	};
	struct pebs_layout layout;
	u64 registers[NR];

	ASSERT_TRUE(pebs_find_layout(&layout, PEBS_FORMAT_NETBURST32, true,
				     record, sizeof(record)));
	EXPECT_EQ(40, layout.bytes);
	EXPECT_FALSE(layout.exact);
	EXPECT_EQ(wanted[IP], pebs_ip(&layout, record));
	EXPECT_EQ(PEBS_ABSENT, layout.address);
	EXPECT_EQ(PEBS_ABSENT, layout.tsc);
	EXPECT_EQ(1U,
		  pebs_count_own(&layout, record, sizeof(record), OWN, OWN));
	pebs_registers(&layout, record, registers, NR);
	EXPECT_EQ(0, memcmp(wanted, registers, sizeof(wanted)));
	for (size_t bytes = 0; bytes < sizeof(record); bytes++)
		EXPECT_FALSE(is_found(PEBS_FORMAT_NETBURST32, record, bytes));
}

static const struct shape {
	u64 groups;
	unsigned int size;
} shapes[] = {
	{ 0, 32 },
	{ MEMORY, 64 },
	{ REGISTERS, 176 },
	{ MEMORY | REGISTERS, 208 },
	/* Larger than what the decoder knows of. */
	{ XMM, 288 },
	{ MEMORY | LBR(32), 832 },
	{ MEMORY | REGISTERS | XMM | LBR(8), 656 },
	{ REGISTERS | SNAPSHOT, 208 },
};

static void check_adaptive(struct __test_metadata *_metadata,
			   unsigned int format, struct shape shape,
			   bool want_exact)
{
	const bool exact = want_exact || !(shape.groups & REGISTERS);
	const u64 ip = exact ? EVENTING_IP : NEXT_IP;
	void *const record = malloc(shape.size);
	struct pebs_layout layout;

	lay_adaptive(record, shape.groups, shape.size);
	EXPECT_TRUE(pebs_find_layout(&layout, format, want_exact, record,
				     shape.size));
	EXPECT_EQ(shape.size, layout.bytes);
	EXPECT_EQ(exact, layout.exact);
	EXPECT_EQ(ip, pebs_ip(&layout, record));
	EXPECT_EQ(OWN, field(record, layout.counters));
	EXPECT_EQ(TSC, field(record, layout.tsc));
	EXPECT_EQ(shape.groups & MEMORY ? ADDRESS : 0,
		  field(record, layout.address));
	if (shape.groups & REGISTERS)
		expect_registers(_metadata, &layout, record, ip);
	else
		EXPECT_EQ(PEBS_ABSENT, layout.registers);
	free(record);
}

TEST(formats_4_to_6)
{
	for (unsigned int format = 4; format <= 6; format++) {
		EXPECT_EQ(32U, pebs_least_bytes(format));
		for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
			check_adaptive(_metadata, format, shapes[i], false);
			check_adaptive(_metadata, format, shapes[i], true);
		}
	}
}

TEST(fewer_registers_for_a_32_bit_kernel)
{
	u64 record[25], registers[FLAGS + 1];
	struct pebs_layout layout;

	lay_fixed(record, 3);
	ASSERT_TRUE(
		pebs_find_layout(&layout, 3, false, record, sizeof(record)));
	pebs_registers(&layout, record, registers, ARRAY_SIZE(registers));
	EXPECT_EQ(REGISTER(FLAGS), registers[FLAGS]);
}

TEST(cut_records)
{
	u64 record[128];

	for (unsigned int format = 0; format <= 3; format++) {
		lay_fixed(record, format);
		for (size_t bytes = 0; bytes < fixed_sizes[format]; bytes++)
			EXPECT_FALSE(is_found(format, record, bytes));
	}
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		lay_adaptive(record, shapes[i].groups, shapes[i].size);
		for (size_t bytes = 0; bytes < shapes[i].size; bytes++)
			EXPECT_FALSE(is_found(4, record, bytes));
	}
}

TEST(sizes_that_cannot_be)
{
	static const struct shape wrong[] = {
		{ 0, 0 },	{ 0, 24 },	    { 0, 36 },
		{ MEMORY, 56 }, { REGISTERS, 168 }, { MEMORY | REGISTERS, 176 },
		{ 0, 264 },	{ 0, 0xfff8 },	    { 0, 0xffff },
	};
	u64 record[32] = {};

	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++) {
		record[0] = wrong[i].groups | (u64)wrong[i].size << 48;
		EXPECT_FALSE(is_found(4, record, sizeof(record)));
	}
}

/* 15 is architectural PEBS. */
TEST(unknown_formats)
{
	static const unsigned int formats[] = { 7, 8, 14, 15, 17, 0x10003, -1U };
	u64 record[32];

	lay_adaptive(record, 0, 32);
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		EXPECT_EQ(0U, pebs_least_bytes(formats[i]));
		EXPECT_FALSE(is_found(formats[i], record, sizeof(record)));
	}
}

#define RUN 3U

TEST(counting_fixed_records)
{
	for (unsigned int format = 0; format <= 3; format++) {
		const size_t size = fixed_sizes[format], all = RUN * size;
		void *const run = malloc(all), *const last = run + all - size;
		struct pebs_layout layout;

		for (void *record = run; record <= last; record += size)
			lay_fixed(record, format);
		/* The first word is the flags here, which may differ. */
		put(last, 0x00, 0x246);
		EXPECT_TRUE(pebs_find_layout(&layout, format, true, run, all));
		EXPECT_EQ(RUN, pebs_count_own(&layout, run, all, OWN, OWN));
		EXPECT_EQ(0U, pebs_count_own(&layout, run, all - 8, OWN, OWN));
		EXPECT_EQ(0U, pebs_count_own(&layout, run, 0, OWN, OWN));
		if (format >= 1) {
			/* A counter without PEBS may have overflowed too. */
			put(last, 0x90, OWN | OTHER);
			EXPECT_EQ(RUN,
				  pebs_count_own(&layout, run, all, OWN, OWN));
			EXPECT_EQ(0U, pebs_count_own(&layout, run, all, OWN,
						     OWN | OTHER));
			put(last, 0x90, OTHER);
			EXPECT_EQ(0U,
				  pebs_count_own(&layout, run, all, OWN, OWN));
		}
		free(run);
	}
}

TEST(counting_adaptive_records)
{
	u64 run[RUN][8];
	struct pebs_layout layout;

	for (unsigned int i = 0; i < RUN; i++) {
		lay_adaptive(run[i], MEMORY, 64);
		run[i][0] |= (u64)(i + 1) << 32; /* the retire latency */
	}
	ASSERT_TRUE(pebs_find_layout(&layout, 5, true, run, sizeof(run)));
	EXPECT_EQ(RUN, pebs_count_own(&layout, run, sizeof(run), OWN, OWN));
	EXPECT_EQ(0U, pebs_count_own(&layout, run, sizeof(run) - 32, OWN, OWN));
	EXPECT_EQ(0U, pebs_count_own(&layout, run, sizeof(run), OTHER, OTHER));

	/* Two smaller records in the place of one. */
	lay_adaptive(run[1], 0, 32);
	lay_adaptive(run[1] + 4, 0, 32);
	EXPECT_EQ(0U, pebs_count_own(&layout, run, sizeof(run), OWN, OWN));
}

TEST_HARNESS_MAIN

/* SPDX-License-Identifier: MIT */
/*
 * How to get from an instruction to its caller's registers, as libdw reads it from
 * .eh_frame or .debug_frame. That is slow, so recent answers are kept.
 */
#ifndef LIBPROFILE_RECORD_RULES_H
#define LIBPROFILE_RECORD_RULES_H

#include <elfutils/libdw.h>

#include "image.h"

/* By DWARF's numbers. Those above are vector and control registers. */
#define NR_DWARF_REGISTERS 32

enum rule_kind {
	RULE_CFA, /* it is the CFA plus @offset */
	RULE_SAVED_AT_CFA, /* it is stored there */
	RULE_REGISTER, /* it is in the register @from, plus @offset */
	RULE_EXPRESSION, /* @ops give its address */
	RULE_VALUE, /* @ops give its value */
};

struct rule {
	uint8_t target, kind, from;
	uint16_t nr_ops;
	int64_t offset;
	const Dwarf_Op *ops;
};

enum row_kind {
	ROW_UNKNOWN, /* nothing describes this code */
	ROW_OUTERMOST,
	ROW_CALLED,
	ROW_SIGNALLED, /* its caller was interrupted, and made no call */
};

/* A register without a rule keeps its value. */
struct row {
	const struct image *image;
	uint64_t offset;
	const struct symbol *function; /* or NULL */
	enum row_kind kind;
	uint8_t return_register, nr_rules;
	struct rule cfa; /* the caller's stack pointer */
	struct rule rules[];
};

/* All zeros is empty. */
struct rules {
	struct row **rows;
	void *tables; /* a tree, with an entry for each image */
};

/* NULL if memory has run out. A row lasts until the next call. */
const struct row *rules_at(struct rules *rules, struct image *image,
			   uint64_t offset);
/* Before the images are freed. */
void rules_free(struct rules *rules);

#endif /* LIBPROFILE_RECORD_RULES_H */

// SPDX-License-Identifier: GPL-2.0
/*
 * The formats that keep a record for each sample. They differ in the source that
 * they insist on, and so in the fields that they can offer.
 */
#include "formats/builtin.h"

#define COMMON_FIELDS                                     \
	(PMUSAMP_FIELD_COOKIE | PMUSAMP_FIELD_REGISTERS | \
	 PMUSAMP_FIELD_COUNTERS | PMUSAMP_FIELD_STACK |   \
	 PMUSAMP_FIELD_USER_STACK)
#define MEMORY_FIELDS                                             \
	(PMUSAMP_FIELD_DATA_ADDRESS | PMUSAMP_FIELD_DATA_SOURCE | \
	 PMUSAMP_FIELD_LATENCY)

static int validate_common(void *arg, struct pmusamp_needs *needs,
			   struct pmusamp_reason *reason)
{
	return pmusamp_validate_fields(arg, COMMON_FIELDS, needs, reason);
}

static int validate_pebs(void *arg, struct pmusamp_needs *needs,
			 struct pmusamp_reason *reason)
{
	return pmusamp_validate_fields(arg, COMMON_FIELDS | MEMORY_FIELDS,
				       needs, reason);
}

/* Any context. */
static unsigned int keep_samples(struct pmusamp_buffer *buffer,
				 const struct pmusamp_batch *batch,
				 unsigned int *actions)
{
	return pmusamp_write_samples(buffer->ring, batch);
}

const struct pmusamp_format pmusamp_default_format = {
	.name = "default",
	.version = 1,
	.owner = THIS_MODULE,
	.precision = PMUSAMP_PRECISION_ANY,
	.arg_size = sizeof(struct pmusamp_fields_arg),
	.validate = validate_common,
	.handle = keep_samples,
};

const struct pmusamp_format pmusamp_pebs_format = {
	.name = "pebs",
	.version = 1,
	.owner = THIS_MODULE,
	.precision = PMUSAMP_PRECISION_PEBS,
	.arg_size = sizeof(struct pmusamp_fields_arg),
	.validate = validate_pebs,
	.handle = keep_samples,
};

const struct pmusamp_format pmusamp_pebs_p4_format = {
	.name = "pebs_p4",
	.version = 1,
	.owner = THIS_MODULE,
	.precision = PMUSAMP_PRECISION_NETBURST,
	.arg_size = sizeof(struct pmusamp_fields_arg),
	.validate = validate_common,
	.handle = keep_samples,
};

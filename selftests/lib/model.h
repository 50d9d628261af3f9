/* SPDX-License-Identifier: MIT */
/* The emulated PMU's own totals, over all CPUs since the guest booted. */
#ifndef SELFTESTS_MODEL_H
#define SELFTESTS_MODEL_H

#include <stdbool.h>
#include <stdint.h>

enum model_total {
	MODEL_RECORDS = 0, /* PEBS records written */
	MODEL_DS_FAULTS = 1,
	MODEL_DROPPED = 2, /* records that met a full buffer */
	MODEL_INTERRUPTS = 3,
	MODEL_INSTRUCTIONS = 4, /* of the whole guest; 0 without --icount */
};

bool model_is_present(void);

/* Without the model, it ends the test as failed. */
uint64_t model_read(enum model_total total);

#endif /* SELFTESTS_MODEL_H */

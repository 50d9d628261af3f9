/* SPDX-License-Identifier: MIT */
/* A context for each way in which the module takes samples. */
#ifndef SELFTESTS_SOURCE_H
#define SELFTESTS_SOURCE_H

#include <stdbool.h>

#include <pmusamp/pmusamp.h>

enum source_trait {
	SOURCE_PEBS = 1 << 0, /* its samples are the model's records */
	SOURCE_TWO_COUNTERS =
		1 << 1, /* of the hardware's: too many for NetBurst */
	SOURCE_NO_TREE = 1 << 2,
	SOURCE_NO_CPU = 1 << 3,
	SOURCE_EVERY_EVENT = 1 << 4, /* is a sample */
};

struct source {
	const char *name;
	struct pmusamp_options options;
	void (*write)(struct pmusamp_context *context);
	unsigned int traits;
};

/* A prime, so that every source meets each choice that is made in turns. */
#define NR_SOURCES 13U

/* Takes those that this CPU has in turns. It must have PEBS of either kind. */
const struct source *source_in_turn(unsigned int number);
const struct source *source_named(const char *name);

bool source_is_on_netburst(void);

/* The linker marks the start of the program's file in memory. */
extern const char __ehdr_start[];

#endif /* SELFTESTS_SOURCE_H */

// SPDX-License-Identifier: MIT
/* Calls and closing, against targets that overflow, fork, exec and exit. */
#include "audit.h"
#include "crowd.h"

#define MOST_STEPS 12
#define NR_NEIGHBOURS 3

static void tempt_fate(const struct crowd *crowd)
{
	const unsigned int choice = race_below(16);

	if (choice < 2)
		crowd_exec(crowd);
	else if (choice == 2)
		crowd_exit(crowd);
}

static void take_steps(struct audit *audit, const struct crowd *crowd)
{
	for (unsigned int left = race_below(MOST_STEPS); left; left--) {
		tempt_fate(crowd);
		audit_step_or_reload(audit);
	}
}

/* Gives a context that has delivered samples, unless it waits for an exec. */
static struct audit begin(unsigned int number, const struct crowd *crowd,
			  enum audit_place place)
{
	struct audit audit = audit_open(source_in_turn(number), crowd->head);

	race_pause();
	audit_load(&audit, place);
	if (place < AUDIT_TREE_AT_EXEC)
		audit_await(&audit, &audit.seen);
	else
		crowd_exec(crowd);
	return audit;
}

static void unloading(unsigned int number)
{
	struct crowd crowd = crowd_start();
	struct audit audit = begin(number, &crowd, number % NR_AUDIT_PLACES);

	take_steps(&audit, &crowd);
	audit_close(&audit);
	crowd_finish(&crowd);
}

static void closing(unsigned int number)
{
	struct crowd crowd = crowd_start();
	struct audit audit =
		begin(number, &crowd, (number + 1) % NR_AUDIT_PLACES);

	take_steps(&audit, &crowd);
	tempt_fate(&crowd);
	race_pause();
	audit_abandon(&audit);
	crowd_finish(&crowd);
}

static void ending(unsigned int number)
{
	struct crowd crowd = crowd_start();
	struct audit audit =
		begin(number, &crowd, number % 2 ? AUDIT_THREAD : AUDIT_TREE);

	for (unsigned int left = race_below(MOST_STEPS); left; left--) {
		tempt_fate(&crowd);
		audit_step(&audit);
	}
	crowd_finish(&crowd);
	audit_await_end(&audit);
	audit_close(&audit);
}

static const struct source *any_source(bool may_use_pebs)
{
	const struct source *source;

	do {
		source = source_in_turn(race_below(NR_SOURCES));
	} while (!may_use_pebs && (source->traits & SOURCE_PEBS));
	return source;
}

/* Two users of PEBS can share a record, and then the model's total says nothing. */
static void several_contexts(unsigned int number)
{
	const bool shares_pebs = number % 3 == 2 && !source_is_on_netburst();
	struct crowd crowd = crowd_start();
	struct audit audits[NR_NEIGHBOURS];

	for (unsigned int i = 0; i < NR_NEIGHBOURS; i++) {
		audits[i] = audit_open(i ? any_source(shares_pebs) :
					   source_in_turn(number),
				       crowd.head);
		audits[i].records_are_its_own &= !shares_pebs;
		audit_load(&audits[i], race_below(AUDIT_TREE_AT_EXEC));
		audit_run(&audits[i]);
	}
	for (unsigned int i = 0; i < NR_NEIGHBOURS * MOST_STEPS; i++) {
		if (i > MOST_STEPS)
			tempt_fate(&crowd);
		audit_step_or_reload(&audits[race_below(NR_NEIGHBOURS)]);
	}
	for (unsigned int i = 0; i < NR_NEIGHBOURS; i++)
		audit_close(&audits[(number + i) % NR_NEIGHBOURS]);
	crowd_finish(&crowd);
}

int main(int argc, char **argv)
{
	static const struct race races[] = {
		RACE(unloading, NR_SOURCES),
		RACE(closing, NR_SOURCES),
		RACE(ending, 6),
		RACE(several_contexts, 3),
		{},
	};

	race_main(races, audit_tidy, argv);
}

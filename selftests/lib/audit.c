// SPDX-License-Identifier: MIT
#include <sys/param.h>
#include <unistd.h>

#include "audit.h"
#include "model.h"
#include "trial.h"

#define SYSFS "/sys/kernel/pmusamp/"

/* More than the queue holds, and yet an end to reading a context that runs. */
#define MOST_MESSAGES 300

/* A counter that loses its register leaps by 2^47 or 2^39. */
#define IMPLAUSIBLE_COUNT (1ULL << 38)

static const struct {
	const char *name;
	unsigned int flags;
} places[NR_AUDIT_PLACES] = {
	[AUDIT_CPUS] = { "LOAD(CPUs)" },
	[AUDIT_TREE] = { "LOAD(tree)", PMUSAMP_LOAD_INHERIT },
	[AUDIT_THREAD] = { "LOAD(thread)" },
	[AUDIT_TREE_AT_EXEC] = { "LOAD(tree,exec)",
				 PMUSAMP_LOAD_INHERIT |
					 PMUSAMP_LOAD_START_ON_EXEC },
	[AUDIT_THREAD_AT_EXEC] = { "LOAD(thread,exec)",
				   PMUSAMP_LOAD_START_ON_EXEC },
};

struct audit_totals audit_totals(void)
{
	return (struct audit_totals){ model_read(MODEL_RECORDS),
				      race_read(SYSFS "stats/taken") };
}

void audit_need_all_taken(struct audit_totals before)
{
	const struct audit_totals now = audit_totals();

	race_need(now.taken - before.taken, ==, now.records - before.records);
}

static uint64_t records(const struct audit *audit)
{
	return model_read(MODEL_RECORDS) - audit->before.records;
}

static struct pmusamp_tally tally(const struct audit *audit)
{
	return client_status(audit->context).out_tally;
}

static enum pmusamp_state state(const struct audit *audit)
{
	return client_status(audit->context).out_state;
}

bool audit_try_open(struct audit *audit, const struct source *source,
		    pid_t head)
{
	*audit = (struct audit){
		.source = source,
		.head = head,
		.records_are_its_own = source->traits & SOURCE_PEBS,
		.before = audit_totals(),
	};
	if (pmusamp_create(&audit->context, &source->options)) {
		client_need(pmusamp_last_reason()->code ==
			    PMUSAMP_REASON_UNKNOWN_FORMAT);
		return false;
	}
	race_note(source->name);
	source->write(audit->context);
	trial_set_fast_paths(race_below(4));
	return true;
}

struct audit audit_open(const struct source *source, pid_t head)
{
	struct audit audit;

	client_need(audit_try_open(&audit, source, head));
	return audit;
}

void audit_tidy(void)
{
	trial_set_fast_paths(true);
}

static void see(struct audit *audit, uint64_t samples, uint32_t cpu,
		uint32_t pid, uint32_t tid)
{
	race_need(cpu, <, AUDIT_NR_CPUS);
	audit->seen += samples;
	audit->seen_on[cpu] += samples;
	audit->strangers += pid ? 0 : samples;
	audit->highest_pid = MAX(audit->highest_pid, MAX(pid, tid));
	if (audit->place == AUDIT_CPUS)
		return;
	client_need(pid && tid && (pid_t)pid != getpid());
	if (places[audit->place].flags & PMUSAMP_LOAD_INHERIT)
		return;
	race_need(pid, ==, audit->head);
	race_need(tid, ==, audit->head);
}

static void see_record(struct audit *audit, const struct pmusamp_record *record,
		       unsigned int ring)
{
	const struct pmusamp_sample_record *const sample = (const void *)record;
	const struct pmusamp_total_record *const total = (const void *)record;

	if (record->type == PMUSAMP_RECORD_SAMPLE) {
		race_need(sample->cpu, ==, ring);
		race_need(sample->period, >, 0);
		see(audit, 1, ring, sample->pid, sample->tid);
	} else if (record->type == PMUSAMP_RECORD_TOTAL) {
		see(audit, total->samples, ring, total->pid, total->pid);
	} else {
		race_need(record->type, >=, PMUSAMP_RECORD_PRIVATE);
		see(audit, 1, ring, audit->head, audit->head);
	}
}

static void read_rings(struct audit *audit)
{
	for (unsigned int ring = 0; ring < pmusamp_nr_rings(audit->context);
	     ring++) {
		const struct pmusamp_record *record;
		const size_t bytes =
			pmusamp_ring_peek(audit->context, ring, &record);

		for (size_t left = bytes; left;) {
			client_need(record->size && record->size <= left);
			see_record(audit, record, ring);
			left -= record->size;
			record = (const void *)record + record->size;
		}
		if (bytes)
			pmusamp_ring_consume(audit->context, ring, bytes);
	}
}

static void read_messages(struct audit *audit)
{
	struct pmusamp_message message;

	for (int i = 0; i < MOST_MESSAGES &&
			pmusamp_read_message(audit->context, &message, 0) == 1;
	     i++) {
		audit->has_ended |= message.type == PMUSAMP_MESSAGE_END;
		if (message.type == PMUSAMP_MESSAGE_OVERFLOW &&
		    !audit->source->options.format)
			see(audit, 1, message.cpu, message.pid, message.tid);
	}
}

/* Reads all that the last flush covered. It makes no flush of its own unless told to. */
static void read_all(struct audit *audit)
{
	read_messages(audit);
	read_rings(audit);
	while (client_status(audit->context).out_held) {
		client_need(!pmusamp_flush(audit->context));
		read_rings(audit);
	}
}

/* For a context that takes no more samples. */
static void need_balance(struct audit *audit)
{
	const struct pmusamp_tally last = tally(audit);

	read_all(audit);
	race_need(audit->seen, ==, last.delivered);
	race_need(last.taken, ==,
		  audit->seen + last.lost_full + last.lost_masked +
			  last.lost_stopped + last.lost_collided);
	if (audit->records_are_its_own)
		race_need(last.taken, ==, records(audit));
	if (audit->source->options.flags & PMUSAMP_CREATE_LOSSLESS)
		race_need(last.lost_full, ==, 0);
	if (!audit->was_gated)
		race_need(last.lost_stopped, ==, 0);
	if (!audit->was_gated && (audit->source->traits & SOURCE_EVERY_EVENT))
		race_need(last.taken, ==, client_count(audit->context));
	for (struct pmusamp_count count = {};
	     !pmusamp_read_counters(audit->context, &count, 1); count.index++)
		race_need(count.out_value, <, IMPLAUSIBLE_COUNT);
}

static void need_loaded_or_gone(int err)
{
	client_need(!err ||
		    pmusamp_last_reason()->code == PMUSAMP_REASON_NO_TARGET);
}

void audit_load(struct audit *audit, enum audit_place place)
{
	const unsigned int traits = audit->source->traits;

	if ((place == AUDIT_CPUS && (traits & SOURCE_NO_CPU)) ||
	    (place == AUDIT_TREE && (traits & SOURCE_NO_TREE)))
		place = AUDIT_THREAD;
	if (place == AUDIT_TREE_AT_EXEC && (traits & SOURCE_NO_TREE))
		place = AUDIT_THREAD_AT_EXEC;
	race_note(places[place].name);
	audit->place = place;
	audit->was_gated |= places[place].flags != 0;
	audit->has_ended = false;

	if (place != AUDIT_CPUS)
		need_loaded_or_gone(pmusamp_load_thread(
			audit->context, audit->head, places[place].flags));
	for (int cpu = 0; place == AUDIT_CPUS && cpu < AUDIT_NR_CPUS; cpu++)
		need_loaded_or_gone(pmusamp_load_cpu(audit->context, cpu));
}

void audit_run(struct audit *audit)
{
	const enum pmusamp_state now = state(audit);

	if (now == PMUSAMP_STATE_STOPPED) {
		race_note("START");
		client_need(!pmusamp_start(audit->context));
	} else if (now == PMUSAMP_STATE_MASKED) {
		race_note("RESTART");
		client_need(!pmusamp_restart(audit->context));
	}
}

/* Nothing passes the gate once the call has returned. */
void audit_stop(struct audit *audit)
{
	uint64_t delivered;

	race_note("STOP");
	client_need(!pmusamp_stop(audit->context));
	delivered = tally(audit).delivered;
	read_all(audit);
	race_need(audit->seen, ==, delivered);
	race_pause();
	race_need(tally(audit).delivered, ==, delivered);
}

void audit_flush(struct audit *audit)
{
	const uint64_t delivered = tally(audit).delivered;
	const uint64_t recorded = records(audit);

	race_note("FLUSH");
	client_need(!pmusamp_flush(audit->context));
	if (audit->records_are_its_own)
		race_need(tally(audit).taken, >=, recorded);
	read_all(audit);
	race_need(audit->seen, >=, delivered);
}

void audit_unload(struct audit *audit)
{
	if (state(audit) != PMUSAMP_STATE_UNLOADED) {
		race_note("UNLOAD");
		client_need(!pmusamp_unload(audit->context));
	}
	need_balance(audit);
}

void audit_step(struct audit *audit)
{
	const enum pmusamp_state now = state(audit);
	const unsigned int choice = race_below(6);

	race_pause();
	if (choice == 0)
		audit_flush(audit);
	else if (choice == 1)
		client_count(audit->context);
	else if (choice == 2 &&
		 (now == PMUSAMP_STATE_RUNNING || now == PMUSAMP_STATE_MASKED))
		audit_stop(audit);
	else
		audit_run(audit);
}

void audit_step_or_reload(struct audit *audit)
{
	if (race_below(8)) {
		audit_step(audit);
		return;
	}
	race_pause();
	audit_unload(audit);
	audit_load(audit, race_below(NR_AUDIT_PLACES));
}

void audit_await(struct audit *audit, const uint64_t *number)
{
	uint64_t before;

	audit_flush(audit);
	before = *number;
	do {
		audit_run(audit);
		usleep(2000);
		audit_flush(audit);
	} while (*number == before);
}

/* The message says that the context has been flushed. */
void audit_await_end(struct audit *audit)
{
	race_note("END");
	for (read_messages(audit); !audit->has_ended; read_messages(audit))
		usleep(2000);
	need_balance(audit);
}

void audit_close(struct audit *audit)
{
	audit_unload(audit);
	pmusamp_close(audit->context);
	audit->context = NULL;
}

void audit_abandon(struct audit *audit)
{
	race_note("close");
	pmusamp_close(audit->context);
	audit->context = NULL;
	race_need(race_read(SYSFS "contexts"), ==, 0);
	race_need(race_read(SYSFS "buffer_bytes"), ==, 0);
	if (audit->records_are_its_own)
		audit_need_all_taken(audit->before);
}

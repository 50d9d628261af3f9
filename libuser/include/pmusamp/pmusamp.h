/* SPDX-License-Identifier: MIT */
/*
 * libpmusamp: contexts, rings and event names. <linux/pmusamp.h> documents the
 * structs and what each call does.
 *
 * There is nothing to initialise. A function that fails returns a negative
 * errno and leaves its reason for pmusamp_last_reason(). Threads may share a
 * context, but only one at a time may read a given ring.
 *
 * The functions named *_sized take the sizes that the caller was compiled with,
 * so that structs can grow. Call them through the macros of the shorter name.
 */
#ifndef PMUSAMP_PMUSAMP_H
#define PMUSAMP_PMUSAMP_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include <linux/pmusamp.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Reasons */

/* Why this thread's last failed call failed. Never NULL. */
const struct pmusamp_reason *pmusamp_last_reason(void);

/* That reason's sentence. */
const char *pmusamp_error(void);

/*
 * For libraries built on this one: sets this thread's reason and returns
 * -error. Control characters in the text are escaped.
 */
int pmusamp_refuse(enum pmusamp_reason_code code, int error, const char *format,
		   ...) __attribute__((format(printf, 3, 4)));

/* Events */

#define PMUSAMP_DEFAULT_JITTER 50
#define PMUSAMP_MAX_CORE_TYPES 4

/*
 * Turns an event's name, in libpfm4's spelling (INST_RETIRED:ANY_P:u) or perf's
 * (instructions:upp, r81d0:upp, cpu-clock), into counters: one, or on a hybrid
 * CPU one for each core type that has the event. Returns how many, and refuses
 * if there are more than @max.
 *
 * @modes is PMUSAMP_COUNTER_USER, PMUSAMP_COUNTER_KERNEL or both, and applies
 * if the name has no such modifier. The counters are numbered from 0, have
 * PMUSAMP_DEFAULT_JITTER and only count until they are given a period.
 */
int pmusamp_encode_event_sized(const char *name, unsigned int modes,
			       struct pmusamp_counter *counters, size_t max,
			       size_t counter_size);
#define pmusamp_encode_event(name, modes, counters, max)       \
	pmusamp_encode_event_sized(name, modes, counters, max, \
				   sizeof(struct pmusamp_counter))

/* Contexts */

struct pmusamp_context;

/* The inputs of struct pmusamp_create. Zero takes the default everywhere. */
struct pmusamp_options {
	const char *format; /* NULL: no rings */
	const void *arg;
	size_t arg_size;
	uint64_t seed;
	uint32_t flags; /* PMUSAMP_CREATE_* */
	uint32_t ring_bytes;
	uint32_t wakeup_bytes;
};

/* Creates a context and maps its rings. @options may be NULL. */
int pmusamp_create_sized(struct pmusamp_context **context,
			 const struct pmusamp_options *options,
			 size_t options_size);
#define pmusamp_create(context, options) \
	pmusamp_create_sized(context, options, sizeof(struct pmusamp_options))

/* Accepts NULL. */
void pmusamp_close(struct pmusamp_context *context);

/* For poll() and O_ASYNC. The context keeps it. */
int pmusamp_fd(const struct pmusamp_context *context);

int pmusamp_write_counters_sized(struct pmusamp_context *context,
				 const struct pmusamp_counter *counters,
				 size_t nr, size_t counter_size);
#define pmusamp_write_counters(context, counters, nr)       \
	pmusamp_write_counters_sized(context, counters, nr, \
				     sizeof(struct pmusamp_counter))

/* Each entry's index says which counter it wants. */
int pmusamp_read_counters_sized(struct pmusamp_context *context,
				struct pmusamp_count *counts, size_t nr,
				size_t count_size);
#define pmusamp_read_counters(context, counts, nr)       \
	pmusamp_read_counters_sized(context, counts, nr, \
				    sizeof(struct pmusamp_count))

/* Write a set before the counters that belong to it. */
int pmusamp_write_sets_sized(struct pmusamp_context *context,
			     const struct pmusamp_set *sets, size_t nr,
			     size_t set_size);
#define pmusamp_write_sets(context, sets, nr) \
	pmusamp_write_sets_sized(context, sets, nr, sizeof(struct pmusamp_set))

/* Each entry's index says which set it wants. */
int pmusamp_read_sets_sized(struct pmusamp_context *context,
			    struct pmusamp_set *sets, size_t nr,
			    size_t set_size);
#define pmusamp_read_sets(context, sets, nr) \
	pmusamp_read_sets_sized(context, sets, nr, sizeof(struct pmusamp_set))

/* Deletes its counters too. */
int pmusamp_delete_set(struct pmusamp_context *context, unsigned int index);

/*
 * The count scaled to all the time that was enabled. It is exact only if the
 * counter ran throughout, and NaN if it never ran in that time.
 */
double pmusamp_estimate(const struct pmusamp_count *count);

int pmusamp_inspect_counter_sized(struct pmusamp_context *context,
				  unsigned int index,
				  struct pmusamp_inspect *inspect,
				  size_t inspect_size);
#define pmusamp_inspect_counter(context, index, inspect)       \
	pmusamp_inspect_counter_sized(context, index, inspect, \
				      sizeof(struct pmusamp_inspect))

int pmusamp_get_status_sized(struct pmusamp_context *context,
			     struct pmusamp_status *status, size_t status_size);
#define pmusamp_get_status(context, status) \
	pmusamp_get_status_sized(context, status, sizeof(struct pmusamp_status))

/* @tid 0 is the calling thread. @flags are PMUSAMP_LOAD_*. */
int pmusamp_load_thread(struct pmusamp_context *context, pid_t tid,
			unsigned int flags);
int pmusamp_load_cpu(struct pmusamp_context *context, int cpu);

int pmusamp_start(struct pmusamp_context *context);
int pmusamp_stop(struct pmusamp_context *context);
int pmusamp_restart(struct pmusamp_context *context);
int pmusamp_flush(struct pmusamp_context *context);
int pmusamp_unload(struct pmusamp_context *context);

/*
 * Takes one message, waiting up to @timeout_ms for it (-1: for ever). Returns
 * 1, or 0 if none came; -EINTR if a signal did.
 */
int pmusamp_read_message(struct pmusamp_context *context,
			 struct pmusamp_message *message, int timeout_ms);

/* Other processes' contexts */

/* The first context after the id @after that concerns @pid. Returns 1, or 0. */
int pmusamp_next_context_sized(uint64_t after, pid_t pid,
			       struct pmusamp_list *list, size_t list_size);
#define pmusamp_next_context(after, pid, list)       \
	pmusamp_next_context_sized(after, pid, list, \
				   sizeof(struct pmusamp_list))

/*
 * Sends a request, and waits for the answer's @text, which may hold control
 * characters. Returns 0 if it was carried out, and 1 if the answer is a refusal.
 */
int pmusamp_request(uint64_t id, enum pmusamp_request request,
		    unsigned int timeout_ms, char *text, size_t text_size);

/* Answers a PMUSAMP_MESSAGE_REQUEST. @flags are PMUSAMP_ANSWER_*. A long @text is cut. */
int pmusamp_answer(struct pmusamp_context *context,
		   const struct pmusamp_message *request, unsigned int flags,
		   const char *text);

/* Rings */

/* Rings are numbered as the CPUs are. That of an absent CPU stays empty. */
unsigned int pmusamp_nr_rings(const struct pmusamp_context *context);

/*
 * Points @first at a ring's unread records, which are whole and contiguous, and
 * returns their bytes. They stay valid until they are consumed.
 */
size_t pmusamp_ring_peek(struct pmusamp_context *context, unsigned int ring,
			 const struct pmusamp_record **first);
void pmusamp_ring_consume(struct pmusamp_context *context, unsigned int ring,
			  size_t bytes);

/*
 * Hands every unread record of every ring to @visit, and consumes it. Returns
 * how many. If @visit returns a negative number, that record stays unread and
 * the number is returned.
 */
long pmusamp_drain(struct pmusamp_context *context,
		   int (*visit)(const struct pmusamp_record *record,
				void *data),
		   void *data);

/*
 * Flushes and drains until the format holds nothing back, so that @visit has seen
 * every sample delivered before the call. Returns as pmusamp_drain() does.
 */
long pmusamp_drain_all(struct pmusamp_context *context,
		       int (*visit)(const struct pmusamp_record *record,
				    void *data),
		       void *data);

/* The first word of one PMUSAMP_FIELD_*, or NULL if the sample lacks it. */
const __u64 *pmusamp_sample_field(const struct pmusamp_sample_record *sample,
				  unsigned int field);

/* A register by its number in <asm/perf_regs.h>, or NULL likewise. */
const __u64 *pmusamp_sample_register(const struct pmusamp_sample_record *sample,
				     unsigned int reg);

/* The recorded value of a counter, by its index, or NULL likewise. */
const __u64 *pmusamp_sample_counter(const struct pmusamp_sample_record *sample,
				    unsigned int index);

/* The call stack of a sample or a total, or NULL if it has none. */
const struct pmusamp_stack *pmusamp_record_stack(
	const struct pmusamp_record *record);

#ifdef __cplusplus
}
#endif

#endif /* PMUSAMP_PMUSAMP_H */

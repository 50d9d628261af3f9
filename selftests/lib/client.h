/* SPDX-License-Identifier: MIT */
/*
 * An ordinary client of the module, for tests of its interface. These functions
 * set the scene: if one fails, it says why and ends the test as failed.
 */
#ifndef SELFTESTS_CLIENT_H
#define SELFTESTS_CLIENT_H

#include <linux/perf_event.h>
#include <stdbool.h>

#include <pmusamp/pmusamp.h>

#define CLIENT_USER 1000
#define CLIENT_OTHER_USER 1001

#define client_need(condition) \
	((condition) ? (void)0 : client_fail(__FILE__, __LINE__, #condition))
_Noreturn void client_fail(const char *file, int line, const char *condition);

/* Counter 0, in user mode unless the name says otherwise, without jitter. */
struct pmusamp_counter client_counter(const char *event, uint64_t period);

/* The same for the calls of one of this program's functions. It opens a descriptor. */
struct pmusamp_counter client_probe(void (*function)(void), uint64_t period);

/* A context with that one counter. @format may be NULL. */
struct pmusamp_context *client_open(const char *format, uint32_t fields,
				    struct pmusamp_counter counter);

/* Loads a thread and starts. @flags are PMUSAMP_LOAD_*. */
void client_start_thread(struct pmusamp_context *context, pid_t tid,
			 unsigned int flags);

/* Loads the calling thread and starts. */
void client_start_self(struct pmusamp_context *context);

struct pmusamp_status client_status(struct pmusamp_context *context);
uint64_t client_count(struct pmusamp_context *context);
struct pmusamp_count client_read(struct pmusamp_context *context,
				 unsigned int index);
enum pmusamp_method client_method(struct pmusamp_context *context);

/* Writes one more counter. */
void client_add(struct pmusamp_context *context, unsigned int index,
		struct pmusamp_counter counter);

/* Stock perf, as the judge of what this guest can do. */
struct perf_event_attr client_attr(struct pmusamp_counter counter);
int client_perf_open(struct perf_event_attr attr, pid_t tid, int cpu);
bool client_perf_has(const char *event);

/* Of an event that lets LOAD count in user mode. */
struct perf_event_attr client_proof_attr(void);

bool client_is_on_netburst(void);

/* Becomes @uid for good, with no capabilities. */
void client_become(uid_t uid);

void client_pin(int cpu);

/* Nothing that is not real-time can then cause a switch, and so a drain. */
void client_keep_the_cpu(void);

/* Sets kernel.perf_event_paranoid, and returns what it was. */
int client_set_paranoid(int level);

#endif /* SELFTESTS_CLIENT_H */

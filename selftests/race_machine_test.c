// SPDX-License-Identifier: MIT
/* Contexts at work while CPUs go, the machine sleeps, and ftrace is switched. */
#include <errno.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

#include "audit.h"
#include "crowd.h"

#define CPU1_ONLINE "/sys/devices/system/cpu/cpu1/online"
#define PM_TEST "/sys/power/pm_test"
#define ALARM "/sys/class/rtc/rtc0/wakealarm"
#define FTRACE_ENABLED "/proc/sys/kernel/ftrace_enabled"
#define TRACING "/sys/kernel/tracing/"

struct upheaval {
	const char *name;
	void (*cause)(const char *name);
	bool takes_cpu1;
};

static void unplug(const char *unused)
{
	client_need(race_write(CPU1_ONLINE, "0"));
	race_pause();
	client_need(race_write(CPU1_ONLINE, "1"));
}

/* Linux gives up if a thread is slow to freeze. */
static bool suspend(void)
{
	tcdrain(STDOUT_FILENO);
	return race_write("/sys/power/state", "mem");
}

static void rehearse(const char *level)
{
	client_need(race_write("/sys/module/suspend/parameters/pm_test_delay",
			       "0"));
	client_need(race_write(PM_TEST, level));
	while (!suspend())
		client_need(errno == EBUSY);
}

static void sleep_until_alarm(const char *unused)
{
	client_need(race_write(ALARM, "0") && race_write(ALARM, "+4"));
	client_need(suspend());
	/* Now and then QEMU's CPU 1 does not wake up, with or without the module. */
	for (int tries = 0; !race_write(CPU1_ONLINE, "1"); tries++)
		race_need(tries, <, 3);
}

static pid_t start_upheaval(const struct upheaval *upheaval)
{
	const pid_t child = race_fork();

	if (child) {
		race_note(upheaval->name);
		return child;
	}
	race_pause();
	upheaval->cause(upheaval->name);
	_exit(EXIT_SUCCESS);
}

/* A CPU that has been away says so, and can be loaded again. */
static void reload_cpus(struct audit *audit, bool cpu1_went)
{
	race_need(client_status(audit->context).out_nr_ended, ==, cpu1_went);
	if (cpu1_went)
		client_need(!pmusamp_load_cpu(audit->context, 1));
	client_need(pmusamp_load_cpu(audit->context, 0) == -EEXIST);
	client_need(pmusamp_load_cpu(audit->context, 1) == -EEXIST);
	race_need(client_status(audit->context).out_nr_targets, ==,
		  AUDIT_NR_CPUS + cpu1_went);
}

static void live_through(const struct upheaval *upheaval, unsigned int number)
{
	struct crowd crowd = crowd_start();
	struct audit audit = audit_open(source_in_turn(number), crowd.head);
	pid_t child;

	audit_load(&audit, number % 3 < 2 ? AUDIT_CPUS : AUDIT_TREE);
	audit_await(&audit, &audit.seen);
	child = start_upheaval(upheaval);
	/* A stop and a start would hide a counter that has lost its registers. */
	if (number % 4 < 2)
		race_join(child);
	else
		while (!race_has_finished(child))
			audit_step(&audit);

	if (audit.place == AUDIT_CPUS)
		reload_cpus(&audit, upheaval->takes_cpu1);
	else
		race_need(client_status(audit.context).out_nr_ended, ==, 0);
	for (unsigned int cpu = 0; cpu < AUDIT_NR_CPUS; cpu++)
		audit_await(&audit, &audit.seen_on[cpu]);
	audit_close(&audit);
	crowd_finish(&crowd);
}

static void load_during(const struct upheaval *upheaval,
			const struct source *source)
{
	struct crowd crowd = crowd_start();
	const pid_t child = start_upheaval(upheaval);
	struct audit audit = audit_open(source, crowd.head);

	audit_load(&audit, AUDIT_CPUS);
	audit_run(&audit);
	while (!race_has_finished(child))
		audit_step_or_reload(&audit);
	audit_close(&audit);
	crowd_finish(&crowd);
}

static const struct upheaval hotplug = { "hotplug", unplug, true };

static void a_cpu_goes(unsigned int number)
{
	live_through(&hotplug, number);
}

static void loads_while_a_cpu_goes(unsigned int number)
{
	load_during(&hotplug, source_in_turn(number));
}

static void rehearsed_sleep(unsigned int number)
{
	static const struct upheaval levels[] = {
		{ "core", rehearse, true },
		{ "devices", rehearse, false },
		{ "freezer", rehearse, false },
		{ "processors", rehearse, true },
		{ "platform", rehearse, false },
	};

	live_through(&levels[number % 5], number);
}

/*
 * S3, in which the CPUs lose their registers. Only a guest with --kaslr wakes up,
 * because QEMU would load any other kernel afresh. One that stalls past its alarm
 * sleeps for good, so this is left out unless it is named.
 */
static void deep_sleep(unsigned int number)
{
	static const struct upheaval s3 = { "S3", sleep_until_alarm, true };

	live_through(&s3, number);
}

/* Linux refuses while batches need their hook, and 7.3 always. */
static void switch_ftrace(const char *unused)
{
	for (int i = 0; i < 4; i++) {
		client_need(race_write(FTRACE_ENABLED, "0") || errno == EBUSY ||
			    errno == EOPNOTSUPP);
		race_pause();
		client_need(race_write(FTRACE_ENABLED, "1"));
		race_pause();
	}
}

/* A second user of the hooked function has ftrace rewrite the call. */
static void trace_the_hook(const char *unused)
{
	static const char filter[] = TRACING "set_ftrace_filter";

	client_need(race_write(filter, "perf_event_output\n"));
	client_need(race_write(TRACING "current_tracer", "function"));
	race_pause();
	client_need(race_write(TRACING "current_tracer", "nop"));
	client_need(race_write(filter, "\n"));
}

static void ftrace_is_switched(unsigned int number)
{
	static const struct upheaval off = { "ftrace", switch_ftrace };
	static const struct upheaval tracer = { "tracer", trace_the_hook };

	/* The hook of the last round lingers. */
	while (number % 2 == 0 && !race_write(FTRACE_ENABLED, "0") &&
	       errno == EBUSY)
		usleep(500000);
	load_during(number % 2 ? &tracer : &off,
		    source_named(race_below(2) ? "batches" : "kernel"));
}

static void tools_tell_of_a_cpu_that_went(unsigned int number)
{
	client_need(!setenv("TOOL", number % 2 ? "record -o /tmp/went" : "stat",
			    true));
	/* NOLINTNEXTLINE(cert-env33-c) */
	client_need(!system(
		"pmusamp $TOOL -a -e cpu-clock:u -- sh -c 'echo 0 >" CPU1_ONLINE
		"; echo 1 >" CPU1_ONLINE "' 2>/tmp/said && rm -f /tmp/went &&"
		"grep -q '1 of 2 CPUs went offline' /tmp/said"));
}

static void tidy(void)
{
	race_write(CPU1_ONLINE, "1");
	race_write(PM_TEST, "none");
	race_write(FTRACE_ENABLED, "1");
	audit_tidy();
}

int main(int argc, char **argv)
{
	static const struct race races[] = {
		RACE(ftrace_is_switched, 2),
		RACE(a_cpu_goes, 5),
		RACE(loads_while_a_cpu_goes, 2),
		RACE(rehearsed_sleep, 3),
		RACE(deep_sleep, 0),
		RACE(tools_tell_of_a_cpu_that_went, 2),
		{},
	};

	race_main(races, tidy, argv);
}

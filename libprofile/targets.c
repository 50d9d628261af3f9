// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <dirent.h>
#include <search.h>
#include <stdio.h>
#include <unistd.h>

#include "targets.h"

#define ONLINE_CPUS "/sys/devices/system/cpu/online"
#define MAX_CPUS 8192 /* the most that Linux can be built for */

/*
 * A child takes its parent's events some time before it shows in /proc, and no
 * call waits for that. So the last pass over the threads comes this much later.
 */
#define SETTLE_MICROSECONDS 20000
/* Threads that are gone before they are tried could keep a walk going for ever. */
#define MAX_VAIN_PASSES 16

static bool take_cpu(const char **text, unsigned long *cpu)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	*cpu = strtoul(*text, &end, 10);
	*text = end;
	return *cpu < MAX_CPUS;
}

static bool mark_cpus(bool chosen[MAX_CPUS], const char *text)
{
	for (;; text++) {
		unsigned long first, last;

		if (!take_cpu(&text, &first))
			return false;
		last = first;
		if (*text == '-') {
			text++;
			if (!take_cpu(&text, &last) || last < first)
				return false;
		}
		memset(chosen + first, true, last - first + 1);
		if (*text != ',')
			return !*text;
	}
}

static int parse_cpus(struct cpu_list *list, const char *text)
{
	bool chosen[MAX_CPUS] = {};

	if (!mark_cpus(chosen, text))
		return pmusamp_refuse(
			PMUSAMP_REASON_BAD_VALUE, EINVAL,
			"\"%.50s\" is not a list of CPUs; give numbers below %d and rising ranges, as in 0,2-5",
			text, MAX_CPUS);
	list->cpus = calloc(MAX_CPUS, sizeof(*list->cpus));
	if (!list->cpus)
		return refuse_memory();
	for (int cpu = 0; cpu < MAX_CPUS; cpu++)
		if (chosen[cpu])
			list->cpus[list->nr++] = cpu;
	return 0;
}

int targets_parse_cpus(struct cpu_list *list, const char *text)
{
	char *online = NULL;
	FILE *file;
	int err;

	*list = (struct cpu_list){};
	if (text)
		return parse_cpus(list, text);

	file = fopen(ONLINE_CPUS, "re");
	if (!file)
		return refuse_system("open " ONLINE_CPUS);
	err = fscanf(file, "%ms", &online) == 1 ?
		      parse_cpus(list, online) :
		      refuse_system("read " ONLINE_CPUS);
	free(online);
	fclose(file);
	return err;
}

struct walk {
	int (*attach)(pid_t tid, void *data);
	void *data;
	void *tried; /* a tree of thread ids */
	int nr_attached;
	bool met_heir;
	/* Whether this pass met a thread whose children may not have inherited. */
	bool unsettled;
};

static int compare_tids(const void *left, const void *right)
{
	return compare_u64(*(const pid_t *)left, *(const pid_t *)right);
}

static int try_thread(struct walk *walk, pid_t tid)
{
	pid_t *key;
	int err;

	if (tfind(&tid, &walk->tried, compare_tids))
		return 0;
	key = malloc(sizeof(*key));
	if (!key)
		return refuse_memory();
	*key = tid;
	if (!tsearch(key, &walk->tried, compare_tids)) {
		free(key);
		return refuse_memory();
	}

	err = walk->attach(tid, walk->data);
	if (err == -EEXIST) {
		walk->met_heir = true;
		return 0;
	}
	walk->unsettled = true;
	if (!err)
		walk->nr_attached++;
	return err == -ESRCH ? 0 : err;
}

static int try_threads(struct walk *walk, DIR *threads)
{
	const struct dirent *entry;
	int err = 0;

	walk->unsettled = false;
	rewinddir(threads);
	while (!err && (entry = readdir(threads)))
		if (isdigit((unsigned char)entry->d_name[0]))
			err = try_thread(walk, strtol(entry->d_name, NULL, 10));
	return err;
}

/* Goes on until two passes in a row have met only threads that inherited. */
static int walk_threads(struct walk *walk, DIR *threads)
{
	unsigned int nr_vain = 0;
	bool was_settled = false;

	while (nr_vain < MAX_VAIN_PASSES) {
		const int nr_before = walk->nr_attached;
		const int err = try_threads(walk, threads);

		if (err || (was_settled && !walk->unsettled))
			return err;
		was_settled = !walk->unsettled;
		nr_vain = walk->nr_attached > nr_before ? 0 : nr_vain + 1;
		if (was_settled)
			usleep(SETTLE_MICROSECONDS);
	}
	return 0;
}

static int refuse_process(pid_t pid)
{
	return pmusamp_refuse(
		PMUSAMP_REASON_NO_TARGET, ESRCH,
		"process %d does not exist, or has exited; name a live process of this pid namespace",
		pid);
}

int targets_attach_process(pid_t pid, int (*attach)(pid_t tid, void *data),
			   void *data)
{
	struct walk walk = { .attach = attach, .data = data };
	char path[32];
	DIR *threads;
	int err;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	threads = opendir(path);
	if (!threads)
		return errno == ENOENT || errno == ESRCH ?
			       refuse_process(pid) :
			       refuse_system("list the process's threads");
	err = walk_threads(&walk, threads);
	tdestroy(walk.tried, free);
	closedir(threads);
	if (err)
		return err;
	return walk.nr_attached || walk.met_heir ? walk.nr_attached :
						   refuse_process(pid);
}

// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client.h"
#include "fail_nth.h"
#include "refusal.h"
#include "story.h"

#define RING_BYTES 8192
#define MOST_ROUNDS_OF_WORK 100000

#define CALL(id, type)                                           \
	{                                                        \
#id, PMUSAMP_##id, sizeof(struct pmusamp_##type) \
	}

static const struct {
	const char *name;
	unsigned int request;
	uint32_t size;
} steps[NR_STEPS] = {
	[STEP_CREATE] = CALL(CREATE, create),
	[STEP_MAP] = { "mmap" },
	[STEP_WRITE_SETS] = CALL(WRITE_SETS, vector),
	[STEP_WRITE_COUNTERS] = CALL(WRITE_COUNTERS, vector),
	[STEP_LOAD] = CALL(LOAD, load),
	[STEP_LOAD_ANOTHER] = { "another LOAD", PMUSAMP_LOAD,
				sizeof(struct pmusamp_load) },
	[STEP_START] = CALL(START, call),
	[STEP_READ_COUNTERS] = CALL(READ_COUNTERS, vector),
	[STEP_READ_SETS] = CALL(READ_SETS, vector),
	[STEP_INSPECT] = CALL(INSPECT_COUNTER, inspect),
	[STEP_STATUS] = CALL(STATUS, status),
	[STEP_LIST] = CALL(LIST, list),
	[STEP_FLUSH] = CALL(FLUSH, call),
	[STEP_STOP] = CALL(STOP, call),
	[STEP_READ_MESSAGE] = { "read" },
	[STEP_UNLOAD] = CALL(UNLOAD, call),
	[STEP_DELETE_SETS] = CALL(DELETE_SETS, vector),
};

/* All that a step's system call is given. */
struct request {
	union {
		struct pmusamp_call call;
		struct pmusamp_create create;
		struct pmusamp_vector vector;
		struct pmusamp_load load;
		struct pmusamp_inspect inspect;
		struct pmusamp_message message;
	};
	struct pmusamp_fields_arg arg;
	struct pmusamp_count counts[STORY_COUNTERS];
	struct pmusamp_set sets[2];
};

const char *step_name(enum step step)
{
	return steps[step].name;
}

bool step_is_ioctl(enum step step)
{
	return steps[step].request;
}

static __attribute__((noipa)) void probed(void)
{
	subject_walk(20000);
}

static void work(unsigned int cpu)
{
	client_pin(cpu);
	probed();
}

static size_t mapped_bytes(void)
{
	return getpagesize() + 2 * RING_BYTES;
}

void story_begin(struct story *story, const struct recipe *recipe)
{
	struct pmusamp_counter *const sampler = &story->counters[0];

	*story = (struct story){ .recipe = recipe, .fd = -1 };
	for (int i = 0; i < STORY_TARGETS; i++)
		story->subjects[i] = subject_start(0);
	story->device = open(PMUSAMP_DEVICE, O_RDWR | O_CLOEXEC);
	client_need(story->device >= 0);

	if (recipe->event) {
		*sampler = client_counter(
			recipe->event, recipe->method == PMUSAMP_METHOD_CLOCK ?
					       2000000 :
					       20000);
		sampler->jitter = PMUSAMP_DEFAULT_JITTER;
	} else {
		*sampler = client_probe(probed, 1);
	}
	story->counters[1] = client_counter("branches", 0);
	story->counters[1].index = 1;
	story->counters[1].set = recipe->has_sets;
	if (recipe->fields & PMUSAMP_FIELD_COUNTERS)
		sampler->record_mask = 1 << 1;
}

void story_end(struct story *story)
{
	if (story->ring)
		story_undo(story, STEP_MAP);
	story_undo(story, STEP_CREATE);
	for (int i = 0; i < STORY_TARGETS; i++)
		client_need(!subject_finish(&story->subjects[i]));
	if (!story->recipe->event)
		close(story->counters[0].config1);
	close(story->device);
}

bool story_has_step(const struct story *story, enum step step)
{
	if (step == STEP_WRITE_SETS || step == STEP_READ_SETS ||
	    step == STEP_DELETE_SETS)
		return story->recipe->has_sets;
	/* A flush of its table brings no message. */
	if (step == STEP_READ_MESSAGE)
		return strcmp(story->recipe->format, "histogram") != 0;
	return step != STEP_MAP || *story->recipe->format;
}

static void prepare_create(const struct recipe *recipe, struct request *request)
{
	struct pmusamp_create *const create = &request->create;

	create->call.flags = recipe->create_flags;
	if (!*recipe->format)
		return;
	strncpy(create->format, recipe->format, sizeof(create->format) - 1);
	create->ring_bytes = RING_BYTES;
	create->wakeup_bytes = 1;
	create->arg = (uintptr_t)&request->arg;
	create->arg_size = sizeof(request->arg);
	request->arg.fields = recipe->fields;
	request->arg.stack_bytes =
		recipe->fields & PMUSAMP_FIELD_USER_STACK ? 64 : 0;
}

static void prepare_load(const struct story *story, int target,
			 struct pmusamp_load *load)
{
	const bool on_cpus = story->recipe->on_cpus;

	load->call.flags = story->recipe->load_flags;
	load->proof_fd = client_perf_open(
		client_proof_attr(), on_cpus ? -1 : story->subjects[target].pid,
		on_cpus ? target : -1);
	client_need(load->proof_fd >= 0);
}

static struct pmusamp_vector vector_of(const void *entries, size_t size,
				       unsigned int nr)
{
	return (struct pmusamp_vector){ .entries = (uintptr_t)entries,
					.nr_entries = nr,
					.entry_size = size };
}

static void prepare(const struct story *story, enum step step,
		    struct request *request)
{
	memset(request, 0, sizeof(*request));
	request->counts[1].index = 1;
	request->sets[0] =
		(struct pmusamp_set){ .index = 1, .timeout = 1000000 };
	request->sets[1] =
		(struct pmusamp_set){ .index = 0, .timeout = 5000000 };

	if (step == STEP_CREATE)
		prepare_create(story->recipe, request);
	else if (step == STEP_LOAD || step == STEP_LOAD_ANOTHER)
		prepare_load(story, step == STEP_LOAD_ANOTHER, &request->load);
	else if (step == STEP_WRITE_COUNTERS)
		request->vector = vector_of(story->counters,
					    sizeof(*story->counters),
					    STORY_COUNTERS);
	else if (step == STEP_READ_COUNTERS)
		request->vector = vector_of(request->counts,
					    sizeof(*request->counts),
					    STORY_COUNTERS);
	else if (step == STEP_WRITE_SETS || step == STEP_READ_SETS ||
		 step == STEP_DELETE_SETS)
		request->vector = vector_of(request->sets,
					    sizeof(*request->sets),
					    step == STEP_DELETE_SETS ? 1 : 2);
	request->call.size = steps[step].size;
	request->call.reason = (uintptr_t)&story->reason;
}

/* Returns whether it succeeded. */
static bool make_call(struct story *story, enum step step,
		      struct request *request)
{
	void *mapping;

	switch (step) {
	case STEP_MAP:
		mapping = mmap(NULL, mapped_bytes(), PROT_READ | PROT_WRITE,
			       MAP_SHARED, story->fd, 0);
		story->ring = mapping == MAP_FAILED ? NULL : mapping;
		return story->ring;
	case STEP_READ_MESSAGE:
		return read(story->fd, &request->message,
			    sizeof(request->message)) > 0;
	case STEP_CREATE:
	case STEP_LIST:
		return !ioctl(story->device, steps[step].request, request);
	default:
		return !ioctl(story->fd, steps[step].request, request);
	}
}

bool story_try(struct story *story, enum step step, unsigned int nth)
{
	struct request request;
	bool came;

	prepare(story, step, &request);
	memset(&story->reason, 0, sizeof(story->reason));
	fail_nth_arm(nth);
	story->error = make_call(story, step, &request) ? 0 : errno;
	came = fail_nth_disarm();

	if (step == STEP_LOAD || step == STEP_LOAD_ANOTHER)
		close(request.load.proof_fd);
	if (step == STEP_CREATE && !story->error) {
		story->fd = request.create.out_fd;
		client_need(!fcntl(story->fd, F_SETFL, O_NONBLOCK));
	}
	return came && nth;
}

static void do_step(struct story *story, enum step step)
{
	story_try(story, step, 0);
	client_need(!story->error);
}

void story_go_to(struct story *story, enum step step)
{
	for (enum step earlier = 0; earlier < step; earlier++)
		if (story_has_step(story, earlier))
			do_step(story, earlier);
}

static uint64_t nr_delivered(struct story *story)
{
	struct pmusamp_inspect inspect = {};

	do_step(story, STEP_FLUSH);
	client_need(!raw_call(story->fd, PMUSAMP_INSPECT_COUNTER, &inspect,
			      sizeof(inspect)));
	client_need(inspect.out_method == story->recipe->method);
	return inspect.out_tally.delivered;
}

void story_take_samples(struct story *story)
{
	struct pmusamp_ring_control *const ring = story->ring;
	const uint64_t before = nr_delivered(story);
	unsigned int rounds = 0;

	if (ring)
		ring->tail = ring->head;
	do {
		client_need(rounds++ < MOST_ROUNDS_OF_WORK);
		subject_call(&story->subjects[0], work, 0);
	} while (nr_delivered(story) == before ||
		 (ring && ring->head == ring->tail));
}

static void sample_briefly(struct story *story)
{
	do_step(story, STEP_START);
	story_take_samples(story);
	do_step(story, STEP_STOP);
}

void story_undo(struct story *story, enum step step)
{
	switch (step) {
	case STEP_CREATE:
		client_need(!close(story->fd));
		story->fd = -1;
		break;
	case STEP_MAP:
		client_need(!munmap(story->ring, mapped_bytes()));
		story->ring = NULL;
		break;
	case STEP_LOAD:
	case STEP_LOAD_ANOTHER:
		sample_briefly(story);
		do_step(story, STEP_UNLOAD);
		if (step == STEP_LOAD_ANOTHER)
			do_step(story, STEP_LOAD);
		break;
	case STEP_START:
		do_step(story, STEP_STOP);
		break;
	case STEP_STOP:
		do_step(story, STEP_START);
		break;
	case STEP_READ_MESSAGE:
		sample_briefly(story);
		break;
	case STEP_UNLOAD:
		do_step(story, STEP_LOAD);
		break;
	case STEP_DELETE_SETS:
		do_step(story, STEP_WRITE_SETS);
		break;
	default:
		break;
	}
}

// SPDX-License-Identifier: MIT
/*
 * Valid and invalid calls in any order from several threads, against a model. In
 * each act, every thread plays with a context of its own, and then all with one.
 *
 * SOAK_SEED chooses the seed, and SOAK_SECONDS has it run for that long. A seed
 * fixes each thread's draws, but what they lead to also depends on timing.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/sysinfo.h>
#include <time.h>

#include <kselftest.h>

#include "client.h"
#include "random/draw.h"
#include "random/outcomes.h"
#include "random/scene.h"

#define NR_PLAYERS 3
#define STEPS_ALONE 80
#define ROUNDS_TOGETHER 16
#define CALLS_IN_ROUND 2 /* of each player */

/* A run goes on past the least until every outcome has occurred. */
#define LEAST_CALLS 10000
#define MOST_CALLS 300000

struct seat {
	struct player player;
	struct scene own_scene;
	struct call calls[CALLS_IN_ROUND];
	unsigned int nr_calls;
	pthread_t thread;
};

/* The first player also directs the shared scene, while the others wait. */
static struct seat seats[NR_PLAYERS];
static struct scene shared;
static pthread_barrier_t barrier;
static time_t deadline;
static bool goes_on;

static void meet(void)
{
	pthread_barrier_wait(&barrier);
}

static void play_alone(struct seat *seat)
{
	scene_open(&seat->own_scene, &seat->player);
	for (int step = 0; step < STEPS_ALONE; step++)
		scene_step(&seat->own_scene, &seat->player);
	scene_close(&seat->own_scene, &seat->player);
}

static void play_round(struct seat *seat)
{
	const struct belief *const belief = shared.beliefs.each;
	struct dice *const dice = &seat->player.dice;

	seat->nr_calls = 0;
	for (int i = 0; i < CALLS_IN_ROUND; i++) {
		struct call *const call = &seat->calls[seat->nr_calls];

		if (dice_one_in(dice, 4)) {
			reader_fidget(&shared.reader, dice, false);
			continue;
		}
		draw_call(dice, belief, draw_kind(dice, belief), false, call);
		scene_call(&shared, &seat->player, call);
		seat->nr_calls++;
	}
}

static void judge_round(struct player *director)
{
	static struct call calls[NR_PLAYERS * CALLS_IN_ROUND];
	unsigned int nr = 0;

	for (const struct seat *seat = seats; seat < seats + NR_PLAYERS; seat++)
		for (unsigned int i = 0; i < seat->nr_calls; i++)
			calls[nr++] = seat->calls[i];
	scene_judge(&shared, calls, nr);

	if (!shared.beliefs.nr) {
		scene_close(&shared, director);
		scene_open(&shared, director);
	} else if (dice_one_in(&director->dice, 2)) {
		scene_stir(&shared, director);
	}
}

static bool needs_another_act(void)
{
	const uint64_t nr_calls = outcomes_nr_calls();

	if (deadline ? time(NULL) < deadline : nr_calls < LEAST_CALLS)
		return true;
	return !outcomes_are_complete() && nr_calls < MOST_CALLS;
}

static void *play(void *data)
{
	struct seat *const seat = data;
	const bool directs = seat == seats;

	do {
		play_alone(seat);
		if (directs)
			scene_open(&shared, &seat->player);
		for (int round = 0; round < ROUNDS_TOGETHER; round++) {
			meet();
			play_round(seat);
			meet();
			if (directs)
				judge_round(&seat->player);
		}
		if (directs) {
			scene_close(&shared, &seat->player);
			goes_on = needs_another_act();
		}
		meet();
	} while (goes_on);
	return NULL;
}

static uint64_t setting(const char *name, uint64_t otherwise)
{
	const char *const text = getenv(name);
	uint64_t value;
	char *end;

	if (!text || !*text)
		return otherwise;
	errno = 0;
	value = strtoull(text, &end, 0);
	if (errno || *end || *text == '-')
		ksft_exit_fail_msg("%s is \"%s\"; set it to a whole number\n",
				   name, text);
	return value;
}

static void survey_machine(void)
{
	FILE *const file = fopen("/sys/kernel/pmusamp/formats/pebs", "re");
	char line[512];

	client_need(file && fgets(line, sizeof(line), file) && !fclose(file));
	machine.batches = strstr(line, "batch=yes");
	machine.nr_cpus = get_nprocs();
	if (!client_perf_has("r81d0:upp") || strstr(line, "record=fmt1") ||
	    machine.nr_cpus < 2 || machine.nr_cpus > MAX_RINGS)
		ksft_exit_skip(
			"the model is of 2 to %d CPUs with PEBS, from Haswell on\n",
			MAX_RINGS);
	machine.probe = client_probe(actor_probed, 1);
}

static void set_stage(uint64_t seed)
{
	struct actor *const actors =
		actors_start((NR_PLAYERS + 1) * SCENE_ACTORS);

	shared.device = open(PMUSAMP_DEVICE, O_RDWR | O_CLOEXEC);
	client_need(shared.device >= 0);
	shared.foreign_proof = scene_open_proof(PROOF_SOUND, 0, -1);
	shared.actors = actors;
	for (int i = 0; i < NR_PLAYERS; i++) {
		seats[i].player.dice = dice_from(seed * NR_PLAYERS + i);
		desk_open(&seats[i].player.desk);
		seats[i].own_scene = shared;
		seats[i].own_scene.actors = actors + (i + 1) * SCENE_ACTORS;
	}
	signal(SIGIO, SIG_IGN);
	client_need(!pthread_barrier_init(&barrier, NULL, NR_PLAYERS));
}

int main(void)
{
	const uint64_t seed = setting("SOAK_SEED", 1);
	const time_t seconds = setting("SOAK_SECONDS", 0);
	struct pmusamp_list left;

	ksft_print_header();
	survey_machine();
	ksft_set_plan(4);
	ksft_print_msg("SOAK_SEED=%" PRIu64 "\n", seed);
	set_stage(seed);
	deadline = seconds ? time(NULL) + seconds : 0;

	for (int i = 0; i < NR_PLAYERS; i++)
		client_need(!pthread_create(&seats[i].thread, NULL, play,
					    &seats[i]));
	for (int i = 0; i < NR_PLAYERS; i++)
		client_need(!pthread_join(seats[i].thread, NULL));

	/* A wrong answer or tally has ended the run before this. */
	outcomes_print();
	ksft_print_msg("calls: %" PRIu64 "\n", outcomes_nr_calls());
	ksft_test_result(outcomes_nr_calls(), "every answer is the model's\n");
	ksft_test_result(outcomes_nr_seen(SEEN_AUDIT),
			 "every sample is accounted for\n");
	ksft_test_result(outcomes_are_complete(), "every outcome occurred\n");
	ksft_test_result(!pmusamp_next_context(0, getpid(), &left),
			 "no context is left\n");
	ksft_finished();
}

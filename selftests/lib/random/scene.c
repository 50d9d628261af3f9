// SPDX-License-Identifier: MIT
#include <limits.h>
#include <time.h>
#include <unistd.h>

#include "client.h"
#include "draw.h"
#include "outcomes.h"
#include "refusal.h"
#include "scene.h"

#define PATIENCE_SECONDS 120
#define NAP_MS 10

int scene_open_proof(enum proof proof, pid_t tid, int cpu)
{
	struct perf_event_attr attr = client_proof_attr();
	int fd;

	if (proof == PROOF_NO_DUMMY)
		attr.config = PERF_COUNT_SW_PAGE_FAULTS;
	attr.exclude_kernel = proof == PROOF_WITHOUT_KERNEL;
	attr.inherit = proof == PROOF_INHERITED;
	if (proof != PROOF_WITHOUT_REGISTERS) {
		attr.sample_type = PERF_SAMPLE_REGS_INTR;
		attr.sample_regs_intr = 1;
	}
	fd = client_perf_open(attr, tid, cpu);
	client_need(fd >= 0);
	return fd;
}

static int open_proof(const struct scene *scene, const struct call *call)
{
	if (call->proof == PROOF_CLOSED)
		return call->target % 2 ? -1 : INT_MAX;
	if (call->proof == PROOF_NO_EVENT)
		return dup(scene->reader.fd);
	if (call->proof == PROOF_OF_OTHER_THREAD)
		return dup(scene->foreign_proof);
	if (call->target >= TARGET_CPU_0)
		return scene_open_proof(call->proof, -1,
					(int)(call->target - TARGET_CPU_0));
	return scene_open_proof(call->proof,
				call->target == TARGET_OWN_THREAD ?
					scene->own_thread :
					scene->actors[call->target].pid,
				-1);
}

static void check_patience(time_t start, const char *awaited)
{
	if (time(NULL) - start > PATIENCE_SECONDS)
		outcomes_fail("%s did not come in %d seconds", awaited,
			      PATIENCE_SECONDS);
}

/* Lossless mode may be holding it until the rings are read. */
static void await_actor(struct scene *scene, struct actor *actor)
{
	const bool may_be_held = scene->reader.spares_head;
	const time_t start = time(NULL);

	while (actor_is_busy(actor, NAP_MS)) {
		if (may_be_held && scene->reader.fd >= 0)
			reader_drain(&scene->reader);
		check_patience(start, "the end of an actor's work");
	}
}

/* Returns whether it was certainly the last target. */
static bool note_death(struct scene *scene, enum target target)
{
	bool ever = false, last = true;

	for (unsigned int i = 0; i < scene->beliefs.nr; i++) {
		struct belief *const belief = &scene->beliefs.each[i];
		const bool was_target = belief->targets & BIT(target);

		ever |= was_target;
		last &= belief->targets == BIT(target);
		belief->nr_ended += was_target;
		belief->targets &= ~BIT(target);
	}
	scene->nr_deaths += ever;
	return last;
}

static void end_actor(struct scene *scene, struct player *player,
		      enum target target)
{
	struct actor *const actor = &scene->actors[target];
	const unsigned int nr_ends = scene->reader.nr_ends;

	await_actor(scene, actor);
	actor_order(actor, DICE_PICK(&player->dice, ORDER_EXIT, ORDER_EXIT,
				     ORDER_EXEC));
	await_actor(scene, actor);
	actor_replace(actor);
	if (!note_death(scene, target))
		return;
	for (const time_t start = time(NULL);
	     scene->reader.nr_ends == nr_ends;) {
		reader_listen(&scene->reader, NAP_MS);
		check_patience(start, "the end message");
	}
}

void scene_call(struct scene *scene, struct player *player, struct call *call)
{
	const bool on_device = call_types[call->kind].on_device !=
			       call->misdirected;

	if (call->kind == CALL_LOAD)
		call->body.load.proof_fd = open_proof(scene, call);
	if (call->proof == PROOF_OF_THE_DEAD)
		end_actor(scene, player, call->target);

	call_make(call, &player->desk,
		  on_device ? scene->device : scene->reader.fd);

	if (call->kind == CALL_LOAD)
		close(call->body.load.proof_fd);
	if (call->kind == CALL_CREATE && !call->error)
		client_need(!close(call->body.create.out_fd));
}

void scene_open(struct scene *scene, struct player *player)
{
	struct belief *const belief = scene->beliefs.each;
	struct pmusamp_status status = {};
	struct call call;

	scene->own_thread = gettid();
	scene->unsure = 0;
	scene->nr_deaths = 0;
	scene->nr_stops = 0;
	scene->beliefs.nr = 1;
	*belief = (struct belief){};
	do {
		draw_call(&player->dice, belief, CALL_CREATE, true, &call);
		call.misdirected = false;
		call_make(&call, &player->desk, scene->device);
		judge(&scene->beliefs, &call, 1);
	} while (call.error);

	reader_open(&scene->reader, &player->dice, &call.body.create);
	client_need(!raw_call(scene->reader.fd, PMUSAMP_STATUS, &status,
			      sizeof(status)));
	belief_begin(belief, &call, status.out_id);
}

/* In whatever state it is, and whatever its targets are doing. */
void scene_close(struct scene *scene, struct player *player)
{
	scene_audit(scene);
	if (scene->reader.nr_ends > scene->nr_deaths)
		outcomes_fail("an end message came while a target lived");
	reader_close(&scene->reader, &player->dice);
	scene->reader.fd = -1;
	for (int i = 0; i < SCENE_ACTORS; i++)
		await_actor(scene, &scene->actors[i]);
}

/* Their tallies start again, so their samples must too. */
static void forget_samples(struct scene *scene, uint64_t rewritten,
			   bool reloaded)
{
	if (reloaded) {
		scene->unsure |= rewritten;
		return;
	}
	scene_collect(scene);
	scene->unsure &= ~rewritten;
	for_each_bit(i, rewritten)
		scene->reader.samples[i] = 0;
}

void scene_judge(struct scene *scene, const struct call *calls, unsigned int nr)
{
	uint64_t done = 0, rewritten = 0;

	judge(&scene->beliefs, calls, nr);
	for (const struct call *call = calls; call < calls + nr; call++) {
		if (call->error)
			continue;
		done |= BIT(call->kind);
		scene->nr_stops += call->kind == CALL_STOP ||
				   call->kind == CALL_UNLOAD;
		for (unsigned int i = 0; call->kind == CALL_WRITE_COUNTERS &&
					 i < call_nr_entries(call);
		     i++)
			rewritten |= BIT(call->enclosed.counters[i].index);
	}
	if (rewritten)
		forget_samples(scene, rewritten, done & BIT(CALL_LOAD));
	if (done & (BIT(CALL_STOP) | BIT(CALL_UNLOAD)))
		scene_audit(scene);
}

static void stir_actor(struct scene *scene, struct player *player,
		       enum target target)
{
	struct actor *const actor = &scene->actors[target];
	struct dice *const dice = &player->dice;

	if (dice_one_in(dice, 20)) {
		end_actor(scene, player, target);
		return;
	}
	await_actor(scene, actor);
	actor_order(actor, dice_one_in(dice, 8) ?
				   DICE_PICK(dice, ORDER_WORK_WITH_THREAD,
					     ORDER_WORK_WITH_CHILD) :
				   ORDER_WORK);
	if (dice_one_in(dice, 3))
		await_actor(scene, actor);
}

void scene_stir(struct scene *scene, struct player *player)
{
	for_each_bit(target, scene->beliefs.each->targets) {
		if (target < SCENE_ACTORS)
			stir_actor(scene, player, target);
		else
			actor_work();
	}
}

void scene_step(struct scene *scene, struct player *player)
{
	const struct belief *const belief = scene->beliefs.each;
	struct dice *const dice = &player->dice;
	struct call call;

	if (dice_one_in(dice,
			belief->state == PMUSAMP_STATE_STOPPED ? 12 : 8)) {
		scene_stir(scene, player);
	} else if (dice_one_in(dice, 8)) {
		reader_fidget(&scene->reader, dice, true);
	} else {
		draw_call(dice, belief, draw_kind(dice, belief), true, &call);
		scene_call(scene, player, &call);
		scene_judge(scene, &call, 1);
	}
}

/* SPDX-License-Identifier: MIT */
/* One context from its creation to its close, with its model, reader and actors. */
#ifndef SELFTESTS_RANDOM_SCENE_H
#define SELFTESTS_RANDOM_SCENE_H

#include "actor.h"
#include "judge.h"
#include "reader.h"

#define SCENE_ACTORS 2

/* A thread's own tools. */
struct player {
	struct dice dice;
	struct desk desk;
};

/**
 * struct scene - the first three members are the caller's to set, and outlast a context
 * @device: /dev/pmusamp
 * @foreign_proof: one that no player has opened
 * @actors: SCENE_ACTORS that no other scene has
 * @own_thread: the one that opened the scene
 * @beliefs: the model
 * @reader: has the context's descriptor
 * @unsure: counters that were rewritten while their old samples may have been read
 * @nr_deaths: of actors that may have been targets
 * @nr_stops: by STOP or UNLOAD
 */
struct scene {
	int device;
	int foreign_proof;
	struct actor *actors;

	pid_t own_thread;
	struct beliefs beliefs;
	struct reader reader;
	uint64_t unsure;
	unsigned int nr_deaths;
	unsigned int nr_stops;
};

/* scene.c */

/* A proof that is flawed as @proof says, if that is a flaw of the event. */
int scene_open_proof(enum proof proof, pid_t tid, int cpu);

/* Any thread may make calls at any time, if they are judged together afterwards. */
void scene_call(struct scene *scene, struct player *player, struct call *call);

/* The rest are for the thread that opens the scene, while no other plays in it. */

void scene_open(struct scene *scene, struct player *player);
void scene_close(struct scene *scene, struct player *player);

void scene_judge(struct scene *scene, const struct call *calls,
		 unsigned int nr);

/* One call, fidget, or piece of work for the targets. */
void scene_step(struct scene *scene, struct player *player);

/* Has the targets work, and perhaps waits for that. */
void scene_stir(struct scene *scene, struct player *player);

/* audit.c */

/* If no sample can come, checks that each is accounted for. */
void scene_audit(struct scene *scene);

/* Reads all that has been delivered. No sample may be coming. */
struct pmusamp_status scene_collect(struct scene *scene);

#endif /* SELFTESTS_RANDOM_SCENE_H */

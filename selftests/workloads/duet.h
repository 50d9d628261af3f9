/* SPDX-License-Identifier: MIT */
/* What is known of the workload "duet". */
#ifndef SELFTESTS_WORKLOADS_DUET_H
#define SELFTESTS_WORKLOADS_DUET_H

#define DUET_TURN 1000 /* instructions */

/* The percentage of them in left(), or in rare(). */
#define DUET_LEFT_SHARE 50
#define DUET_RARE_SHARE 30

/* Where left() and right() start in their page, and the room that each has. */
#define DUET_LEFT 0x100
#define DUET_RIGHT 0x200
#define DUET_ROOM 0x100

#endif /* SELFTESTS_WORKLOADS_DUET_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* A context's messages. */
#ifndef PMUSAMP_CONTEXT_QUEUE_H
#define PMUSAMP_CONTEXT_QUEUE_H

#include <linux/fs.h>
#include <linux/irq_work.h>
#include <linux/mutex.h>
#include <linux/poll.h>
#include <linux/wait.h>

#include <pmusamp.h>

/**
 * struct queue - many writers in any context, and readers that take turns
 * @slots: for overflow messages
 * @used: slots that have been claimed and not yet read
 * @head: slots claimed so far
 * @tail: slots read so far
 * @missed: see struct pmusamp_message
 * @flagged: a bit for each waiting message of a type that needs no slot
 * @request: the ticket of a request that waits to be read, or 0
 * @nr_requests: so far
 * @wakeup: wakes readers from outside NMI context and the scheduler's locks
 * @waiters: in read() and poll()
 * @fasync: for SIGIO
 * @read_lock: guards @tail
 */
struct queue {
	struct queue_slot *slots;
	atomic_t used;
	atomic_t head;
	unsigned int tail;
	atomic_t missed;
	unsigned long flagged;
	atomic_t request;
	u32 nr_requests;
	struct irq_work wakeup;
	wait_queue_head_t waiters;
	struct fasync_struct *fasync;
	struct mutex read_lock;
};

/* Any context. */

/* Queues an overflow message. Returns false, and counts it, if there is no room. */
bool pmusamp_queue_post(struct queue *queue,
			const struct pmusamp_message *message);

/* Has a DATA or END message wait, unless one does; or takes it back. */
void pmusamp_queue_flag(struct queue *queue, enum pmusamp_message_type type);
void pmusamp_queue_unflag(struct queue *queue, enum pmusamp_message_type type);

/* Process context. */

/* Whatever it returns, pmusamp_queue_exit() must follow. */
int pmusamp_queue_init(struct queue *queue);
void pmusamp_queue_exit(struct queue *queue);

/*
 * Has a REQUEST message wait, and returns its ticket; or takes it back, and returns
 * whether it was still unread. Callers take turns.
 */
u32 pmusamp_queue_request(struct queue *queue, enum pmusamp_request request);
bool pmusamp_queue_withdraw(struct queue *queue);

ssize_t pmusamp_queue_read(struct queue *queue, char __user *to, size_t bytes,
			   bool may_wait);
__poll_t pmusamp_queue_poll(struct queue *queue, struct file *file,
			    poll_table *table);

#endif /* PMUSAMP_CONTEXT_QUEUE_H */

// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "context/queue.h"

#define NR_SLOTS 256

/* A ticket holds its request, so that one word is the whole message. */
#define REQUEST_BITS 8

struct queue_slot {
	struct pmusamp_message message;
	bool ready;
};

/* Hard interrupt context. */
static void wake_readers(struct irq_work *work)
{
	struct queue *queue = container_of(work, struct queue, wakeup);

	wake_up_interruptible_poll(&queue->waiters, EPOLLIN | EPOLLRDNORM);
	kill_fasync(&queue->fasync, SIGIO, POLL_IN);
}

int pmusamp_queue_init(struct queue *queue)
{
	init_irq_work(&queue->wakeup, wake_readers);
	init_waitqueue_head(&queue->waiters);
	mutex_init(&queue->read_lock);
	queue->slots =
		kvcalloc(NR_SLOTS, sizeof(*queue->slots), GFP_KERNEL_ACCOUNT);
	return queue->slots ? 0 : -ENOMEM;
}

void pmusamp_queue_exit(struct queue *queue)
{
	irq_work_sync(&queue->wakeup);
	kvfree(queue->slots);
	mutex_destroy(&queue->read_lock);
}

bool pmusamp_queue_post(struct queue *queue,
			const struct pmusamp_message *message)
{
	/* A masked context would wait for ever if nobody were told. */
	const int limit = message->flags & PMUSAMP_MESSAGE_MASKED ?
				  NR_SLOTS :
				  NR_SLOTS - 1;
	int used = atomic_read(&queue->used);
	struct queue_slot *slot;

	do {
		if (used >= limit) {
			atomic_inc(&queue->missed);
			return false;
		}
	} while (!atomic_try_cmpxchg(&queue->used, &used, used + 1));

	/* Slots are freed in order, so with room for one, the next is free. */
	slot = &queue->slots[(u32)atomic_fetch_inc(&queue->head) % NR_SLOTS];
	slot->message = *message;
	/* Pairs with the acquire in ready_slot(). */
	smp_store_release(&slot->ready, true);
	irq_work_queue(&queue->wakeup);
	return true;
}

void pmusamp_queue_flag(struct queue *queue, enum pmusamp_message_type type)
{
	if (!test_and_set_bit(type, &queue->flagged))
		irq_work_queue(&queue->wakeup);
}

void pmusamp_queue_unflag(struct queue *queue, enum pmusamp_message_type type)
{
	clear_bit(type, &queue->flagged);
}

u32 pmusamp_queue_request(struct queue *queue, enum pmusamp_request request)
{
	const u32 ticket = ++queue->nr_requests << REQUEST_BITS | request;

	atomic_set(&queue->request, ticket);
	irq_work_queue(&queue->wakeup);
	return ticket;
}

bool pmusamp_queue_withdraw(struct queue *queue)
{
	return atomic_xchg(&queue->request, 0);
}

static struct queue_slot *ready_slot(struct queue *queue)
{
	struct queue_slot *slot =
		&queue->slots[READ_ONCE(queue->tail) % NR_SLOTS];

	/* Pairs with the release in pmusamp_queue_post(). */
	return smp_load_acquire(&slot->ready) ? slot : NULL;
}

static bool has_message(struct queue *queue)
{
	return READ_ONCE(queue->flagged) || atomic_read(&queue->request) ||
	       ready_slot(queue);
}

static void put_back(struct queue *queue, const struct pmusamp_message *message)
{
	if (message->type == PMUSAMP_MESSAGE_REQUEST) {
		atomic_cmpxchg(&queue->request, 0, message->ticket);
		irq_work_queue(&queue->wakeup);
	} else if (message->type != PMUSAMP_MESSAGE_OVERFLOW) {
		pmusamp_queue_flag(queue, message->type);
	}
}

/* Returns the bytes copied: 0 if there is no message. A fault loses none. */
static ssize_t read_one(struct queue *queue, char __user *to)
{
	/* Looked at first: whatever precedes the end is then visible. */
	const bool ended =
		test_bit_acquire(PMUSAMP_MESSAGE_END, &queue->flagged);
	struct queue_slot *slot = ready_slot(queue);
	struct pmusamp_message message = {};

	lockdep_assert_held(&queue->read_lock);
	message.ticket = atomic_xchg(&queue->request, 0);
	message.request = message.ticket % BIT(REQUEST_BITS);
	if (message.ticket)
		message.type = PMUSAMP_MESSAGE_REQUEST;
	else if (test_and_clear_bit(PMUSAMP_MESSAGE_DATA, &queue->flagged))
		message.type = PMUSAMP_MESSAGE_DATA;
	else if (slot)
		message = slot->message;
	else if (ended &&
		 test_and_clear_bit(PMUSAMP_MESSAGE_END, &queue->flagged))
		message.type = PMUSAMP_MESSAGE_END;
	else
		return 0;

	message.missed = atomic_read(&queue->missed);
	if (copy_to_user(to, &message, sizeof(message))) {
		put_back(queue, &message);
		return -EFAULT;
	}

	atomic_sub(message.missed, &queue->missed);
	if (message.type == PMUSAMP_MESSAGE_OVERFLOW) {
		WRITE_ONCE(slot->ready, false);
		WRITE_ONCE(queue->tail, queue->tail + 1);
		atomic_dec_return_release(&queue->used);
	}
	return sizeof(message);
}

static ssize_t read_waiting(struct queue *queue, char __user *to, size_t bytes)
{
	ssize_t done = 0, one;

	if (mutex_lock_interruptible(&queue->read_lock))
		return -ERESTARTSYS;
	do {
		one = read_one(queue, to + done);
		done += max_t(ssize_t, one, 0);
		cond_resched();
	} while (one > 0 && bytes - done >= one);
	mutex_unlock(&queue->read_lock);
	return done ?: one;
}

ssize_t pmusamp_queue_read(struct queue *queue, char __user *to, size_t bytes,
			   bool may_wait)
{
	if (bytes < sizeof(struct pmusamp_message)) {
		pr_debug(
			"refused: a read of %zu bytes, and a message has %zu\n",
			bytes, sizeof(struct pmusamp_message));
		return -EINVAL;
	}

	for (;;) {
		const ssize_t done = read_waiting(queue, to, bytes);

		if (done)
			return done;
		if (!may_wait)
			return -EAGAIN;
		if (wait_event_interruptible(queue->waiters,
					     has_message(queue)))
			return -ERESTARTSYS;
	}
}

__poll_t pmusamp_queue_poll(struct queue *queue, struct file *file,
			    poll_table *table)
{
	poll_wait(file, &queue->waiters, table);
	return has_message(queue) ? EPOLLIN | EPOLLRDNORM : 0;
}

// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "belief.h"
#include "client.h"
#include "outcomes.h"
#include "reader.h"
#include "refusal.h"

static size_t mapped_bytes(const struct reader *reader)
{
	return getpagesize() + 2 * reader->ring_bytes;
}

static void *map(const struct reader *reader, size_t bytes, int flags,
		 off_t cpu)
{
	return mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, reader->fd,
		    cpu * getpagesize());
}

static unsigned int nr_rings(const struct reader *reader)
{
	return reader->ring_bytes ? machine.nr_cpus : 0;
}

void reader_open(struct reader *reader, struct dice *dice,
		 const struct pmusamp_create *create)
{
	*reader = (struct reader){
		.fd = create->out_fd,
		.ring_bytes = create->out_ring_bytes,
		.scribbles = dice_one_in(dice, 5) && create->out_ring_bytes,
		.spares_head = create->call.flags & PMUSAMP_CREATE_LOSSLESS,
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	client_need(fcntl(reader->fd, F_GETFD) == FD_CLOEXEC);
	client_need(!fcntl(reader->fd, F_SETOWN, getpid()));
	client_need(!fcntl(reader->fd, F_SETFL,
			   O_NONBLOCK | (int)dice_maybe(dice, 4, O_ASYNC)));
	for (unsigned int cpu = 0; cpu < nr_rings(reader); cpu++) {
		reader->rings[cpu] =
			map(reader, mapped_bytes(reader), MAP_SHARED, cpu);
		client_need(reader->rings[cpu] != MAP_FAILED);
	}
}

void reader_close(struct reader *reader, struct dice *dice)
{
	const bool mappings_last = dice_one_in(dice, 2);

	if (mappings_last) {
		client_need(!close(reader->fd));
		reader_drain(reader);
	}
	for (unsigned int cpu = 0; cpu < nr_rings(reader); cpu++)
		client_need(!munmap(reader->rings[cpu], mapped_bytes(reader)));
	if (!mappings_last)
		client_need(!close(reader->fd));
}

static void count_record(struct reader *reader,
			 const struct pmusamp_record *record, unsigned int cpu)
{
	const struct pmusamp_sample_record *const sample = (const void *)record;
	const struct pmusamp_total_record *const total = (const void *)record;

	if (record->type == PMUSAMP_RECORD_TOTAL) {
		client_need(record->size >= sizeof(*total) &&
			    total->counter < PMUSAMP_MAX_COUNTERS);
		reader->samples[total->counter] += total->samples;
		return;
	}
	client_need(record->type == PMUSAMP_RECORD_SAMPLE &&
		    record->size >= sizeof(*sample));
	client_need(sample->counter < PMUSAMP_MAX_COUNTERS &&
		    sample->cpu == cpu && sample->period);
	reader->samples[sample->counter]++;
}

static void drain_ring(struct reader *reader, unsigned int cpu)
{
	struct pmusamp_ring_control *const control = reader->rings[cpu];
	const char *const data = (const char *)control + getpagesize();
	const uint32_t head = __atomic_load_n(&control->head, __ATOMIC_ACQUIRE);
	uint32_t tail = reader->scribbles ? head : control->tail;

	client_need(head - tail <= reader->ring_bytes);
	while (tail != head) {
		const struct pmusamp_record *const record =
			(const void *)(data + tail % reader->ring_bytes);

		client_need(record->size <= head - tail && !(record->size % 8));
		count_record(reader, record, cpu);
		tail += record->size;
	}
	__atomic_store_n(&control->tail, tail, __ATOMIC_RELEASE);
}

void reader_drain(struct reader *reader)
{
	pthread_mutex_lock(&reader->lock);
	for (unsigned int cpu = 0; cpu < nr_rings(reader); cpu++)
		drain_ring(reader, cpu);
	pthread_mutex_unlock(&reader->lock);
}

static void answer_request(const struct reader *reader, uint32_t ticket)
{
	struct pmusamp_answer answer = { .ticket = ticket,
					 .text = ANSWER_TEXT };

	client_need(
		!raw_call(reader->fd, PMUSAMP_ANSWER, &answer, sizeof(answer)));
}

static void take_message(struct reader *reader,
			 const struct pmusamp_message *message)
{
	switch (message->type) {
	case PMUSAMP_MESSAGE_OVERFLOW:
		client_need(message->counter < PMUSAMP_MAX_COUNTERS &&
			    message->cookie == message->counter);
		if (!reader->ring_bytes)
			reader->samples[message->counter]++;
		outcomes_note(SEEN_OVERFLOW_MESSAGE, 1);
		break;
	case PMUSAMP_MESSAGE_END:
		reader->nr_ends++;
		outcomes_note(SEEN_END_MESSAGE, 1);
		break;
	case PMUSAMP_MESSAGE_REQUEST:
		answer_request(reader, message->ticket);
		break;
	default:
		client_need(message->type == PMUSAMP_MESSAGE_DATA &&
			    reader->ring_bytes);
	}
}

/* Returns how many there were. */
static size_t read_messages(struct reader *reader)
{
	struct pmusamp_message messages[16];
	const ssize_t bytes = read(reader->fd, messages, sizeof(messages) - 1);

	if (bytes < 0 && errno == EAGAIN)
		return 0;
	client_need(bytes > 0 && !(bytes % sizeof(*messages)));
	for (size_t i = 0; i < bytes / sizeof(*messages); i++)
		take_message(reader, &messages[i]);
	return bytes / sizeof(*messages);
}

static bool has_message(const struct reader *reader, int timeout_ms)
{
	struct pollfd watched = { .fd = reader->fd, .events = POLLIN };

	client_need(poll(&watched, 1, timeout_ms) >= 0 &&
		    !(watched.revents & ~POLLIN));
	return watched.revents;
}

void reader_listen(struct reader *reader, int timeout_ms)
{
	for (bool more = has_message(reader, timeout_ms); more;)
		more = read_messages(reader);
}

/* A message that such a read lost would be missed at the audit. */
static void misread(const struct reader *reader, struct dice *dice)
{
	static const struct pmusamp_message constant = { .type = 1 };
	struct pmusamp_message message;

	if (dice_one_in(dice, 2))
		client_need(read(reader->fd, &message, sizeof(message) - 1) <
				    0 &&
			    errno == EINVAL);
	else
		client_need(read(reader->fd, (void *)&constant,
				 sizeof(constant)) < 0 &&
			    (errno == EFAULT || errno == EAGAIN));
	outcomes_note(SEEN_REFUSED_READ, 1);
}

static void mismap(const struct reader *reader, struct dice *dice)
{
	const size_t bytes = mapped_bytes(reader), page = getpagesize();
	int error = reader->ring_bytes ? EINVAL : ENODEV;
	void *mapping;

	if (dice_one_in(dice, 3)) {
		mapping = map(reader, bytes, MAP_PRIVATE, 0);
	} else if (dice_one_in(dice, 2)) {
		mapping = map(reader,
			      DICE_PICK(dice, page, bytes + page, 2 * bytes),
			      MAP_SHARED, 0);
	} else {
		mapping = map(reader, bytes, MAP_SHARED,
			      DICE_PICK(dice, machine.nr_cpus, INT32_MAX));
		error = ENODEV;
	}
	client_need(mapping == MAP_FAILED && errno == error);
	outcomes_note(SEEN_REFUSED_MAPPING, 1);
}

/* Moves to a new mapping, and takes the old one apart. */
static void remap(struct reader *reader, struct dice *dice)
{
	const unsigned int cpu = dice_below(dice, nr_rings(reader));
	const size_t bytes = mapped_bytes(reader), page = getpagesize();
	void *const fresh = map(reader, bytes, MAP_SHARED, cpu);
	char *old;

	client_need(fresh != MAP_FAILED);
	pthread_mutex_lock(&reader->lock);
	old = (char *)reader->rings[cpu];
	reader->rings[cpu] = fresh;
	pthread_mutex_unlock(&reader->lock);

	if (dice_one_in(dice, 4))
		client_need(!madvise(old, bytes, MADV_DONTNEED));
	client_need(!munmap(old, page) && !munmap(old + page, bytes - page));
	outcomes_note(SEEN_MAPPING, 1);
}

static void scribble(struct reader *reader, struct dice *dice)
{
	const uint32_t size = reader->ring_bytes;
	struct pmusamp_ring_control *control;
	uint32_t head;

	pthread_mutex_lock(&reader->lock);
	control = reader->rings[dice_below(dice, nr_rings(reader))];
	head = control->head;
	for (int i = 0; i < 64; i++) {
		const uint32_t word =
			1 +
			dice_below(dice,
				   mapped_bytes(reader) / sizeof(uint32_t) - 1);

		((uint32_t *)control)[word] = dice_word(dice);
	}
	control->tail = DICE_PICK(dice, head + 1, head + 8, head - 3,
				  head - size, head - size + 1, head - size - 8,
				  head + BIT(31), dice_word(dice));
	if (!reader->spares_head && dice_one_in(dice, 2))
		control->head = dice_word(dice);
	pthread_mutex_unlock(&reader->lock);
	outcomes_note(SEEN_SCRIBBLE, 1);
}

/* Other threads may be using the original. */
static void copy_descriptor(struct reader *reader, bool alone)
{
	const int copy = dup(reader->fd);

	client_need(copy >= 0 && !close(alone ? reader->fd : copy));
	if (alone)
		reader->fd = copy;
	outcomes_note(SEEN_DUP, 1);
}

void reader_fidget(struct reader *reader, struct dice *dice, bool alone)
{
	if (reader->scribbles && dice_one_in(dice, 2)) {
		scribble(reader, dice);
		return;
	}
	switch (dice_below(dice, 8)) {
	case 0:
		misread(reader, dice);
		break;
	case 1:
		mismap(reader, dice);
		break;
	case 2:
		if (reader->ring_bytes)
			remap(reader, dice);
		break;
	case 3:
		copy_descriptor(reader, alone);
		break;
	case 4:
		reader_drain(reader);
		break;
	default:
		if (!alone)
			reader_listen(reader, 2);
		else if (has_message(reader, 0))
			client_need(read_messages(reader));
	}
}

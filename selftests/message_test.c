// SPDX-License-Identifier: MIT
/*
 * Messages, by read(), poll() and SIGIO. One that should come is awaited with no
 * limit but the harness's.
 */
#include <fcntl.h>
#include <poll.h>
#include <sys/time.h>

#include <kselftest_harness.h>

#include "client.h"
#include "subject.h"

#define FAULTS 10U
#define COOKIE 0x1122334455667788ULL

/* A waiting child, each of whose page faults notifies. */
FIXTURE(notify)
{
	struct pmusamp_context *context;
	struct subject subject;
	int fd;
};

FIXTURE_SETUP(notify)
{
	struct pmusamp_counter counter = client_counter("page-faults", 1);

	counter.index = 5;
	counter.flags |= PMUSAMP_COUNTER_NOTIFY;
	counter.cookie = COOKIE;
	client_pin(1);
	self->subject = subject_start(0);
	/* After these, it takes no fault but those that it is told to. */
	subject_call(&self->subject, subject_fault, 1);
	subject_call(&self->subject, subject_fault, 1);
	client_pin(0);

	self->context = client_open(NULL, 0, counter);
	self->fd = pmusamp_fd(self->context);
	ASSERT_EQ(0, pmusamp_load_thread(self->context, self->subject.pid, 0));
	ASSERT_EQ(0, pmusamp_start(self->context));
}

FIXTURE_TEARDOWN(notify)
{
	pmusamp_close(self->context);
}

static int poll_in(int fd, int timeout_ms)
{
	struct pollfd queue = { .fd = fd, .events = POLLIN };

	client_need(poll(&queue, 1, timeout_ms) >= 0);
	return queue.revents;
}

TEST_F(notify, a_message_describes_its_sample)
{
	struct pmusamp_message message;
	uint64_t time = 0;

	subject_call(&self->subject, subject_fault, FAULTS);
	for (unsigned int i = 0; i < FAULTS; i++) {
		ASSERT_EQ(1, pmusamp_read_message(self->context, &message, -1));
		EXPECT_EQ(PMUSAMP_MESSAGE_OVERFLOW, (int)message.type);
		EXPECT_EQ(0U, message.flags | message.missed | message.request |
				      message.ticket);
		EXPECT_EQ(5, message.counter);
		EXPECT_EQ(1, message.cpu);
		EXPECT_EQ(self->subject.pid, (pid_t)message.pid);
		EXPECT_EQ(self->subject.pid, (pid_t)message.tid);
		EXPECT_TRUE(subject_faulted_at(message.ip));
		EXPECT_EQ(1U, message.period);
		EXPECT_EQ(COOKIE, message.cookie);
		EXPECT_LT(time, message.time);
		time = message.time;
	}
	EXPECT_EQ(0, pmusamp_read_message(self->context, &message, 0));
	EXPECT_EQ(0, pmusamp_read_message(self->context, &message, 10));
}

TEST_F(notify, read_returns_whole_messages)
{
	struct pmusamp_message messages[FAULTS];
	const ssize_t one = sizeof(messages[0]);

	EXPECT_EQ(-1, read(self->fd, messages, one));
	EXPECT_EQ(EAGAIN, errno);

	subject_call(&self->subject, subject_fault, FAULTS);
	ASSERT_EQ(0, pmusamp_flush(self->context));
	EXPECT_EQ(-1, read(self->fd, messages, one - 1));
	EXPECT_EQ(EINVAL, errno);
	EXPECT_EQ(2 * one, read(self->fd, messages, 3 * one - 1));
	EXPECT_EQ((ssize_t)(FAULTS - 2) * one,
		  read(self->fd, messages, sizeof(messages)));
}

static void fault_later(unsigned int nr)
{
	usleep(20000);
	subject_fault(nr);
}

TEST_F(notify, read_waits)
{
	struct pmusamp_message message;
	const pid_t child = fork();

	ASSERT_LE(0, child);
	if (!child) {
		subject_call(&self->subject, fault_later, 1);
		_exit(0);
	}
	ASSERT_EQ(0, fcntl(self->fd, F_SETFL, 0));
	ASSERT_EQ((ssize_t)sizeof(message),
		  read(self->fd, &message, sizeof(message)));
	EXPECT_EQ(self->subject.pid, (pid_t)message.tid);
	EXPECT_EQ(child, waitpid(child, NULL, 0));
}

static void ignore(int signal)
{
}

TEST_F(notify, a_signal_ends_the_wait)
{
	const struct sigaction action = { .sa_handler = ignore };
	const struct itimerval often = { { 0, 50000 }, { 0, 50000 } };
	struct pmusamp_message message;

	ASSERT_EQ(0, sigaction(SIGALRM, &action, NULL));
	ASSERT_EQ(0, setitimer(ITIMER_REAL, &often, NULL));
	EXPECT_EQ(-EINTR, pmusamp_read_message(self->context, &message, -1));

	ASSERT_EQ(0, fcntl(self->fd, F_SETFL, 0));
	EXPECT_EQ(-1, read(self->fd, &message, sizeof(message)));
	EXPECT_EQ(EINTR, errno);
}

TEST_F(notify, poll_is_ready_while_one_is_queued)
{
	struct pmusamp_message message;

	EXPECT_EQ(0, poll_in(self->fd, 0));
	subject_call(&self->subject, subject_fault, 1);
	EXPECT_EQ(POLLIN, poll_in(self->fd, -1));
	EXPECT_EQ(POLLIN, poll_in(self->fd, 0));
	ASSERT_EQ(1, pmusamp_read_message(self->context, &message, 0));
	EXPECT_EQ(0, poll_in(self->fd, 0));
}

TEST_F(notify, sigio)
{
	struct pmusamp_message message;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGIO);
	ASSERT_EQ(0, sigprocmask(SIG_BLOCK, &signals, NULL));
	ASSERT_EQ(0, fcntl(self->fd, F_SETOWN, getpid()));
	ASSERT_EQ(0, fcntl(self->fd, F_SETFL, O_NONBLOCK | O_ASYNC));

	for (int round = 0; round < 3; round++) {
		subject_call(&self->subject, subject_fault, 1);
		ASSERT_EQ(SIGIO, sigwaitinfo(&signals, NULL));
		EXPECT_EQ(1, pmusamp_read_message(self->context, &message, 0));
	}
}

TEST_F(notify, a_full_queue_counts_what_it_missed_and_still_ends)
{
	uint64_t received = 0, missed = 0;
	struct pmusamp_message message;
	struct pmusamp_tally tally;

	do {
		subject_call(&self->subject, subject_fault, 500);
	} while (!client_status(self->context).out_tally.lost_full);
	subject_finish(&self->subject);

	do {
		ASSERT_EQ(1, pmusamp_read_message(self->context, &message, -1));
		received += message.type == PMUSAMP_MESSAGE_OVERFLOW;
		missed += message.missed;
	} while (message.type != PMUSAMP_MESSAGE_END);

	tally = client_status(self->context).out_tally;
	EXPECT_EQ(tally.delivered, received);
	EXPECT_EQ(tally.lost_full, missed);
	EXPECT_EQ(tally.taken, received + missed);
	EXPECT_EQ(0, pmusamp_read_message(self->context, &message, 0));
}

TEST(one_data_message_waits_once_enough_is_written)
{
	const struct pmusamp_options options = {
		.format = "default",
		.wakeup_bytes = 100 * sizeof(struct pmusamp_sample_record),
	};
	const struct pmusamp_counter counter = client_counter("page-faults", 1);
	struct pmusamp_context *context;
	struct pmusamp_message message;
	struct subject subject;

	client_pin(0);
	subject = subject_start(0);
	ASSERT_EQ(0, pmusamp_create(&context, &options));
	ASSERT_EQ(0, pmusamp_write_counters(context, &counter, 1));
	ASSERT_EQ(0, pmusamp_load_thread(context, subject.pid, 0));
	ASSERT_EQ(0, pmusamp_start(context));

	subject_call(&subject, subject_fault, FAULTS);
	EXPECT_EQ(0, pmusamp_read_message(context, &message, 0));
	for (int round = 0; round < 2; round++) {
		subject_call(&subject, subject_fault, 350);
		ASSERT_EQ(1, pmusamp_read_message(context, &message, -1));
		EXPECT_EQ(PMUSAMP_MESSAGE_DATA, (int)message.type);
		EXPECT_EQ(0, pmusamp_read_message(context, &message, 0));
		EXPECT_LE(350U, subject_drain(context, 0));
	}
	subject_finish(&subject);
}

static void wait_for_end(struct pmusamp_context *context)
{
	struct pmusamp_message message;

	do {
		client_need(pmusamp_read_message(context, &message, -1) == 1);
	} while (message.type != PMUSAMP_MESSAGE_END);
}

/* The wait gives a wrong message the time to show. */
static bool is_quiet(struct pmusamp_context *context)
{
	struct pmusamp_message message;

	return !pmusamp_read_message(context, &message, 300);
}

TEST(the_end_waits_for_every_target)
{
	const struct subject first = subject_start(0), last = subject_start(0);
	struct pmusamp_context *const context =
		client_open("default", 0, client_counter("page-faults", 1));

	ASSERT_EQ(0, pmusamp_load_thread(context, first.pid, 0));
	ASSERT_EQ(0, pmusamp_load_thread(context, last.pid, 0));
	ASSERT_EQ(0, pmusamp_start(context));
	subject_finish(&first);
	while (client_status(context).out_nr_ended != 1)
		usleep(1000);
	EXPECT_TRUE(is_quiet(context));

	subject_call(&last, subject_fault, FAULTS);
	subject_finish(&last);
	wait_for_end(context);
	EXPECT_EQ(FAULTS, subject_drain(context, last.pid));
	EXPECT_EQ(2U, client_status(context).out_nr_ended);
	EXPECT_TRUE(is_quiet(context));
}

/* Exits, and leaves a child to take the orders. */
static void hand_over(unsigned int unused)
{
	if (fork())
		_exit(0);
}

TEST(the_end_waits_for_an_orphan)
{
	const struct subject subject = subject_start(0);
	struct pmusamp_context *const context =
		client_open("default", 0, client_counter("page-faults", 1));

	ASSERT_EQ(0, pmusamp_load_thread(context, subject.pid,
					 PMUSAMP_LOAD_INHERIT));
	ASSERT_EQ(0, pmusamp_start(context));
	subject_call(&subject, hand_over, 0);
	ASSERT_EQ(subject.pid, waitpid(subject.pid, NULL, 0));
	EXPECT_TRUE(is_quiet(context));

	subject_call(&subject, subject_fault, FAULTS);
	close(subject.socket);
	wait_for_end(context);
	EXPECT_EQ(FAULTS, subject_drain(context, 0));
}

TEST(each_load_has_its_own_end)
{
	struct pmusamp_context *const context =
		client_open(NULL, 0, client_counter("page-faults", 0));

	for (int round = 0; round < 2; round++) {
		const struct subject subject = subject_start(0);

		ASSERT_EQ(0, pmusamp_load_thread(context, subject.pid, 0));
		EXPECT_TRUE(is_quiet(context));
		subject_finish(&subject);
		wait_for_end(context);
		ASSERT_EQ(0, pmusamp_unload(context));
	}
}

TEST_HARNESS_MAIN

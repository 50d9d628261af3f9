// SPDX-License-Identifier: MIT
/* Listing other processes' contexts, and requests to them. */
#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>

#include <kselftest_harness.h>

#include "client.h"
#include "refusal.h"
#include "subject.h"

#define PATIENT_MS 300000
#define BRIEF_MS 50

static struct pmusamp_context *open_controlled(void)
{
	const struct pmusamp_options options = {
		.format = "default",
		.flags = PMUSAMP_CREATE_CONTROLLED,
	};
	struct pmusamp_context *context;

	client_need(!pmusamp_create(&context, &options));
	client_add(context, 0, client_counter("page-faults", 1));
	return context;
}

static uint64_t id_of(struct pmusamp_context *context)
{
	return client_status(context).out_id;
}

static int nr_listed(pid_t pid)
{
	struct pmusamp_list list = {};
	int nr = 0, found;

	while ((found = pmusamp_next_context(list.out_id, pid, &list)) > 0)
		nr++;
	return found ?: nr;
}

static int ask(uint64_t id, enum pmusamp_request request, unsigned int ms)
{
	return pmusamp_request(id, request, ms, NULL, 0);
}

/* A child that asks, and exits with 0 if it gets @result and @text. */
static pid_t start_asking(struct pmusamp_context *context,
			  enum pmusamp_request request, int result,
			  const char *text)
{
	const uint64_t id = id_of(context);
	char answer[PMUSAMP_ANSWER_BYTES];
	const pid_t child = fork();

	client_need(child >= 0);
	if (child)
		return child;
	pmusamp_close(context);
	_exit(pmusamp_request(id, request, PATIENT_MS, answer,
			      sizeof(answer)) != result ||
	      !strstr(result < 0 ? pmusamp_error() : answer, text));
}

static bool succeeded(pid_t child)
{
	int status;

	return waitpid(child, &status, 0) == child && !status;
}

static struct pmusamp_message await_request(struct pmusamp_context *context)
{
	struct pmusamp_message message;

	client_need(pmusamp_read_message(context, &message, PATIENT_MS) == 1);
	client_need(message.type == PMUSAMP_MESSAGE_REQUEST);
	return message;
}

TEST(a_listing_describes_the_context)
{
	struct pmusamp_context *first, *second;
	struct pmusamp_list list;

	ASSERT_EQ(0, prctl(PR_SET_NAME, "lister"));
	EXPECT_EQ(0, nr_listed(0));
	first = open_controlled();
	second = client_open(NULL, 0, client_counter("page-faults", 0));
	ASSERT_EQ(0, pmusamp_load_cpu(first, 0));
	ASSERT_EQ(0, pmusamp_start(first));

	ASSERT_EQ(1, pmusamp_next_context(0, 0, &list));
	EXPECT_EQ(id_of(first), list.out_id);
	EXPECT_EQ(getpid(), (pid_t)list.out_pid);
	EXPECT_EQ(PMUSAMP_CREATE_CONTROLLED, list.out_flags);
	EXPECT_EQ((__u32)PMUSAMP_STATE_RUNNING, list.out_state);
	EXPECT_EQ(1U, list.out_nr_targets);
	EXPECT_EQ(1U, list.out_nr_cpus);
	EXPECT_STREQ("lister", list.out_command);
	EXPECT_STREQ("default", list.out_format);

	ASSERT_EQ(1, pmusamp_next_context(list.out_id, 0, &list));
	EXPECT_EQ(id_of(second), list.out_id);
	EXPECT_STREQ("", list.out_format);
	EXPECT_EQ(0, pmusamp_next_context(list.out_id, 0, &list));
	EXPECT_EQ(0, pmusamp_next_context(UINT64_MAX, 0, &list));

	pmusamp_close(first);
	EXPECT_EQ(1, nr_listed(0));
}

TEST(a_pid_finds_its_creator_its_target_and_their_descendants)
{
	const struct subject target = subject_start(0);
	const struct subject bystander = subject_start(0);
	struct pmusamp_context *own = open_controlled();
	struct pmusamp_context *other = open_controlled();
	struct subject descendant;

	client_start_thread(other, target.pid, 0);
	ASSERT_EQ(0, pmusamp_load_thread(own, 0, PMUSAMP_LOAD_INHERIT));
	descendant = subject_start(0);

	EXPECT_EQ(2, nr_listed(getpid()));
	EXPECT_EQ(1, nr_listed(target.pid));
	EXPECT_EQ(1, nr_listed(descendant.pid));
	EXPECT_EQ(0, nr_listed(bystander.pid));
	EXPECT_EQ(0, nr_listed(INT32_MAX));
	ASSERT_EQ(0, pmusamp_unload(other));
	EXPECT_EQ(0, nr_listed(target.pid));

	/* It holds both contexts, which the next test would list. */
	subject_finish(&descendant);
}

static void open_and_keep(unsigned int unused)
{
	open_controlled();
}

TEST(only_the_owner_and_root_see_a_context)
{
	const struct subject own = subject_start(CLIENT_USER);
	const struct subject other = subject_start(CLIENT_OTHER_USER);
	struct pmusamp_list list;

	subject_call(&own, open_and_keep, 0);
	subject_call(&other, open_and_keep, 0);
	EXPECT_EQ(2, nr_listed(0));
	ASSERT_EQ(1, pmusamp_next_context(0, other.pid, &list));
	EXPECT_EQ((__u32)CLIENT_OTHER_USER, list.out_uid);
	EXPECT_EQ(-ETIMEDOUT, ask(list.out_id, PMUSAMP_REQUEST_ON, BRIEF_MS));

	client_become(CLIENT_USER);
	EXPECT_EQ(1, nr_listed(0));
	EXPECT_EQ(1, nr_listed(own.pid));
	EXPECT_EQ(0, nr_listed(other.pid));
	EXPECT_REFUSAL(ask(list.out_id, PMUSAMP_REQUEST_ON, BRIEF_MS),
		       NO_CONTEXT, "this user");
	EXPECT_EQ(0, subject_finish(&other));
	EXPECT_EQ(0, subject_finish(&own));
}

TEST(a_pid_namespace_hides_outer_contexts)
{
	const uint64_t id = id_of(open_controlled());
	pid_t child;

	ASSERT_EQ(0, unshare(CLONE_NEWPID));
	child = fork();
	if (!child) {
		const bool hidden = !nr_listed(0) && ask(id, PMUSAMP_REQUEST_ON,
							 BRIEF_MS) == -ESRCH;

		open_controlled();
		_exit(!hidden || nr_listed(1) != 1);
	}
	EXPECT_TRUE(succeeded(child));
}

TEST(an_answer_reaches_the_asker)
{
	struct pmusamp_context *context = open_controlled();

	for (__u32 request = PMUSAMP_REQUEST_ON;
	     request <= PMUSAMP_REQUEST_ZERO; request++) {
		const unsigned int flags = request % 2 * PMUSAMP_ANSWER_REFUSED;
		const pid_t child =
			start_asking(context, request, !!flags, "caf\xc3\xa9");
		const struct pmusamp_message message = await_request(context);

		EXPECT_EQ(request, message.request);
		EXPECT_EQ(0, pmusamp_answer(context, &message, flags,
					    "caf\xc3\xa9"));
		EXPECT_TRUE(succeeded(child));
	}
}

TEST(an_unread_request_is_withdrawn)
{
	struct pmusamp_context *context = open_controlled();
	struct pmusamp_message message;

	EXPECT_REFUSAL(ask(id_of(context), PMUSAMP_REQUEST_ZERO, BRIEF_MS),
		       NO_ANSWER, "withdrawn");
	EXPECT_EQ(0, pmusamp_read_message(context, &message, 0));
}

TEST(a_late_answer_does_not_reach_the_next_asker)
{
	struct pmusamp_context *context = open_controlled();
	pid_t child = start_asking(context, PMUSAMP_REQUEST_ON, 0, "");
	const struct pmusamp_message late = await_request(context);
	struct pmusamp_message message;

	EXPECT_REFUSAL(ask(id_of(context), PMUSAMP_REQUEST_ON, BRIEF_MS),
		       WRONG_STATE, "another request");
	kill(child, SIGKILL);
	EXPECT_FALSE(succeeded(child));

	child = start_asking(context, PMUSAMP_REQUEST_ON, 0, "second");
	message = await_request(context);
	EXPECT_EQ(0, pmusamp_answer(context, &late, 0, "first"));
	EXPECT_EQ(0, pmusamp_answer(context, &message, 0, "second"));
	EXPECT_TRUE(succeeded(child));
}

TEST(closing_answers_the_asker)
{
	struct pmusamp_context *context = open_controlled();
	const pid_t child =
		start_asking(context, PMUSAMP_REQUEST_DUMP, -ESRCH, "closed");

	await_request(context);
	pmusamp_close(context);
	EXPECT_TRUE(succeeded(child));
}

TEST(refusals)
{
	struct pmusamp_context *deaf =
		client_open(NULL, 0, client_counter("page-faults", 0));
	const uint64_t id = id_of(open_controlled());
	struct pmusamp_answer answer = {};

	EXPECT_REFUSAL(ask(id_of(deaf), PMUSAMP_REQUEST_ON, 0), NOT_CONTROLLED,
		       "no requests");
	EXPECT_REFUSAL(ask(id + (1ULL << 32), PMUSAMP_REQUEST_ON, 0),
		       NO_CONTEXT, "no context");
	EXPECT_REFUSAL(ask(id, 0, 0), BAD_VALUE, "request 0");
	EXPECT_REFUSAL(ask(id, 99, 0), BAD_VALUE, "99");
	EXPECT_REFUSAL(ask(id, PMUSAMP_REQUEST_ON, 3600001), LIMIT, "3600001");
	EXPECT_REFUSAL(nr_listed(-7), BAD_VALUE, "-7");

	memset(answer.text, 'x', sizeof(answer.text));
	EXPECT_REFUSAL(raw_call(pmusamp_fd(deaf), PMUSAMP_ANSWER, &answer,
				sizeof(answer)),
		       BAD_VALUE, "1024");
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: MIT
/*
 * smpl_p4_pebs: runs a command on a Pentium 4, and prints which of its loads
 * missed the first-level cache. The CPU replays such a load, and tags it for PEBS.
 *
 *   cc smpl_p4_pebs.c -lpmusamp-profile -lpmusamp
 */
#include <err.h>
#include <stdio.h>

#include <pmusamp/profile.h>

/* As with env and timeout, so that lower statuses are the command's. */
#define EXIT_TROUBLE 125

int main(int argc, char **argv)
{
	const struct pmusamp_profile_options options = {
		.event = "replay_event:L1_LD_MISS",
		.period = 1000,
		.flags =
			PMUSAMP_PROFILE_STRICT, /* PEBS, or the reason why not */
	};
	const struct pmusamp_options p4 = { .format = "pebs_p4" };
	struct pmusamp_context *context;
	struct pmusamp_profile *profile;
	int status;

	if (argc < 2 || argv[1][0] == '-')
		errx(EXIT_TROUBLE,
		     "name a command to profile, as in \"smpl_p4_pebs ./app\"");

	/* On another CPU, this says more than that the event is unknown. */
	if (pmusamp_create(&context, &p4))
		errx(EXIT_TROUBLE, "%s", pmusamp_error());
	pmusamp_close(context);

	if (pmusamp_profile_create(&profile, &options) ||
	    pmusamp_profile_run(profile, argv + 1) ||
	    pmusamp_profile_print(profile, stdout))
		errx(EXIT_TROUBLE, "%s", pmusamp_error());

	status = pmusamp_profile_exit_status(profile);
	pmusamp_profile_close(profile);
	return status < 0 ? EXIT_TROUBLE : status;
}

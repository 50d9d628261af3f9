// SPDX-License-Identifier: MIT
/* A profile's life, as the public interface sees it. */
#include "profile.h"
#include "report.h"

#define KNOWN_FLAGS (PMUSAMP_PROFILE_STRICT | PMUSAMP_PROFILE_MEMORY)

static int take_options(struct pmusamp_profile_options *options,
			const void *given, size_t size)
{
	for (size_t i = sizeof(*options); i < size; i++)
		if (((const char *)given)[i])
			return pmusamp_refuse(
				PMUSAMP_REASON_UNKNOWN_TAIL, E2BIG,
				"byte %zu of the profile's options is set, and this library knows only %zu; update it",
				i, sizeof(*options));
	memcpy(options, given, MIN(size, sizeof(*options)));

	if (options->flags & ~KNOWN_FLAGS)
		return pmusamp_refuse(
			PMUSAMP_REASON_UNKNOWN_BITS, EOPNOTSUPP,
			"the profile flags %#x are unknown; clear them, or update the library",
			options->flags & ~KNOWN_FLAGS);
	if (options->batching > PMUSAMP_BATCH_OFF)
		return pmusamp_refuse(
			PMUSAMP_REASON_BAD_VALUE, EINVAL,
			"batching cannot be %u; give PMUSAMP_BATCH_AUTO, _ON or _OFF",
			options->batching);
	return 0;
}

int pmusamp_profile_create_sized(struct pmusamp_profile **profile,
				 const struct pmusamp_profile_options *options,
				 size_t options_size)
{
	struct pmusamp_profile_options taken = {};
	struct pmusamp_profile *new;
	int err;

	*profile = NULL;
	err = options ? take_options(&taken, options, options_size) : 0;
	if (err)
		return err;
	new = calloc(1, sizeof(*new));
	if (!new)
		return refuse_memory();

	new->options = taken;
	new->options.event = taken.event ? strdup(taken.event) : NULL;
	err = space_init(&new->space);
	if (!err && taken.event && !new->options.event)
		err = refuse_memory();
	if (err)
		pmusamp_profile_close(new);
	else
		*profile = new;
	return err;
}

void pmusamp_profile_close(struct pmusamp_profile *profile)
{
	if (!profile)
		return;
	space_free(&profile->space);
	if (profile->name)
		command_close(&profile->command);
	free(profile->name);
	free((char *)profile->options.event);
	free(profile);
}

static int sample(struct pmusamp_profile *profile, const char *name)
{
	struct sampler *sampler = &profile->sampler;
	const pid_t pid = profile->command.pid;
	const struct sampler_request request = {
		.options = profile->options,
		.tid = pid,
		.cpu = -1,
		.command = name,
		.load_flags = PMUSAMP_LOAD_INHERIT | PMUSAMP_LOAD_START_ON_EXEC,
		.modes = PMUSAMP_COUNTER_USER,
		.jitter = PMUSAMP_DEFAULT_JITTER,
	};
	uint64_t start;
	int err;

	err = sampler_open(sampler, &request);
	if (err)
		return err;
	err = sideband_open(&profile->sideband, pid,
			    pmusamp_nr_rings(sampler->context),
			    sampler->way == WAY_LOADS ? SIDEBAND_DATA : 0);
	if (err)
		return err;

	start = machine_time(CLOCK_MONOTONIC);
	err = command_release(&profile->command, profile->name);
	if (!err)
		err = profile_follow(profile);
	profile->wall_time = machine_time(CLOCK_MONOTONIC) - start;
	return err;
}

int pmusamp_profile_run(struct pmusamp_profile *profile, char *const argv[])
{
	char *name;
	int err;

	if (profile->name)
		return pmusamp_refuse(
			PMUSAMP_REASON_WRONG_STATE, EBUSY,
			"this profile has been run; create another");
	if (!argv || !argv[0])
		return pmusamp_refuse(PMUSAMP_REASON_BAD_VALUE, EINVAL,
				      "the command is empty; name a program");
	name = strdup(argv[0]);
	if (!name)
		return refuse_memory();
	err = command_prepare(&profile->command, argv);
	if (err) {
		free(name);
		return err;
	}
	profile->name = name;

	err = sample(profile, name);
	sideband_close(&profile->sideband);
	sampler_close(&profile->sampler);
	command_finish(&profile->command);
	return err;
}

int pmusamp_profile_exit_status(const struct pmusamp_profile *profile)
{
	return profile->name && profile->command.released ?
		       profile->command.status :
		       -1;
}

int pmusamp_profile_print(struct pmusamp_profile *profile, FILE *out)
{
	int err;

	if (profile->ending == ENDING_NONE)
		return pmusamp_refuse(
			PMUSAMP_REASON_WRONG_STATE, EBUSY,
			"there is nothing to print before a successful pmusamp_profile_run()");
	report_head(out, profile);
	err = report_code(out, profile);
	if (!err)
		err = report_memory(out, profile);
	if (!err && (fflush(out) || ferror(out)))
		err = refuse_system("write the report");
	return err;
}

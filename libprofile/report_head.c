// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "report.h"
#include "text.h"

#define LABEL "%-11s"

static void print_command(FILE *out, const struct pmusamp_profile *profile)
{
	const struct command *command = &profile->command;

	fprintf(out, LABEL, "Command:");
	text_print(out, profile->name);
	if (command->pid)
		fprintf(out, ", still running as process %d", command->pid);
	else if (command->signal)
		fprintf(out, ", killed by signal %d (%s)", command->signal,
			strsignal(command->signal));
	else
		fprintf(out, ", exit status %d", command->status);
	fprintf(out, "; %.3f s elapsed, %.3f s on a CPU\n",
		seconds(profile->wall_time),
		seconds(sampler_cpu_time(&profile->sampler)));

	head_outlived(out, profile->outlived, profile->ending == ENDING_SIGNAL);
	if (profile->ending == ENDING_SETUID)
		head_setuid(out);
}

static void print_event(FILE *out, const struct sampler *sampler)
{
	const struct pmusamp_counter *counter = sampler->counters;

	head_line(out, "Event:", "%s in %s, format %s", sampler->event,
		  head_modes(counter->flags & PMUSAMP_COUNTER_USER,
			     counter->flags & PMUSAMP_COUNTER_KERNEL),
		  sampler->format);
	fprintf(out, LABEL "%llu%s", "Period:", counter->period,
		sampler_is_clock(sampler) ? " ns" : "");
	if (counter->jitter)
		fprintf(out, " with %u%% jitter", counter->jitter);
	fputc('\n', out);
}

static void print_fallback(FILE *out, const struct pmusamp_profile *profile)
{
	const struct sampler *sampler = &profile->sampler;

	for (enum way way = 0; way < sampler->way; way++)
		if (sampler->why_not[way].code)
			head_line(out, "Fallback:", "no %s: %s",
				  sampler_way_name(way),
				  sampler->why_not[way].text);
	if (sampler->way == WAY_CLOCK && profile->options.period)
		head_line(out, "Fallback:",
			  "the period of %" PRIu64
			  " events does not apply to a clock",
			  profile->options.period);
}

static void print_missing(FILE *out, const struct pmusamp_inspect *inspect)
{
	static const struct {
		unsigned int field;
		const char *name;
	} wanted[] = {
		{ PMUSAMP_FIELD_DATA_ADDRESS, "data address" },
		{ PMUSAMP_FIELD_DATA_SOURCE, "data source" },
		{ PMUSAMP_FIELD_LATENCY, "latency" },
	};
	const char *comma = "";

	fprintf(out, LABEL, "Missing:");
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		if (inspect->out_fields & wanted[i].field)
			continue;
		fprintf(out, "%s%s", comma, wanted[i].name);
		comma = ", ";
	}
	fprintf(out, ": %s\n", inspect->out_why_fewer_fields.text);
}

static void print_method(FILE *out, const char *prefix,
			 const struct pmusamp_inspect *inspect)
{
	head_method(out, prefix, inspect->out_method,
		    inspect->out_tally.interrupts,
		    inspect->out_why_unbatched.text);
	if (inspect->out_why_fewer_fields.code)
		print_missing(out, inspect);
}

static void print_methods(FILE *out, const struct sampler *sampler)
{
	if (!(sampler->counters->flags & PMUSAMP_COUNTER_ONE_CORE_TYPE) ||
	    !sampler->nr_core_types) {
		print_method(out, "", sampler->inspect);
		return;
	}

	for (unsigned int i = 0; i < sampler->nr_core_types; i++) {
		const struct core_type *type = &sampler->core_types[i];
		const int counter = sampler_counter_of(sampler, type);
		char prefix[128];

		if (counter < 0) {
			head_line(
				out, "Method:",
				"%s: not sampled: the event is not for this core type",
				type->name);
			continue;
		}
		snprintf(prefix, sizeof(prefix),
			 "%.40s: %llu samples in %.3f s; ", type->name,
			 sampler->inspect[counter].out_tally.delivered,
			 seconds(sampler->counts[counter].out_time_running));
		print_method(out, prefix, &sampler->inspect[counter]);
	}
}

static void print_samples(FILE *out, const struct pmusamp_profile *profile)
{
	const struct pmusamp_tally *tally = &profile->sampler.tally;

	head_line(out, "Samples:", "%llu taken, %llu lost", tally->taken,
		  tally->taken - tally->delivered);
	head_losses(out, tally);
	head_lost_sideband(out, profile->lost_sideband);
}

static void print_coverage(FILE *out, const struct sampler *sampler)
{
	uint64_t running = 0;

	for (unsigned int i = 0; i < sampler->nr_counters; i++)
		running += sampler->counts[i].out_time_running;
	head_coverage(
		out, sampler_cpu_time(sampler), running,
		sampler->nr_counters < sampler->nr_core_types ?
			"on a core type without the event, or while its counter was taken" :
			"while the counter was taken by other events");
}

static void explain_few(FILE *out, const struct pmusamp_profile *profile)
{
	const struct sampler *sampler = &profile->sampler;
	uint64_t events = 0;

	for (unsigned int i = 0; i < sampler->nr_counters; i++)
		events += sampler->counts[i].out_value;
	fprintf(out,
		"\n%s: the count reached %" PRIu64 ", with a period of %llu.\n",
		profile->totals.all.weight.samples ?
			"Too few samples for percentages" :
			"No samples",
		events, sampler->counters->period);

	if (profile->ending == ENDING_SETUID)
		return;
	if (sampler->way <= WAY_PRECISE && !sampler->tally.taken &&
	    events / 10 > sampler->counters->period)
		fputs("PEBS recorded none of them; add :precise=0 to the event for counter interrupts.\n",
		      out);
	else if (sampler->way == WAY_INTERRUPT && machine_is_netburst() &&
		 !sampler->tally.taken &&
		 events / 10 > sampler->counters->period)
		fputs("Linux may not start this CPU's counter interrupts until a thread is switched out; use PEBS, or -e cpu-clock.\n",
		      out);
	else if (sampler_cpu_time(sampler) < profile->wall_time / 10)
		fputs("The program was mostly asleep or waiting, which is not sampled.\n",
		      out);
	else if (!events)
		fputs("The event did not occur where it was counted.\n", out);
	else
		fputs("Give the program more to do, or use a shorter period.\n",
		      out);
}

void report_head(FILE *out, const struct pmusamp_profile *profile)
{
	print_command(out, profile);
	print_event(out, &profile->sampler);
	print_fallback(out, profile);
	print_methods(out, &profile->sampler);
	head_exactness(out, profile->sampler.inspect->out_method,
		       profile->totals.all.weight.samples,
		       profile->totals.exact);
	print_samples(out, profile);
	print_coverage(out, &profile->sampler);
	if (has_few_samples(profile))
		explain_few(out, profile);
	else
		head_draws(out, &profile->totals.all);
}

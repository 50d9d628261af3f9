// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdarg.h>

#include "report.h"
#include "text.h"

#define LABEL "%-11s"
/* Less than this share of the time is bookkeeping around context switches. */
#define NOTABLE_SHARE 0.001
/* With fewer, a change of phase cannot be told from a biased batch. */
#define FEW_DRAWS 10

static __attribute__((format(printf, 3, 4))) void line(FILE *out,
						       const char *label,
						       const char *format, ...)
{
	va_list args;

	fprintf(out, LABEL, label);
	va_start(args, format);
	vfprintf(out, format, args);
	va_end(args);
	fputc('\n', out);
}

static double seconds(uint64_t nanoseconds)
{
	return (double)nanoseconds / 1e9;
}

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

	if (profile->outlived)
		line(out, "", "%zu of its descendants outlived it, and %s",
		     profile->outlived,
		     profile->ending == ENDING_SIGNAL ?
			     "sampling was interrupted" :
			     "sampling went on to their end");
	if (profile->ending == ENDING_SETUID)
		line(out, "",
		     "sampling ended early: the kernel stops it when a program gains privileges (setuid) or cannot be read");
}

static void print_event(FILE *out, const struct sampler *sampler)
{
	const struct pmusamp_counter *counter = sampler->counters;
	const char *modes = "user and kernel mode";

	if (!(counter->flags & PMUSAMP_COUNTER_KERNEL))
		modes = "user mode";
	else if (!(counter->flags & PMUSAMP_COUNTER_USER))
		modes = "kernel mode";

	fprintf(out, LABEL, "Event:");
	text_print(out, sampler->event);
	fprintf(out, " in %s, format %s\n", modes, sampler->format);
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
			line(out, "Fallback:", "no %s: %s",
			     sampler_way_name(way), sampler->why_not[way].text);
	if (sampler->way == WAY_CLOCK && profile->options.period)
		line(out, "Fallback:",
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

static void print_method(FILE *out, const struct pmusamp_inspect *inspect)
{
	static const char *const unbatched[] = {
		[PMUSAMP_METHOD_CLOCK] = "timer interrupts",
		[PMUSAMP_METHOD_SOFTWARE] = "software events",
		[PMUSAMP_METHOD_INTERRUPT] = "counter interrupts",
	};
	const struct pmusamp_tally *tally = &inspect->out_tally;
	const unsigned int method = inspect->out_method;

	if (method == PMUSAMP_METHOD_BATCH)
		fprintf(out, "PEBS, batched (%llu interrupt%s)\n",
			tally->interrupts, tally->interrupts == 1 ? "" : "s");
	else if (method == PMUSAMP_METHOD_PRECISE)
		fprintf(out, "PEBS, not batched: %s\n",
			inspect->out_why_unbatched.text);
	else if (method < ARRAY_SIZE(unbatched) && unbatched[method])
		fprintf(out, "%s, not batched: only PEBS can be\n",
			unbatched[method]);
	else
		fprintf(out, "number %u\n", method);

	if (inspect->out_why_fewer_fields.code)
		print_missing(out, inspect);
}

static void print_methods(FILE *out, const struct sampler *sampler)
{
	if (!(sampler->counters->flags & PMUSAMP_COUNTER_ONE_CORE_TYPE) ||
	    !sampler->nr_core_types) {
		fprintf(out, LABEL, "Method:");
		print_method(out, sampler->inspect);
		return;
	}

	for (unsigned int i = 0; i < sampler->nr_core_types; i++) {
		const struct core_type *type = &sampler->core_types[i];
		const int counter = sampler_counter_of(sampler, type);

		fprintf(out, LABEL "%s: ", "Method:", type->name);
		if (counter < 0) {
			fputs("not sampled: the event is not for this core type\n",
			      out);
			continue;
		}
		fprintf(out, "%llu samples in %.3f s; ",
			sampler->inspect[counter].out_tally.taken,
			seconds(sampler->counts[counter].out_time_running));
		print_method(out, &sampler->inspect[counter]);
	}
}

static void print_exactness(FILE *out, const struct pmusamp_profile *profile)
{
	const uint64_t samples = profile->totals.all.weight.samples;
	const uint64_t exact = profile->totals.exact;
	const char *meaning =
		"each is that of the instruction after the one that caused the event";

	switch (profile->sampler.inspect->out_method) {
	case PMUSAMP_METHOD_CLOCK:
	case PMUSAMP_METHOD_SOFTWARE:
		meaning = "each is where the program was interrupted";
		break;
	case PMUSAMP_METHOD_INTERRUPT:
		meaning =
			"each lies some instructions past the one that caused the event";
		break;
	}

	if (exact == samples)
		line(out, "Addresses:", "exact");
	else if (!exact)
		line(out, "Addresses:", "inexact: %s", meaning);
	else
		line(out, "Addresses:", "%" PRIu64 " exact; of the others, %s",
		     exact, meaning);
}

static void print_loss(FILE *out, uint64_t samples, const char *cause)
{
	if (samples)
		line(out, "Lost:", "%" PRIu64 " %s", samples, cause);
}

static void print_samples(FILE *out, const struct pmusamp_profile *profile)
{
	const struct pmusamp_tally *tally = &profile->sampler.tally;

	line(out, "Samples:", "%llu taken, %llu lost", tally->taken,
	     tally->taken - tally->delivered);
	print_loss(out, tally->lost_full,
		   "found the ring full; use a longer period");
	print_loss(out, tally->lost_collided,
		   "shared a record with another user of PEBS");
	print_loss(out, tally->lost_masked, "came while sampling was masked");
	print_loss(out, tally->lost_stopped, "came while sampling was stopped");
	print_loss(
		out, profile->lost_sideband,
		"records of mappings, forks and exits, so some names may be missing or wrong");
	if (tally->throttles)
		line(out, "Throttled:",
		     "%llu times, for up to %.3f s without samples; use a longer period, or raise kernel.perf_event_max_sample_rate",
		     tally->throttles, seconds(tally->throttled_time));
}

static void print_coverage(FILE *out, const struct sampler *sampler)
{
	const uint64_t enabled = sampler_cpu_time(sampler);
	uint64_t missed = enabled;

	for (unsigned int i = 0; i < sampler->nr_counters; i++)
		missed -= MIN(missed, sampler->counts[i].out_time_running);
	if ((double)missed <= NOTABLE_SHARE * (double)enabled)
		return;
	line(out, "Unsampled:", "%.1f%% of the CPU time (%.3f s), %s",
	     100 * (double)missed / (double)enabled, seconds(missed),
	     sampler->nr_counters < sampler->nr_core_types ?
		     "on a core type without the event, or while its counter was taken" :
		     "while the counter was taken by other events");
}

static void print_draws(FILE *out, const struct population *all)
{
	if (all->batches && all->batches < FEW_DRAWS)
		line(out, "Intervals:",
		     "rough, from only %" PRIu64
		     " draw%s of the period; use a shorter period, or no batches",
		     all->batches, all->batches == 1 ? "" : "s");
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
	if (profile->totals.all.weight.samples)
		print_exactness(out, profile);
	print_samples(out, profile);
	print_coverage(out, &profile->sampler);
	if (has_few_samples(profile))
		explain_few(out, profile);
	else
		print_draws(out, &profile->totals.all);
}

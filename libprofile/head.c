// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdarg.h>

#include "head.h"
#include "text.h"

#define LABEL_COLUMNS 11
#define LEAST_COLUMNS 20
/* Less than this share of the time is bookkeeping around context switches. */
#define NOTABLE_SHARE 0.001
/* With fewer, a change of phase cannot be told from a biased batch. */
#define FEW_DRAWS 10

static void print_folded(FILE *out, char *text, int margin, int columns)
{
	const char *word;
	int used = 0;

	while ((word = strsep(&text, " "))) {
		if (used && used + 1 + text_print(NULL, word) > columns) {
			fprintf(out, "\n%*s", margin, "");
			used = 0;
		}
		if (used)
			used += text_print(out, " ");
		used += text_print_clipped(out, word, columns);
	}
}

void head_line(FILE *out, const char *label, const char *format, ...)
{
	const int margin = label ? LABEL_COLUMNS : 0;
	const int columns = terminal_columns(out) - margin;
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);

	fprintf(out, "%-*s", margin, label ?: "");
	if (text && columns >= LEAST_COLUMNS)
		print_folded(out, text, margin, columns);
	else
		text_print(out, text ?: "(there is no memory left to say it)");
	fputc('\n', out);
	free(text);
}

const char *head_modes(bool user, bool kernel)
{
	if (!kernel)
		return "user mode";
	return user ? "user and kernel mode" : "kernel mode";
}

void head_method(FILE *out, const char *prefix, unsigned int method,
		 uint64_t interrupts, const char *why_unbatched)
{
	static const char *const unbatched[] = {
		[PMUSAMP_METHOD_CLOCK] = "timer interrupts",
		[PMUSAMP_METHOD_SOFTWARE] = "software events",
		[PMUSAMP_METHOD_INTERRUPT] = "counter interrupts",
	};

	if (method == PMUSAMP_METHOD_BATCH)
		head_line(out, "Method:",
			  "%sPEBS, batched (%" PRIu64 " interrupt%s)", prefix,
			  interrupts, interrupts == 1 ? "" : "s");
	else if (method == PMUSAMP_METHOD_PRECISE)
		head_line(out, "Method:", "%sPEBS, not batched: %s", prefix,
			  why_unbatched);
	else if (method < ARRAY_SIZE(unbatched) && unbatched[method])
		head_line(out, "Method:", "%s%s, not batched: only PEBS can be",
			  prefix, unbatched[method]);
	else
		head_line(out, "Method:", "%snumber %u", prefix, method);
}

void head_exactness(FILE *out, unsigned int method, uint64_t samples,
		    uint64_t exact)
{
	const char *meaning =
		"each is that of the instruction after the one that caused the event";

	switch (method) {
	case PMUSAMP_METHOD_CLOCK:
	case PMUSAMP_METHOD_SOFTWARE:
		meaning = "each is where the program was interrupted";
		break;
	case PMUSAMP_METHOD_INTERRUPT:
		meaning =
			"each lies some instructions past the one that caused the event";
		break;
	}

	if (!samples)
		return;
	if (exact == samples)
		head_line(out, "Addresses:", "exact");
	else if (!exact)
		head_line(out, "Addresses:", "inexact: %s", meaning);
	else
		head_line(out,
			  "Addresses:", "%" PRIu64 " exact; of the others, %s",
			  exact, meaning);
}

static void print_loss(FILE *out, uint64_t samples, const char *cause)
{
	if (samples)
		head_line(out, "Lost:", "%" PRIu64 " %s", samples, cause);
}

void head_losses(FILE *out, const struct pmusamp_tally *tally)
{
	print_loss(out, tally->lost_full,
		   "found the ring full; use a longer period");
	print_loss(out, tally->lost_collided,
		   "shared a record with another user of PEBS");
	print_loss(out, tally->lost_masked, "came while sampling was masked");
	if (tally->throttles)
		head_line(
			out, "Throttled:",
			"%llu times, for up to %.3f s without samples; use a longer period, or raise kernel.perf_event_max_sample_rate",
			tally->throttles, seconds(tally->throttled_time));
}

void head_lost_sideband(FILE *out, uint64_t records)
{
	print_loss(
		out, records,
		"records of mappings, forks and exits, so some names may be missing or wrong");
}

void head_coverage(FILE *out, uint64_t enabled, uint64_t running,
		   const char *cause)
{
	const uint64_t missed = enabled - MIN(enabled, running);

	if ((double)missed > NOTABLE_SHARE * (double)enabled)
		head_line(out,
			  "Unsampled:", "%.1f%% of the CPU time (%.3f s), %s",
			  100 * (double)missed / (double)enabled,
			  seconds(missed), cause);
}

void head_draws(FILE *out, const struct population *all)
{
	if (all->batches && all->batches < FEW_DRAWS)
		head_line(
			out, "Intervals:",
			"rough, from only %" PRIu64
			" draw%s of the period; use a shorter period, or no batches",
			all->batches, all->batches == 1 ? "" : "s");
}

void head_outlived(FILE *out, size_t outlived, bool interrupted)
{
	if (outlived)
		head_line(out, "", "%zu of its descendants outlived it, and %s",
			  outlived,
			  interrupted ? "sampling was interrupted" :
					"sampling went on to their end");
}

void head_setuid(FILE *out)
{
	head_line(
		out, "",
		"sampling ended early: the kernel stops it when a program gains privileges (setuid) or cannot be read");
}

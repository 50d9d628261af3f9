// SPDX-License-Identifier: MIT
/*
 * How sure a share is.
 *
 * Wilson's interval takes the samples as independent. Those of a batch are not:
 * they share a period. One that falls in step with a loop biases them all, and
 * one that does not covers the loop more evenly than chance would. So the width
 * is taken from how the batches differ. While they are very few or very uneven,
 * that can only widen Wilson's interval.
 */
#include <math.h>

#include "interval.h"
#include "util.h"

#define NORMAL_95 1.96

/* Fewer groups than this may well agree by luck. */
#define TRUSTED_GROUPS 3

/* However even a batch is, it rounds its hits at both ends: 1/12 for each. */
#define ROUNDING_VARIANCE (1.0 / 6)

void weight_add(struct weight *sum, const struct weight *part)
{
	sum->samples += part->samples;
	for (unsigned int i = 0; i < NR_GROUPS; i++)
		sum->group[i] += part->group[i];
}

uint64_t weight_events(const struct weight *weight)
{
	uint64_t events = 0;

	for (unsigned int i = 0; i < NR_GROUPS; i++)
		events += weight->group[i];
	return events;
}

/* Student's two-sided 95% point; the series is within 1% from 4 degrees on. */
static double student_95(unsigned int degrees)
{
	static const double few[] = { 12.71, 4.30, 3.18 };

	if (degrees <= ARRAY_SIZE(few))
		return few[degrees - 1];
	return NORMAL_95 + (2.37 + 3.4 / degrees) / degrees;
}

static struct interval wilson(double share, double samples)
{
	const double pull = NORMAL_95 * NORMAL_95 / samples;
	const double centre = (share + pull / 2) / (1 + pull);
	const double half =
		sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull);

	return (struct interval){ share, centre - half, centre + half };
}

/*
 * Half the width, in events. The variance comes from the differences between
 * neighbouring groups, so that a program's slow phases, which sampling follows
 * faithfully, do not count as error.
 */
static double between_batches(const struct weight *part,
			      const struct weight *whole, double share,
			      unsigned int groups)
{
	const unsigned int steps = groups - 1;
	double squares = 0, previous = 0;

	for (unsigned int i = 0; i < groups; i++) {
		const double excess = (double)part->group[i] -
				      share * (double)whole->group[i];

		if (i)
			squares += (excess - previous) * (excess - previous);
		previous = excess;
	}
	/* Overlapping differences have about two thirds of the freedom. */
	return student_95((2 * steps + 2) / 3) *
	       sqrt(squares * groups / (2 * steps));
}

/* Judges by how many groups of one size they are worth. */
static bool are_trusted(const struct weight *whole, double events,
			unsigned int groups)
{
	double squares = 0;

	for (unsigned int i = 0; i < NR_GROUPS; i++)
		squares += (double)whole->group[i] * (double)whole->group[i];
	return events * events / squares >= fmax(TRUSTED_GROUPS, groups / 2.0);
}

/* How many independent samples would give a half-width of @half. */
static double samples_worth(const struct population *whole, double share,
			    double half)
{
	const double rounding =
		sqrt(ROUNDING_VARIANCE * (double)whole->batches) /
		(double)whole->weight.samples;
	const double error = fmax(half / NORMAL_95, rounding);

	return share * (1 - share) / (error * error);
}

struct interval interval_of(const struct weight *part,
			    const struct population *whole)
{
	const double events = (double)weight_events(&whole->weight);
	double share, samples, half = 0;
	struct interval result;

	if (events == 0)
		return (struct interval){ 0, 0, 1 };

	share = (double)weight_events(part) / events;
	/* Unequal periods are worth fewer samples than equal ones (Kish). */
	samples = events * events / whole->squared_periods;
	if (whole->batches > 1) {
		const unsigned int groups = MIN(whole->batches, NR_GROUPS);

		half = between_batches(part, &whole->weight, share, groups) /
		       events;
		if (are_trusted(&whole->weight, events, groups))
			samples = fmax(samples,
				       samples_worth(whole, share, half));
	}

	result = wilson(share, samples);
	result.low = fmax(0, fmin(result.low, share - half));
	result.high = fmin(1, fmax(result.high, share + half));
	return result;
}

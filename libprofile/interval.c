// SPDX-License-Identifier: MIT
/*
 * How sure a share is.
 *
 * Wilson's interval takes the samples as independent. Those of a batch are not:
 * they share a period, and one that falls in step with a loop biases them all.
 * So a second interval is taken from how the batches differ, and the wider of
 * the two is given.
 */
#include <math.h>

#include "interval.h"
#include "util.h"

#define NORMAL_95 1.96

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

struct interval interval_of(const struct weight *part,
			    const struct population *whole)
{
	const double events = (double)weight_events(&whole->weight);
	struct interval result;
	double half = 0;

	if (events == 0)
		return (struct interval){ 0, 0, 1 };

	/* Unequal periods are worth fewer samples than equal ones (Kish). */
	result = wilson((double)weight_events(part) / events,
			events * events / whole->squared_periods);
	if (whole->batches > 1)
		half = between_batches(part, &whole->weight, result.share,
				       MIN(whole->batches, NR_GROUPS)) /
		       events;
	result.low = fmax(0, fmin(result.low, result.share - half));
	result.high = fmin(1, fmax(result.high, result.share + half));
	return result;
}

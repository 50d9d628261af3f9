// SPDX-License-Identifier: GPL-2.0
#include "base/tally.h"

void pmusamp_tally_sum(struct pmusamp_tally *sum,
		       struct pmusamp_cpu_tally __percpu *tallies)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct pmusamp_cpu_tally *own = per_cpu_ptr(tallies, cpu);

		sum->delivered += local64_read(&own->delivered);
		sum->lost_full += local64_read(&own->lost_full);
		sum->lost_masked += local64_read(&own->lost_masked);
		sum->lost_stopped += local64_read(&own->lost_stopped);
		sum->lost_collided += local64_read(&own->lost_collided);
		sum->interrupts += local64_read(&own->interrupts);
		sum->throttles += local64_read(&own->throttles);
		sum->throttled_time += local64_read(&own->throttled_time);
	}
	sum->taken = sum->delivered + sum->lost_full + sum->lost_masked +
		     sum->lost_stopped + sum->lost_collided;
}

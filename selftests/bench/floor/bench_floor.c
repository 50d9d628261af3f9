// SPDX-License-Identifier: GPL-2.0
/*
 * What Linux spends on a sample before any profiler sees it. Writing a period to
 * the parameter "instructions" or "clock" samples the writer in user mode, with a
 * handler that only counts. Writing 0 stops that.
 *
 * The kernel's lock for parameters guards the event.
 */
#include <linux/module.h>
#include <linux/perf_event.h>

static unsigned long samples;
module_param(samples, ulong, 0400);
MODULE_PARM_DESC(samples, "Samples since the last start");

static struct perf_event *running;

/* Any context. Only one thread is sampled. */
static void count_sample(struct perf_event *event,
			 struct perf_sample_data *data, struct pt_regs *regs)
{
	samples++;
}

static void stop(void)
{
	if (running)
		perf_event_release_kernel(running);
	running = NULL;
}

static int set_period(const char *text, const struct kernel_param *parameter)
{
	struct perf_event_attr attr = *(struct perf_event_attr *)parameter->arg;
	const int err = kstrtoull(text, 0, &attr.sample_period);
	struct perf_event *event;

	stop();
	if (err || !attr.sample_period)
		return err;

	samples = 0;
	attr.size = sizeof(attr);
	attr.exclude_kernel = 1;
	attr.exclude_hv = 1;
	event = perf_event_create_kernel_counter(&attr, -1, current,
						 count_sample, NULL);
	if (IS_ERR(event))
		return PTR_ERR(event);
	running = event;
	return 0;
}

static const struct kernel_param_ops period_ops = { .set = set_period };

static struct perf_event_attr instructions_attr = {
	.type = PERF_TYPE_HARDWARE,
	.config = PERF_COUNT_HW_INSTRUCTIONS,
};
module_param_cb(instructions, &period_ops, &instructions_attr, 0200);
MODULE_PARM_DESC(instructions, "A period in instructions");

static struct perf_event_attr clock_attr = {
	.type = PERF_TYPE_SOFTWARE,
	.config = PERF_COUNT_SW_CPU_CLOCK,
};
module_param_cb(clock, &period_ops, &clock_attr, 0200);
MODULE_PARM_DESC(clock, "A period in nanoseconds");

static int __init bench_floor_init(void)
{
	return 0;
}
module_init(bench_floor_init);

static void __exit bench_floor_exit(void)
{
	stop();
}
module_exit(bench_floor_exit);

MODULE_DESCRIPTION("An empty overflow handler, for pmusamp's benchmark");
MODULE_LICENSE("GPL");

// SPDX-License-Identifier: MIT
/* pmusamp doctor: what works here, and the cure for what does not. */
#include <limits.h>
#include <linux/capability.h>
#include <linux/version.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "../libuser/event.h"
#include "cli.h"
#include "commands.h"
#include "event.h"
#include "machine.h"
#include "text.h"

#define SYSFS "/sys/kernel/pmusamp/"
#define SYSCTL "/proc/sys/kernel/"
#define OLDEST_KERNEL KERNEL_VERSION(6, 1, 0)
#define TOPIC_WIDTH 12
#define VERDICT_WIDTH 8

static const char help[] =
	"Usage: pmusamp doctor\n"
	"Checks the kernel, the module, the PMU and this user's rights, and gives the cure\n"
	"for whatever is amiss. Exits with 1 if this user can measure nothing at all.\n"
	"\n"
	"  -h, --help  print this\n";

enum verdict {
	OK,
	LIMITED, /* some things cannot be measured */
	BROKEN, /* nothing can */
};

struct finding {
	enum verdict verdict;
	char text[1024]; /* as a reason reads: "what is the matter; the cure" */
};

static __attribute__((format(printf, 2, 3))) struct finding find(
	enum verdict verdict, const char *format, ...)
{
	struct finding finding = { .verdict = verdict };
	va_list args;

	va_start(args, format);
	vsnprintf(finding.text, sizeof(finding.text), format, args);
	va_end(args);
	return finding;
}

static long read_number(const char *path, long otherwise)
{
	long number;

	return pmusamp__read_number(&number, path) ? number : otherwise;
}

static bool module_is_loaded(void)
{
	return !access("/sys/module/pmusamp/initstate", F_OK);
}

static struct machine read_machine(void)
{
	struct machine machine;

	pmusamp__read_machine(&machine, PMU_DEVICES);
	return machine;
}

static struct finding check_kernel(void)
{
	unsigned long major, minor;
	struct utsname name;
	char *rest;

	uname(&name);
	major = strtoul(name.release, &rest, 10);
	minor = strtoul(rest + (*rest == '.'), NULL, 10);
	if (KERNEL_VERSION(major, minor, 0) < OLDEST_KERNEL)
		return find(BROKEN, "Linux %s is too old; boot 6.1 or later",
			    name.release);
	if (access(PMU_DEVICES "/software", F_OK) &&
	    event_try_modes(PMUSAMP_COUNTER_USER, -1) == -ENOSYS)
		return find(
			BROKEN,
			"Linux %s has no perf events; boot a kernel with CONFIG_PERF_EVENTS",
			name.release);
	return find(OK, "Linux %s on %s", name.release, name.machine);
}

static struct finding explain_no_module(void)
{
	struct utsname name;
	char headers[PATH_MAX];

	if (read_number(SYSCTL "modules_disabled", 0))
		return find(
			BROKEN,
			"it is not loaded, and kernel.modules_disabled is set; reboot, and load it before that is set");
	uname(&name);
	snprintf(headers, sizeof(headers), "/lib/modules/%s/build",
		 name.release);
	if (!access(headers, F_OK))
		return find(BROKEN, "%s", pmusamp_error());
	return find(BROKEN, "%s. To build it, first install linux-headers-%s",
		    pmusamp_error(), name.release);
}

static struct finding check_module(void)
{
	const long version = read_number(SYSFS "version", PMUSAMP_VERSION);
	struct pmusamp_context *context;

	if (pmusamp_create(&context, NULL))
		return module_is_loaded() ?
			       find(BROKEN, "%s", pmusamp_error()) :
			       explain_no_module();
	pmusamp_close(context);
	if (version < PMUSAMP_VERSION)
		return find(
			LIMITED,
			"it has version %ld of the interface, and this program %d; rebuild and reload it",
			version, PMUSAMP_VERSION);
	return find(OK, "loaded, with version %ld of the interface", version);
}

static struct finding check_lockdown(void)
{
	static const char sign[] =
		"sign pmusamp.ko with a key enrolled by \"mokutil --import\", or turn off Secure Boot";
	char modes[64] = "", enforced[4] = "";
	const bool known = pmusamp__read_line(modes, sizeof(modes),
					      "/sys/kernel/security/lockdown");
	const bool locked = known && !strstr(modes, "[none]");

	pmusamp__read_line(enforced, sizeof(enforced),
			   "/sys/module/module/parameters/sig_enforce");
	if ((locked || *enforced == 'Y') && !module_is_loaded())
		return find(LIMITED,
			    "the kernel %s, and loads only signed modules; %s",
			    locked ? "is locked down" :
				     "has module.sig_enforce set",
			    sign);
	if (strstr(modes, "[confidentiality]"))
		return find(
			LIMITED,
			"it is at confidentiality, which forbids registers in kernel mode; boot with lockdown=integrity if you need those");
	if (locked)
		return find(OK, "at integrity, and the module has been let in");
	return find(OK,
		    known ? "off" :
			    "none that /sys/kernel/security/lockdown shows");
}

static struct finding check_pmu(void)
{
	const struct machine machine = read_machine();
	char names[PMUSAMP_MAX_CORE_TYPES * (PMU_NAME_BYTES + 2)], *end = names;

	if (!machine.nr_cores)
		return find(
			LIMITED,
			"Linux found none, so only clocks, software events and probes work; in a virtual machine, have the host pass its PMU on (QEMU: -cpu host,pmu=on), and else boot a kernel that knows this CPU");
	if (machine_is_netburst())
		return find(
			LIMITED,
			"NetBurst, whose ordinary counts are unreliable; use the events that \"pmusamp list precise\" shows");
	for (size_t i = 0; i < machine.nr_cores; i++)
		end = stpcpy(stpcpy(end, i ? ", " : ""), machine.cores[i].name);
	if (!pmusamp__libpfm_knows_cpu())
		return find(
			LIMITED,
			"%s, whose own events libpfm4 does not know; use generic names and raw codes, or a newer libpfm4",
			names);
	return find(OK, "%s, whose events libpfm4 knows", names);
}

static struct finding guess_pebs(void)
{
	const struct machine machine = read_machine();

	if (machine_is_netburst() ||
	    (machine.nr_cores && machine.cores->max_precise))
		return find(OK, "the CPU %s; the module will tell more",
			    machine_is_netburst() ? "is a NetBurst" : "has it");
	return find(
		LIMITED,
		"Linux found none, so samples will not be exact; use an Intel CPU, outside a virtual machine");
}

static struct finding check_pebs(void)
{
	static const char key[] = "reason=\"";
	char line[512];
	char *reason;

	if (!pmusamp__read_line(line, sizeof(line), SYSFS "formats/%s",
				machine_is_netburst() ? "pebs_p4" : "pebs"))
		return guess_pebs();
	reason = strstr(line, key);
	if (reason) {
		reason += strlen(key);
		return find(LIMITED, "%.*s", (int)strcspn(reason, "\""),
			    reason);
	}
	if (!machine_is_netburst() && !read_number(SYSCTL "ftrace_enabled", 1))
		return find(
			LIMITED,
			"it takes an interrupt for each sample, because batches need ftrace; run \"sudo sysctl kernel.ftrace_enabled=1\"");
	if (strstr(line, "batch=no"))
		return find(
			LIMITED,
			"it takes an interrupt for each sample on this kernel; \"pmusamp record --batch on\" says why");
	return find(OK, "available, in batches");
}

static struct finding check_watchdog(void)
{
	static const char cure[] = "run \"sudo sysctl kernel.nmi_watchdog=0\"";

	if (!read_number(SYSCTL "nmi_watchdog", 0) || !read_machine().nr_cores)
		return find(OK, "it holds no counter");
	if (machine_is_netburst())
		return find(
			LIMITED,
			"it holds the counters that NetBurst's PEBS needs; %s",
			cure);
	return find(
		OK,
		"it holds one counter; to count one more event at a time, %s",
		cure);
}

static struct finding check_permissions(void)
{
	const struct {
		unsigned int modes;
		int cpu;
		int paranoid; /* the highest that allows it */
		const char *what;
	} steps[] = {
		{ PMUSAMP_COUNTER_USER, -1, 2, "anything" },
		{ PMUSAMP_COUNTER_KERNEL, -1, 1, "kernel mode or whole CPUs" },
		{ PMUSAMP_COUNTER_USER, MAX(sched_getcpu(), 0), 0,
		  "whole CPUs" },
	};
	const long paranoid = read_number(SYSCTL "perf_event_paranoid", -1);

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		const int err = event_try_modes(steps[i].modes, steps[i].cpu);

		if (!err)
			continue;
		if (err == -EACCES && paranoid > steps[i].paranoid)
			return find(
				i ? LIMITED : BROKEN,
				"this user may not watch %s, because kernel.perf_event_paranoid is %ld; run \"sudo sysctl kernel.perf_event_paranoid=%d\", or run as root",
				steps[i].what, paranoid, steps[i].paranoid);
		return find(
			i ? LIMITED : BROKEN,
			"perf_event_open() fails for %s (%s), as under seccomp or a security policy; allow the call, or run outside the container",
			steps[i].what, strerror(-err));
	}
	return find(
		OK,
		"this user may watch user mode, kernel mode and whole CPUs");
}

static struct finding check_symbols(void)
{
	FILE *const symbols = fopen("/proc/kallsyms", "re");
	char *line = NULL;
	bool shown = false;
	size_t size;

	if (!symbols)
		return find(
			LIMITED,
			"there is no /proc/kallsyms, so the kernel's functions have no names; boot a kernel with CONFIG_KALLSYMS");
	/* Variables may lie at zero; code does not. */
	while (getline(&line, &size, symbols) > 0) {
		if (strstr(line, " T ")) {
			shown = strtoull(line, NULL, 16);
			break;
		}
	}
	free(line);
	fclose(symbols);
	if (shown)
		return find(OK, "this user can name the kernel's functions");
	return find(
		LIMITED,
		"the kernel's addresses are hidden from this user, so its functions have no names; run \"sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1\"");
}

static bool is_administrator(void)
{
	struct __user_cap_header_struct header = {
		.version = _LINUX_CAPABILITY_VERSION_3
	};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	return !syscall(SYS_capget, &header, sets) &&
	       (sets[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective &
		CAP_TO_MASK(CAP_SYS_ADMIN));
}

static struct finding check_probes(void)
{
	if (access(PMU_DEVICES "/uprobe", F_OK))
		return find(
			LIMITED,
			"the kernel has no uprobes; boot one with CONFIG_UPROBE_EVENTS");
	if (!is_administrator())
		return find(
			LIMITED,
			"Linux keeps uprobes for CAP_SYS_ADMIN; run as root to use probe: events");
	return find(OK, "this user may probe functions");
}

static const struct {
	const char *topic;
	struct finding (*run)(void);
} checks[] = {
	{ "kernel", check_kernel },
	{ "module", check_module },
	{ "lockdown", check_lockdown },
	{ "PMU", check_pmu },
	{ "PEBS", check_pebs },
	{ "watchdog", check_watchdog },
	{ "permissions", check_permissions },
	{ "symbols", check_symbols },
	{ "probes", check_probes },
};

static void print_finding(const char *topic, struct finding *finding)
{
	static const char *const verdicts[] = { "ok", "limited", "BROKEN" };
	char *const cure = finding->verdict == OK ? NULL :
						    strstr(finding->text, "; ");

	if (cure)
		*cure = '\0';
	printf("%-*s %-*s ", TOPIC_WIDTH, topic, VERDICT_WIDTH,
	       verdicts[finding->verdict]);
	text_print(stdout, finding->text);
	if (cure) {
		printf("\n%-*s %-*s ", TOPIC_WIDTH, "", VERDICT_WIDTH, "cure:");
		text_print(stdout, cure + strlen("; "));
	}
	putchar('\n');
}

int doctor_main(int argc, char **argv)
{
	static const struct option names[] = {
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	int status = EXIT_SUCCESS;

	while (cli_option(argc, argv, ":h", names, help) != -1)
		;
	if (optind < argc)
		cli_reject("\"%.50s\" is not wanted; give no arguments",
			   argv[optind]);

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		struct finding finding = checks[i].run();

		print_finding(checks[i].topic, &finding);
		if (finding.verdict == BROKEN)
			status = EXIT_FAILURE;
	}
	return status;
}

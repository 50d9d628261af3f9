// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>

#include "base/probe.h"

#if COMPAT_HAS_TRACEPOINTS

static void attach_if_named(struct tracepoint *tracepoint, void *probes)
{
	for (struct pmusamp_probe *probe = probes; probe->name; probe++)
		if (!strcmp(probe->name, tracepoint->name) &&
		    !tracepoint_probe_register(tracepoint, probe->function,
					       NULL))
			probe->attached = tracepoint;
}

int pmusamp_probes_attach(struct pmusamp_probe *probes,
			  struct pmusamp_reason *reason)
{
	for_each_kernel_tracepoint(attach_if_named, probes);

	for (struct pmusamp_probe *probe = probes; probe->name; probe++) {
		if (probe->attached)
			continue;
		pmusamp_probes_detach(probes);
		return pmusamp_refuse(
			reason, KERNEL_LACKS,
			"the tracepoint %s cannot be probed; free some memory, or use a kernel that has it",
			probe->name);
	}
	return 0;
}

void pmusamp_probes_detach(struct pmusamp_probe *probes)
{
	for (struct pmusamp_probe *probe = probes; probe->name; probe++) {
		if (probe->attached)
			tracepoint_probe_unregister(probe->attached,
						    probe->function, NULL);
		probe->attached = NULL;
	}
	tracepoint_synchronize_unregister();
}

#else /* COMPAT_HAS_TRACEPOINTS */

int pmusamp_probes_attach(struct pmusamp_probe *probes,
			  struct pmusamp_reason *reason)
{
	return pmusamp_refuse(
		reason, KERNEL_LACKS,
		"there is no tracepoint %s; use a kernel with CONFIG_TRACEPOINTS",
		probes->name);
}

void pmusamp_probes_detach(struct pmusamp_probe *probes)
{
}

#endif /* COMPAT_HAS_TRACEPOINTS */

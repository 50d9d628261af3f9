// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>

#include "base/probe.h"
#include "base/reason.h"

#if COMPAT_HAS_TRACEPOINTS

struct search {
	const char *name;
	struct tracepoint *found;
};

static void note_if_named(struct tracepoint *tracepoint, void *data)
{
	struct search *search = data;

	if (!strcmp(search->name, tracepoint->name))
		search->found = tracepoint;
}

static int attach(struct pmusamp_probe *probe, struct pmusamp_reason *reason)
{
	struct search search = { probe->name };
	int err = -ENOENT;

	for_each_kernel_tracepoint(note_if_named, &search);
	if (search.found)
		err = tracepoint_probe_register(search.found, probe->function,
						NULL);
	if (err == -ENOMEM)
		return pmusamp_refuse_memory(reason, "a tracepoint's probe");
	if (err)
		return pmusamp_refuse(
			reason, KERNEL_LACKS,
			"the tracepoint %s cannot be probed (error %d); use a kernel that has it",
			probe->name, -err);
	probe->attached = search.found;
	return 0;
}

int pmusamp_probes_attach(struct pmusamp_probe *probes,
			  struct pmusamp_reason *reason)
{
	int err = 0;

	for (struct pmusamp_probe *probe = probes; !err && probe->name; probe++)
		err = attach(probe, reason);
	if (err)
		pmusamp_probes_detach(probes);
	return err;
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

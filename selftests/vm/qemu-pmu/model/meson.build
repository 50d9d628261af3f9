# SPDX-License-Identifier: GPL-2.0-or-later
i386_softmmu_ss.add(files(
  'arch.c',
  'cache.c',
  'count.c',
  'cpuid.c',
  'events.c',
  'glue.c',
  'int3.c',
  'netburst.c',
  'pebs.c',
  'profiles.c',
  'totals.c',
))

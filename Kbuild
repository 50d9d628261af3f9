# SPDX-License-Identifier: GPL-2.0
obj-m := pmusamp.o

ccflags-y := -I$(src)/kmod -I$(src)/kmod/include -I$(src)/uapi
ccflags-y += -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

parts := main
parts += $(addprefix interface/,calls device sysfs)
parts += $(addprefix context/,context counters ending proof queue sink state store targets)
parts += $(addprefix sources/,channel diagnose overflow pmu tap)
parts += $(addprefix formats/,record registry samples)
parts += $(addprefix base/,facility locked period probe reason registers ring tally usercopy)

x86-parts := $(addprefix sources/x86/,batch harvest hook layout pebs records)

pmusamp-y := $(parts:%=kmod/%.o)
pmusamp-$(CONFIG_X86) += $(x86-parts:%=kmod/%.o)

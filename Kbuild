# SPDX-License-Identifier: GPL-2.0
obj-m := pmusamp.o

ccflags-y := -I$(src)/kmod -I$(src)/kmod/include -I$(src)/uapi
ccflags-y += -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'
ccflags-y += $(shell grep -sqw task_work_add $(objtree)/Module.symvers && echo -DHAVE_TASK_WORK_ADD)

parts := main
parts += $(addprefix interface/,calls device sysfs)
parts += $(addprefix context/,brake context counters counting directory ending plan proof queue)
parts += $(addprefix context/,quota rotation sets sink state store targets)
parts += $(addprefix sources/,channel diagnose overflow pmu sleep tap together uprobe)
parts += $(addprefix formats/,histogram record registry samples)
parts += $(addprefix base/,facility locked period probe reason registers ring stack tally)
parts += $(addprefix base/,user_stack usercopy)

x86-parts := $(addprefix sources/x86/,batch harvest hook layout netburst pebs records)
x86-parts += $(addprefix sources/x86/netburst,_counter _events _pmu _records _throttle)

pmusamp-y := $(parts:%=kmod/%.o)
pmusamp-$(CONFIG_X86) += $(x86-parts:%=kmod/%.o)

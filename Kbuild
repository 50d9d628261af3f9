# SPDX-License-Identifier: GPL-2.0
obj-m := pmusamp.o

ccflags-y := -I$(src)/kmod -I$(src)/kmod/include -I$(src)/uapi -I$(obj)
ccflags-y += -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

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
ifdef CONFIG_X86_LOCAL_APIC
pmusamp-$(CONFIG_CPU_SUP_INTEL) += $(x86-parts:%=kmod/%.o)
endif

# What this kernel has, for kmod/base/compat.h. Errors must be reported where a
# macro is used, and all of them.
detect-flags = $(filter-out -Wp$(comma)-MMD%,$(c_flags))
detect-flags += $(if $(CONFIG_CC_IS_CLANG),-ferror-limit=0,-ftrack-macro-expansion=0)
symvers := $(abspath $(objtree)/Module.symvers)

quiet_cmd_detect = DETECT  $@
      cmd_detect = $(CONFIG_SHELL) $(src)/kmod/compat/detect.sh $< $(symvers) \
		   $(CC) $(detect-flags) >$@

$(obj)/pmusamp_detected.h: $(src)/kmod/compat/trials.c $(src)/kmod/compat/detect.sh \
			   $(wildcard $(symvers)) FORCE
	$(call if_changed,detect)

$(addprefix $(obj)/,$(pmusamp-y)): $(obj)/pmusamp_detected.h
targets += pmusamp_detected.h

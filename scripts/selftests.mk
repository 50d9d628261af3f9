# SPDX-License-Identifier: MIT
# Tests, workloads and benchmarks. docs/testing.md says where each kind goes.

CACHE := $(abspath $(or $(PMUSAMP_CACHE),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/pmusamp))
HARNESS_DIR := $(CACHE)/linux-source/tools/testing/selftests
HARNESS := $(HARNESS_DIR)/kselftest_harness.h

programs = $(addprefix $(O)/,$(basename $(wildcard $(1))))

KSELFTESTS := $(call programs,selftests/*_test.c)
BENCHMARKS := $(call programs,selftests/bench/*.c)
WORKLOADS := $(call programs,selftests/workloads/*.c selftests/workloads/*.S)
UNIT_TESTS := $(call programs,selftests/unit/*_test.c)
TEST_LIB_OBJECTS := $(call objects,$(wildcard selftests/lib/*.c selftests/lib/*/*.c))

# Sets FLAGS_name and LIBS_name for a workload, and X86_64_ONLY and X86_ONLY to lists of names.
-include selftests/workloads/flags.mk

MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))
FOREIGN := $(if $(filter x86_64,$(MACHINE)),,$(X86_64_ONLY)) \
	$(if $(filter x86_64 i686,$(MACHINE)),,$(X86_ONLY))
WORKLOADS := $(filter-out $(addprefix %/,$(FOREIGN)),$(WORKLOADS))

# On the PATH of every guest, and of a guest whose command names them.
GUEST_COMMON := $(EXAMPLES) $(TOOLS) $(WORKLOADS) $(wildcard selftests/lib/*.sh)
GUEST_NAMED := $(KSELFTESTS) $(BENCHMARKS) $(wildcard selftests/*_test.sh selftests/bench/*.sh)

TEST_CPPFLAGS := -isystem $(HARNESS_DIR) -Iselftests -Iselftests/lib
# The harness's fixtures are global functions without prototypes.
TEST_CFLAGS := -Wno-missing-prototypes -Wno-missing-field-initializers
UNIT_CPPFLAGS := -Iselftests/unit/shim -Ikmod -Ikmod/include -Iuapi
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

.PHONY: selftests
selftests: $(KSELFTESTS) $(BENCHMARKS) $(WORKLOADS) $(UNIT_TESTS)

$(HARNESS):
	$(Q)selftests/vm/fetch source >/dev/null

TEST_OBJECTS := $(TEST_LIB_OBJECTS) $(patsubst $(O)/%,$(O)/obj/%.o,$(KSELFTESTS) $(BENCHMARKS))
$(TEST_OBJECTS): OWN_FLAGS := $(TEST_CPPFLAGS) $(TEST_CFLAGS)
$(TEST_OBJECTS): | $(HARNESS)

$(O)/selftests/libtest.a: $(TEST_LIB_OBJECTS)
	$(Q)mkdir -p $(@D)
	$(Q)rm -f $@
	$(Q)$(AR) rcsD $@ $^

$(KSELFTESTS) $(BENCHMARKS): $(O)/%: $(O)/obj/%.o $(O)/selftests/libtest.a $(ARCHIVES)
	$(call link,$(PROGRAM_LIBS))

WORKLOAD_OBJECTS := $(WORKLOADS:$(O)/%=$(O)/obj/%.o)
$(WORKLOAD_OBJECTS): OWN_FLAGS = $(FLAGS_$(basename $(@F)))
$(WORKLOAD_OBJECTS): $(wildcard selftests/workloads/flags.mk)

$(O)/obj/%.o: %.S
	$(compile)

$(WORKLOADS): $(O)/%: $(O)/obj/%.o
	$(call link,$(FLAGS_$(@F)) $(LIBS_$(@F)))

# Unit tests link with a sanitised copy of both libraries, internal functions included.
UNIT_OBJECTS := $(UNIT_TESTS:$(O)/%=$(O)/obj/%.o)
$(UNIT_OBJECTS): OWN_FLAGS := $(TEST_CPPFLAGS) $(TEST_CFLAGS) $(UNIT_CPPFLAGS) $(SANITIZERS)
$(UNIT_OBJECTS): | $(HARNESS)

$(O)/obj/sanitised/%.o: OWN_FLAGS := $(SANITIZERS)
$(O)/obj/sanitised/%.o: %.c scripts/user.mk | $(UAPI)
	$(compile)

$(O)/selftests/libsanitised.a: \
		$(patsubst $(O)/obj/%,$(O)/obj/sanitised/%,$(LIBPROFILE_OBJECTS) $(LIBUSER_OBJECTS))
	$(Q)mkdir -p $(@D)
	$(Q)rm -f $@
	$(Q)$(AR) qcsD $@ $^

$(UNIT_TESTS): $(O)/%: $(O)/obj/%.o $(O)/selftests/libsanitised.a
	$(call link,$(SANITIZERS) $(PROGRAM_LIBS))

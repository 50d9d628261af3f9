# SPDX-License-Identifier: MIT
# The targets that need the lab or the linters.

KERNEL ?= 6.12
CMD ?= smpl_pebs shares

# Make would expand a '$' in CMD while exporting it.
unexport CMD
export PMUSAMP_BUILD := $(O)

.PHONY: run bench bench-here check check-all soak lint format deps

run: export PMUSAMP_COMMAND := $(value CMD)
run:
	$(Q)scripts/install-packages lab $(KERNEL)
	$(Q)selftests/vm/run --kernel $(KERNEL) $(if $(CPU),--cpu $(CPU)) --named-files \
		$(RUN_FLAGS) -- "$$PMUSAMP_COMMAND"

bench:
	$(Q)scripts/install-packages lab $(KERNEL)
	$(Q)KERNEL=$(KERNEL) CPU=$(CPU) RUN_FLAGS='$(RUN_FLAGS)' selftests/bench/in_guests.sh $(ONLY)

# The one target that loads modules into the running kernel. It unloads them again.
bench-here: all $(BENCHMARKS) $(O)/selftests/workloads/chores
	$(Q)scripts/build-module $(KDIR) selftests/bench/floor $(MODULE_DIR)-floor $(KBUILD_ARGS)
	$(Q)mkdir -p $(O)/bench/here
	$(Q)cp pmusamp.ko $(MODULE_DIR)-floor/bench_floor.ko $(O)/bench/here
	$(Q)cd $(O)/bench/here && $(if $(filter 0,$(shell id -u)),,sudo) env \
		PATH="$(BENCH_PATH):$$PATH:/usr/sbin:/sbin" BENCH_PERCENT=$(BENCH_PERCENT) \
		BENCH_REPEATS=$(BENCH_REPEATS) $(CURDIR)/selftests/bench/on_this_machine.sh "$$PWD" $(ONLY)

BENCH_PATH = $(abspath $(O))/bin:$(abspath $(O))/selftests/bench:$(abspath $(O))/selftests/workloads

deps:
	$(Q)scripts/install-packages all

check: deps
	$(Q)selftests/vm/check $(if $(filter command,$(origin KERNEL)),--kernel $(KERNEL)) \
		$(foreach word,$(ONLY),'$(word)')

check-all: deps
	$(Q)selftests/vm/check --all

soak: deps
	$(Q)selftests/vm/soak $(if $(MINUTES),--minutes $(MINUTES)) $(if $(SEED),--seed $(SEED)) \
		$(foreach word,$(ONLY),'$(word)')

lint: deps
	$(Q)selftests/vm/check lint/

format:
	$(Q)scripts/lint format

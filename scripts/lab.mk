# SPDX-License-Identifier: MIT
# The targets that need the lab or the linters.

KERNEL ?= 6.12
CMD ?= smpl_pebs shares

# Make would expand a '$' in CMD while exporting it.
unexport CMD
export PMUSAMP_BUILD := $(O)

.PHONY: run bench check soak lint format deps

run: export PMUSAMP_COMMAND := $(value CMD)
run:
	$(Q)scripts/install-packages lab $(KERNEL)
	$(Q)selftests/vm/run --kernel $(KERNEL) $(if $(CPU),--cpu $(CPU)) --named-files \
		$(RUN_FLAGS) -- "$$PMUSAMP_COMMAND"

bench:
	$(Q)scripts/install-packages lab $(KERNEL)
	$(Q)selftests/vm/run --kernel $(KERNEL) $(if $(CPU),--cpu $(CPU)) --icount --smp 1 \
		--timeout 1200 $(RUN_FLAGS) -- sample_cost.sh

deps:
	$(Q)scripts/install-packages all

check: deps
	$(Q)selftests/vm/check $(if $(filter command,$(origin KERNEL)),--kernel $(KERNEL)) \
		$(foreach word,$(ONLY),'$(word)')

soak: deps
	$(Q)selftests/vm/soak $(if $(MINUTES),--minutes $(MINUTES)) $(if $(SEED),--seed $(SEED)) \
		$(foreach word,$(ONLY),'$(word)')

lint: deps
	$(Q)selftests/vm/check lint/

format:
	$(Q)scripts/lint format

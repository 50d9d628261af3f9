# SPDX-License-Identifier: MIT
# 'make fuzz': libFuzzer on the reader of profiles and on every output of a report.

FUZZ_CORPUS ?= $(O)/fuzz/corpus
FUZZ_FLAGS ?= -max_total_time=60
FUZZ_CFLAGS := -O1 -g -fsanitize=fuzzer-no-link $(SANITIZERS)
# The limit on one allocation is just above libzstd's largest window.
FUZZ_LIMITS := -max_len=16384 -malloc_limit_mb=130 -timeout=60 -close_fd_mask=3

.PHONY: fuzz
fuzz:
	$(Q)scripts/install-packages lab fuzz
	$(Q)$(MAKE) O=$(O)/fuzz CC=clang CFLAGS='$(FUZZ_CFLAGS)' WERROR=0 $(O)/fuzz/fuzzer
	$(Q)mkdir -p $(FUZZ_CORPUS)
	$(Q)PYTHONPATH=selftests python3 -B -m report.seeds $(FUZZ_CORPUS)
	$(Q)DEBUGINFOD_URLS= $(O)/fuzz/fuzzer $(FUZZ_LIMITS) -artifact_prefix=$(O)/fuzz/ \
		$(FUZZ_FLAGS) $(FUZZ_CORPUS)

$(O)/fuzzer: $(call objects,selftests/fuzz/report.c tools/cli.c $(wildcard tools/report/*.c)) \
		$(ARCHIVES)
	$(call link,-fsanitize=fuzzer $(PROGRAM_LIBS))

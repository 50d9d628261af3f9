# SPDX-License-Identifier: MIT
# 'make help' lists the targets. Kbuild describes the module.

O		:= build
KDIR		?= /lib/modules/$(shell uname -r)/build
PREFIX		?= /usr/local
BINDIR		:= $(PREFIX)/bin
LIBDIR		:= $(PREFIX)/lib
INCLUDEDIR	:= $(PREFIX)/include

VERSION		:= 0.1.0
SOVERSION	:= 0

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:

ifeq ($(V),1)
Q :=
say := @:
else
Q := @
say := @$(if $(findstring s,$(firstword -$(MAKEFLAGS))),:,printf '  %-7s %s\n')
endif

.PHONY: all module module-objects clean help
all: user module

include scripts/user.mk
include scripts/selftests.mk
include scripts/install.mk
include scripts/lab.mk
include scripts/fuzz.mk

define NO_HEADERS
There are no kernel headers in $(KDIR), so pmusamp.ko cannot be built.
  For the running kernel:  sudo apt-get install linux-headers-$(shell uname -r)
  For another kernel:      make KDIR=/path/to/its/build
  To try it in a guest:    make run
endef

module-objects: export MESSAGE = $(NO_HEADERS)
module-objects:
	@test -f $(KDIR)/Makefile || { echo "$$MESSAGE" >&2; exit 1; }
	$(say) KBUILD pmusamp.ko
	$(Q)scripts/build-module $(KDIR) . $(MODULE_DIR) $(KBUILD_ARGS)

module: module-objects
	$(Q)cp $(MODULE_DIR)/pmusamp.ko pmusamp.ko

# Each kernel has its own objects: packaged headers can be older than any of them.
MODULE_DIR = $(O)/kmod/$(shell realpath -m $(KDIR) | cksum | cut -d ' ' -f 1)
KBUILD_ARGS = $(foreach name,ARCH CROSS_COMPILE LLVM C W V,$(if $($(name)),$(name)=$($(name))))

# Only what the build makes, since O may name a directory that holds more.
clean:
	$(Q)rm -rf pmusamp.ko $(addprefix $(O)/,bin include lib obj selftests kmod lab lint logs \
		bench deb fuzz i386 arm64 make.lock)
	$(Q)test ! -d $(O) || rmdir --ignore-fail-on-non-empty $(O)

define HELP
make [KDIR=DIR] [O=DIR]    pmusamp.ko, and the libraries and programs in $(O)/
make module | make user    one of those halves
make install | uninstall   with DESTDIR, PREFIX ($(PREFIX)) and KDIR
make deb                   Debian packages, in $(O)/deb/
make run                   a command in a guest with an emulated PMU:
                           [CPU=skylake] [KERNEL=6.12] [CMD='smpl_pebs ./app']
make check                 the linters, and tests of every feature
make check-all             also every emulated CPU and kernel; twice as long
make check ONLY=WORDS      those of all tests whose names match
make check KERNEL=NAME     each guest test once, on that kernel
make soak [MINUTES=30] [SEED=N] [ONLY=WORDS]
                           random calls, races and failing allocations on a debug kernel
make check-packages        install both ways in guests with a Debian root; slow
make abi-baseline          renew the interfaces that check compares with
make bench [ONLY=CASES]    guest instructions for each sample, against perf record:
                           [CPU=icelake] [KERNEL=6.12]
make bench-here            the same in wall time, with the module loaded on this machine
make fuzz [FUZZ_FLAGS=...] libFuzzer on the reader of profiles, for a minute
make lint                  the static checks alone
make format                apply .clang-format
make deps                  install the Debian packages that run and check need
make clean                 remove what was built; the lab's cache stays
V=1 shows commands, and WERROR=1 makes warnings errors.
endef

help: export MESSAGE = $(HELP)
help:
	@echo "$$MESSAGE"

# For scripts: print-NAME prints a variable.
print-%:
	@echo '$($*)'

-include $(shell find $(O)/obj -name '*.d' 2>/dev/null)

# SPDX-License-Identifier: GPL-2.0
# Builds the format against an installed pmusamp: make [KDIR=DIR] [PREFIX=DIR]

KDIR	?= /lib/modules/$(shell uname -r)/build
PREFIX	?= /usr/local
RELEASE	:= $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' $(KDIR)/include/generated/utsrelease.h)
PMUSAMP	:= $(PREFIX)/lib/pmusamp

modules modules_install clean:
	$(MAKE) -C $(KDIR) M=$(CURDIR) KCPPFLAGS=-I$(PMUSAMP)/include \
		KBUILD_EXTRA_SYMBOLS=$(PMUSAMP)/$(RELEASE)/Module.symvers $@

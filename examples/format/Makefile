# SPDX-License-Identifier: GPL-2.0
# Builds the format against an installed pmusamp: make [KDIR=DIR] [PREFIX=DIR]

KDIR	?= /lib/modules/$(shell uname -r)/build
PREFIX	?= $(if $(wildcard /usr/local/lib/pmusamp/include),/usr/local,/usr)
RELEASE	:= $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' $(KDIR)/include/generated/utsrelease.h)
PMUSAMP	:= $(PREFIX)/lib/pmusamp
# Where 'make install' leaves the list of pmusamp's exports, and where DKMS does.
SYMBOLS	:= $(firstword $(wildcard $(PMUSAMP)/$(RELEASE)/Module.symvers \
	/var/lib/dkms/pmusamp/kernel-$(RELEASE)-*/Module.symvers))

modules modules_install clean:
	$(if $(SYMBOLS)$(filter clean,$@),,$(error pmusamp is not installed for Linux $(RELEASE), \
		by DKMS or under PREFIX=$(PREFIX); install it first))
	$(MAKE) -C $(KDIR) M=$(CURDIR) KCPPFLAGS=-I$(PMUSAMP)/include \
		KBUILD_EXTRA_SYMBOLS=$(SYMBOLS) $@

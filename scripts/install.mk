# SPDX-License-Identifier: MIT
# 'make install'.

KERNEL_RELEASE = $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' \
	$(KDIR)/include/generated/utsrelease.h)
HEADER_DIRS := $(O)/include libuser/include libprofile/include

.PHONY: install install-module install-user
install: install-module install-user

# A format module in another tree needs Module.symvers, and headers that are kept
# apart from user space's.
install-module: module
	$(say) INSTALL $(DESTDIR)/lib/modules/$(KERNEL_RELEASE)/extra/pmusamp.ko
	$(Q)install -D -m 644 -t "$(DESTDIR)/lib/modules/$(KERNEL_RELEASE)/extra" pmusamp.ko
	$(Q)install -D -m 644 -t "$(DESTDIR)$(LIBDIR)/pmusamp/$(KERNEL_RELEASE)" \
		$(MODULE_DIR)/Module.symvers
	$(Q)install -D -m 644 -t "$(DESTDIR)$(LIBDIR)/pmusamp/include" uapi/pmusamp.h
	$(Q)install -D -m 644 -t "$(DESTDIR)$(LIBDIR)/pmusamp/include/pmusamp" kmod/include/pmusamp/*.h
ifeq ($(DESTDIR),)
	$(Q)depmod $(KERNEL_RELEASE)
endif

install-user: user
	$(say) INSTALL $(DESTDIR)$(PREFIX)
	$(Q)install -D -m 755 -t "$(DESTDIR)$(BINDIR)" $(O)/bin/smpl_pebs $(TOOLS)
	$(Q)install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(ARCHIVES) $(SHARED)
	$(Q)cp -P $(foreach name,$(LIBRARIES),$(O)/lib/$(name).so $(O)/lib/$(name).so.$(SOVERSION)) \
		"$(DESTDIR)$(LIBDIR)"
	$(Q)for dir in $(HEADER_DIRS); do \
		for header in $$(find $$dir -name '*.h' -printf '%P\n'); do \
			install -D -m 644 $$dir/$$header "$(DESTDIR)$(INCLUDEDIR)/$$header" || exit; \
		done; \
	done
ifeq ($(DESTDIR),)
	$(Q)test "$$(id -u)" != 0 || ldconfig
endif

# SPDX-License-Identifier: MIT
# 'make install', 'make uninstall' and 'make deb'. docs/install.md says what goes where.

DATADIR		:= $(PREFIX)/share
UDEVDIR		:= $(PREFIX)/lib/udev
# What a format module in another tree needs. It is the same for every architecture.
FORMATDIR	:= $(PREFIX)/lib/pmusamp
DKMSDIR		:= $(PREFIX)/src/pmusamp-$(VERSION)
COMPLETIONDIR	:= $(DATADIR)/bash-completion/completions
MANIFEST	:= $(FORMATDIR)/manifest

KERNEL_RELEASE = $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' \
	$(KDIR)/include/generated/utsrelease.h)

FILES = scripts/install-files "$(DESTDIR)" "$(MANIFEST)"
FILL_IN = sed -e '/SPDX-License/d' \
	$(foreach name,VERSION PREFIX LIBDIR INCLUDEDIR,-e 's|@$(name)@|$($(name))|')
# Under DESTDIR these are left to whoever deploys the files.
DEPMOD = $(if $(DESTDIR),:,PATH="$$PATH:/usr/sbin:/sbin" depmod)
LDCONFIG = $(if $(DESTDIR),:,test "$$(id -u)" != 0 || PATH="$$PATH:/usr/sbin:/sbin" ldconfig)

.PHONY: install install-module install-dkms install-module-support install-user uninstall
install: install-module install-dkms install-user

install-module: module-objects install-module-support
	$(say) INSTALL "$(DESTDIR)/lib/modules/$(KERNEL_RELEASE)/extra/pmusamp.ko"
	$(Q)$(FILES) copy /lib/modules/$(KERNEL_RELEASE)/extra $(MODULE_DIR)/pmusamp.ko
	$(Q)$(FILES) copy "$(FORMATDIR)/$(KERNEL_RELEASE)" $(MODULE_DIR)/Module.symvers
	$(Q)$(DEPMOD) $(KERNEL_RELEASE)

install-dkms: install-module-support
	$(say) INSTALL "$(DESTDIR)$(DKMSDIR)"
	$(Q)$(FILES) tree "$(DKMSDIR)" . Kbuild kmod uapi
	$(Q)$(FILES) copy "$(DKMSDIR)" packaging/dkms/keep-symbols
	$(Q)$(FILL_IN) packaging/dkms/dkms.conf.in | $(FILES) write "$(DKMSDIR)/dkms.conf"

# A format's headers are kept apart from user space's.
install-module-support:
	$(Q)$(FILES) tree "$(FORMATDIR)/include" uapi .
	$(Q)$(FILES) tree "$(FORMATDIR)/include" kmod/include .
	$(Q)$(FILES) copy "$(UDEVDIR)/rules.d" packaging/60-pmusamp.rules

install-user: user
	$(say) INSTALL "$(DESTDIR)$(PREFIX)"
	$(Q)$(FILES) copy "$(BINDIR)" $(O)/bin/smpl_pebs $(TOOLS)
	$(Q)$(FILES) copy "$(LIBDIR)" $(ARCHIVES) $(SHARED)
	$(Q)set -e; for name in $(LIBRARIES); do \
		$(FILES) link "$(LIBDIR)/$$name.so.$(SOVERSION)" $$name.so.$(VERSION); \
		$(FILES) link "$(LIBDIR)/$$name.so" $$name.so.$(VERSION); \
		$(FILL_IN) packaging/$${name#lib}.pc.in | \
			$(FILES) write "$(LIBDIR)/pkgconfig/$${name#lib}.pc"; \
	done
	$(Q)$(FILES) copy "$(INCLUDEDIR)/linux" $(UAPI)
	$(Q)$(FILES) tree "$(INCLUDEDIR)" libuser/include .
	$(Q)$(FILES) tree "$(INCLUDEDIR)" libprofile/include .
	$(Q)$(FILES) copy "$(DATADIR)/man/man1" packaging/man/*.1
	$(Q)$(FILES) write "$(COMPLETIONDIR)/pmusamp" <packaging/completion.bash
	$(Q)$(FILES) link "$(COMPLETIONDIR)/smpl_pebs" pmusamp
	$(Q)$(FILES) tree "$(DATADIR)/doc/pmusamp" . README.md SECURITY.md docs examples
	$(Q)$(LDCONFIG)

# The module goes from every kernel that it was installed for.
uninstall: RELEASES = $(sort $(shell sed -n 's|^/lib/modules/\(.*\)/extra/pmusamp.ko$$|\1|p' \
	"$(DESTDIR)$(MANIFEST)" 2>/dev/null))
uninstall:
	$(say) REMOVE "$(DESTDIR)$(PREFIX)"
	$(Q)$(FILES) remove
	$(Q)set -e; for release in $(RELEASES); do \
		test ! -f /lib/modules/$$release/modules.dep || $(DEPMOD) $$release; \
	done
	$(Q)$(LDCONFIG)

.PHONY: deb abi-baseline check-packages
deb:
	$(say) DEB $(O)/deb
	$(Q)packaging/build-deb $(VERSION) $(O)/deb

abi-baseline: $(SHARED)
	$(Q)packaging/abi/tool renew $(O)

check-packages: deps
	$(Q)selftests/vm/check-packages $(ONLY)

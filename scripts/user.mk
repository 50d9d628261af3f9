# SPDX-License-Identifier: MIT
# The libraries, the examples and the tools.

ifneq ($(CROSS_COMPILE),)
CC := $(CROSS_COMPILE)gcc
AR := $(CROSS_COMPILE)ar
endif

CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wstrict-prototypes -Wundef \
	-Wformat=2 -Wno-unused-parameter $(if $(filter 1,$(WERROR)),-Werror)
USER_CPPFLAGS := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DPMUSAMP_RELEASE=$(VERSION) \
	-I$(O)/include -Ilibuser/include -Ilibprofile/include -iquote libprofile -iquote tools
USER_CFLAGS := -std=gnu11 $(WARNINGS)

# Debian's cross compilers would look in their own C library before a sysroot's.
ifneq ($(SYSROOT),)
MULTIARCH := $(shell $(CC) -print-multiarch)
SYSROOT_LIBS := $(SYSROOT)/usr/lib/$(MULTIARCH) $(SYSROOT)/lib/$(MULTIARCH)
CC += --sysroot=$(SYSROOT) -isystem $(SYSROOT)/usr/include/$(MULTIARCH) \
	-isystem $(SYSROOT)/usr/include -B$(firstword $(SYSROOT_LIBS)) \
	$(foreach dir,$(SYSROOT_LIBS),-L$(dir) -Wl,-rpath-link,$(dir))
endif

objects = $(patsubst %,$(O)/obj/%.o,$(basename $(1)))

LIBUSER_OBJECTS := $(call objects,$(wildcard libuser/*.c))
LIBUSER_LIBS := -lpfm -lpthread
LIBPROFILE_OBJECTS := $(call objects,$(wildcard libprofile/*.c libprofile/*/*.c))
LIBPROFILE_LIBS := -liberty -ldw -lelf -lzstd -lz -lm

LIBRARIES := libpmusamp-profile libpmusamp
ARCHIVES := $(LIBRARIES:%=$(O)/lib/%.a)
SHARED := $(LIBRARIES:%=$(O)/lib/%.so.$(VERSION))

EXAMPLES := $(patsubst examples/%.c,$(O)/bin/%,$(wildcard examples/*.c))
TOOL_OBJECTS := $(call objects,$(wildcard tools/*.c tools/*/*.c))
TOOLS := $(if $(TOOL_OBJECTS),$(O)/bin/pmusamp)

UAPI := $(patsubst uapi/%,$(O)/include/linux/%,$(wildcard uapi/*.h))

# Programs take the archives, so that they run from the build directory as they are.
PROGRAM_LIBS := -Wl,--as-needed $(LIBPROFILE_LIBS) $(LIBUSER_LIBS)

define compile
$(say) CC $<
$(Q)mkdir -p $(@D)
$(Q)$(CC) $(USER_CPPFLAGS) $(CPPFLAGS) $(USER_CFLAGS) $(CFLAGS) $(OWN_FLAGS) -MMD -MP -c -o $@ $<
endef

# $(call link,ARGUMENTS)
define link
$(say) LD $@
$(Q)mkdir -p $(@D)
$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o %.a %.so.$(VERSION),$^) $(1) $(LDLIBS)
endef

.PHONY: user uapi
uapi: $(UAPI)
user: $(ARCHIVES) $(SHARED) $(EXAMPLES) $(TOOLS)

$(O)/include/linux/%.h: uapi/%.h
	$(Q)install -D -m 644 $< $@

$(O)/obj/%.o: %.c scripts/user.mk | $(UAPI)
	$(compile)

$(LIBUSER_OBJECTS) $(LIBPROFILE_OBJECTS): OWN_FLAGS := -fPIC

$(O)/lib/libpmusamp.a: $(LIBUSER_OBJECTS)
$(O)/lib/libpmusamp-profile.a: $(LIBPROFILE_OBJECTS)
$(ARCHIVES):
	$(say) AR $@
	$(Q)mkdir -p $(@D)
	$(Q)rm -f $@
	$(Q)$(AR) rcsD $@ $^

SHARED_FLAGS = -shared -Wl,-z,defs,-soname,$*.so.$(SOVERSION),--version-script,$(filter %.map,$^)

$(O)/lib/libpmusamp.so.$(VERSION): $(LIBUSER_OBJECTS) libuser/libpmusamp.map
# libpmusamp does not export its matcher of misspelt names.
$(O)/lib/libpmusamp-profile.so.$(VERSION): $(LIBPROFILE_OBJECTS) $(O)/obj/libuser/nearest.o \
	libprofile/libpmusamp-profile.map $(O)/lib/libpmusamp.so.$(VERSION)
$(SHARED): $(O)/lib/%.so.$(VERSION):
	$(call link,$(SHARED_FLAGS) $(PROGRAM_LIBS))
	$(Q)ln -sf $(@F) $(@D)/$*.so.$(SOVERSION)
	$(Q)ln -sf $(@F) $(@D)/$*.so

$(EXAMPLES): $(O)/bin/%: $(O)/obj/examples/%.o $(ARCHIVES)
	$(call link,$(PROGRAM_LIBS))

$(O)/bin/pmusamp: $(TOOL_OBJECTS) $(ARCHIVES)
	$(call link,$(PROGRAM_LIBS))

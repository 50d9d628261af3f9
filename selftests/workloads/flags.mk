# SPDX-License-Identifier: MIT
# Tests rely on these programs' instructions and source lines, whatever CFLAGS says.
FLAGS_shares := -O2 -g
FLAGS_misses := -O2 -g
FLAGS_scenes := -O2 -g -pthread
FLAGS_mallocs := -O2 -g -pthread -fno-omit-frame-pointer

# The archive has the symbols that Debian strips from the shared library.
LIBS_squeeze := -l:libbz2.a

# Needs no 32-bit C library.
FLAGS_frames32 := -m32 -nostdlib -static
X86_ONLY += frames32

FLAGS_duet := -nostdlib -static
X86_64_ONLY += duet
X86_64_ONLY += unprobeable
# Every function keeps its name, its code and its calls.
AS_WRITTEN := -fno-ipa-icf -fno-ipa-cp -fno-ipa-sra -fno-optimize-sibling-calls
FLAGS_stories := -O2 -g $(AS_WRITTEN) -pthread
FLAGS_callers := -O2 -g $(AS_WRITTEN) -fomit-frame-pointer
FLAGS_callers_fp := -O2 -g $(AS_WRITTEN) -fno-omit-frame-pointer -fno-shrink-wrap
X86_ONLY += jit
# Static, or a stray sample in a library would have its symbols read in one run only.
FLAGS_chores := -O2 -g $(AS_WRITTEN) -fno-omit-frame-pointer -static

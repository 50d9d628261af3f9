/* SPDX-License-Identifier: MIT */
/* The kernel's harness, with a time limit that suits an emulator on a busy host. */
#include_next <kselftest_harness.h>

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 600

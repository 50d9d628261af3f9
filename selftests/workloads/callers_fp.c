// SPDX-License-Identifier: MIT
/* The same program as "callers", built with frame pointers. */
#define WITH_FRAME_POINTERS
#include "callers.c" /* NOLINT(bugprone-suspicious-include) */

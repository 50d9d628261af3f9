// SPDX-License-Identifier: MIT
/*
 * shares, without shared libraries. A stray sample in one would make a profiler
 * read its symbols in some runs and not in others.
 */
#include "shares.c" /* NOLINT(bugprone-suspicious-include) */

/* SPDX-License-Identifier: MIT */
/* The attribute is no part of the binary interface. */
#define __printf(...)

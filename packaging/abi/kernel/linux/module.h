/* SPDX-License-Identifier: MIT */
/* Left opaque, so that the baseline does not depend on a kernel. */
struct module;

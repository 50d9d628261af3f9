// SPDX-License-Identifier: MIT
#include "demangle.h"
#include "util.h"

char *demangle(const char *name)
{
	return NULL;
}

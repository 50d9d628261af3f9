// SPDX-License-Identifier: MIT
/* C++ and Rust names, through libiberty. */
#include <setjmp.h>
#include <stdio.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <libiberty/demangle.h>

#include "demangle.h"
#include "util.h"

#define OPTIONS (DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP)
#define BASE_62 "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

struct output {
	jmp_buf full;
	size_t length;
	char text[MAX_DEMANGLED_BYTES];
};

/* Back references let a short name stand for gigabytes, so leave at the limit. */
static void append(const char *text, size_t length, void *data)
{
	struct output *output = data;

	if (length >= sizeof(output->text) - output->length)
		longjmp(output->full, 1);
	memcpy(output->text + output->length, text, length);
	output->length += length;
}

/*
 * libiberty counts through the lifetimes of a Rust "for<...>" even where it prints
 * nothing, so a name that claims 62^10 of them would never come back.
 */
static bool claims_many_lifetimes(const char *name)
{
	for (name = strchr(name, 'G'); name; name = strchr(name + 1, 'G')) {
		const size_t digits = strspn(name + 1, BASE_62);

		if ((name[-1] == 'F' || name[-1] == 'D') && digits > 2 &&
		    name[1 + digits] == '_')
			return true;
	}
	return false;
}

static bool demangle_into(struct output *output, const char *name)
{
	if (setjmp(output->full))
		return false;
	/* Rust first: its older names are valid C++, with a hash at the end. */
	output->length = 0;
	if (rust_demangle_callback(name, OPTIONS, append, output))
		return true;
	output->length = 0;
	return cplus_demangle_v3_callback(name, OPTIONS, append, output);
}

char *demangle(const char *name)
{
	char bare[MAX_DEMANGLED_BYTES], *demangled;
	struct output output;
	size_t length;

	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
		return NULL;
	/* "@plt", "@VERSION" and " [module]" are our own additions. */
	length = strcspn(name, "@ ");
	if (length >= sizeof(bare))
		return NULL;
	*(char *)mempcpy(bare, name, length) = '\0';

	if ((bare[1] == 'R' && claims_many_lifetimes(bare)) ||
	    !demangle_into(&output, bare) || !output.length ||
	    asprintf(&demangled, "%.*s%s", (int)output.length, output.text,
		     name + length) < 0)
		return NULL;
	return demangled;
}

// SPDX-License-Identifier: MIT
/* The source line of an instruction, and the inlined calls that led to it. */
#include <dwarf.h>

#include "debuginfo.h"

const char *image_source(struct image *image, uint64_t address, int *line)
{
	Dwarf_Line *row;
	Dwarf_Die unit;

	if (!debuginfo_unit(image, address, &unit))
		return NULL;
	row = dwarf_getsrc_die(&unit, address);
	if (!row || dwarf_lineno(row, line))
		return NULL;
	return dwarf_linesrc(row, NULL, NULL);
}

static struct source_frame caller_of(Dwarf_Die *call)
{
	struct source_frame frame = {};
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute),
			    &file) ||
	    dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute),
			    &line) ||
	    dwarf_getsrcfiles(dwarf_diecu(call, &unit, NULL, NULL), &files,
			      NULL))
		return frame;
	frame.file = dwarf_filesrc(files, file, NULL, NULL);
	frame.line = MIN(line, INT_MAX);
	return frame;
}

int image_frames(struct image *image, uint64_t address,
		 struct source_frame frames[MAX_SOURCE_FRAMES])
{
	Dwarf_Die scopes[MAX_SCOPES];
	int last = 0;

	frames[0] = (struct source_frame){};
	frames[0].file = image_source(image, address, &frames[0].line);
	for (int i = debuginfo_scopes(image, address, scopes); i--;) {
		if (dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine)
			continue;
		/* Of too long a chain, the outer inlined calls are left out. */
		if (last + 1 < MAX_SOURCE_FRAMES)
			frames[last++].function =
				debuginfo_function(image, &scopes[i]);
		frames[last] = caller_of(&scopes[i]);
	}
	return last + 1;
}

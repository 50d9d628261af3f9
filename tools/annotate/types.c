// SPDX-License-Identifier: MIT
/* The type of a variable, from DWARF. */
#include <dwarf.h>
#include <inttypes.h>

#include "annotate.h"

#define MAX_DERIVATIONS 16
#define MAX_DIMENSIONS 8

static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(
		dwarf_attr_integrate(die, DW_AT_type, &attribute), type);
}

static const char *keyword_of(Dwarf_Die *type)
{
	Dwarf_Die unit;
	const int language =
		dwarf_srclang(dwarf_diecu(type, &unit, NULL, NULL));

	/* Other languages call a type by its name alone. */
	if (dwarf_diename(type) && language != DW_LANG_C &&
	    language != DW_LANG_C89 && language != DW_LANG_C99 &&
	    language != DW_LANG_C11 && language != -1)
		return "";
	switch (dwarf_tag(type)) {
	case DW_TAG_structure_type:
		return "struct ";
	case DW_TAG_class_type:
		return "class ";
	case DW_TAG_union_type:
		return "union ";
	case DW_TAG_enumeration_type:
		return "enum ";
	default:
		return "";
	}
}

static const char *qualifier_of(int tag)
{
	switch (tag) {
	case DW_TAG_const_type:
		return "const";
	case DW_TAG_volatile_type:
		return "volatile";
	case DW_TAG_restrict_type:
		return "restrict";
	case DW_TAG_atomic_type:
		return "_Atomic";
	default:
		return NULL;
	}
}

static const char *pointer_of(int tag)
{
	switch (tag) {
	case DW_TAG_pointer_type:
		return "*";
	case DW_TAG_reference_type:
		return "&";
	case DW_TAG_rvalue_reference_type:
		return "&&";
	case DW_TAG_ptr_to_member_type:
		return "::*";
	default:
		return NULL;
	}
}

static void prepend(char text[DESCRIPTION_BYTES], const char *first,
		    const char *second)
{
	char joined[DESCRIPTION_BYTES] = "";

	describe(joined, "%s%s%s", first, second, text);
	memcpy(text, joined, sizeof(joined));
}

static void add_dimensions(char text[DESCRIPTION_BYTES], Dwarf_Die *array)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;
	Dwarf_Die range;

	for (int nr = 0, end = dwarf_child(array, &range);
	     !end && nr < MAX_DIMENSIONS;
	     nr++, end = dwarf_siblingof(&range, &range)) {
		if (!dwarf_formudata(dwarf_attr(&range, DW_AT_count,
						&attribute),
				     &number))
			describe(text, "[%" PRIu64 "]", number);
		else if (!dwarf_formudata(dwarf_attr(&range, DW_AT_upper_bound,
						     &attribute),
					  &number))
			describe(text, "[%" PRIu64 "]", number + 1);
		else
			describe(text, "[]");
	}
}

/* Builds a declarator from the outside in, as C reads it: "int (*)[4]". */
void describe_type(char text[DESCRIPTION_BYTES], Dwarf_Die *variable)
{
	char qualifiers[DESCRIPTION_BYTES] = "";
	const char *keyword = "", *name = "void";
	Dwarf_Die type = *variable;

	for (int i = 0; i < MAX_DERIVATIONS && type_of(&type, &type); i++) {
		const int tag = dwarf_tag(&type);
		const char *qualifier = qualifier_of(tag);

		if (qualifier) {
			if (!strstr(qualifiers, qualifier))
				describe(qualifiers, "%s ", qualifier);
		} else if (pointer_of(tag) && !dwarf_diename(&type)) {
			prepend(text, pointer_of(tag), qualifiers);
			qualifiers[0] = '\0';
		} else if (tag == DW_TAG_array_type ||
			   tag == DW_TAG_subroutine_type) {
			if (text[0] == '*' || text[0] == '&') {
				prepend(text, "(", "");
				describe(text, ")");
			}
			if (tag == DW_TAG_array_type)
				add_dimensions(text, &type);
			else
				describe(text, "()");
		} else {
			keyword = keyword_of(&type);
			name = dwarf_diename(&type) ?: "{...}";
			break;
		}
	}
	prepend(text, name, text[0] && text[0] != '[' ? " " : "");
	prepend(text, qualifiers, keyword);
	if (text[strlen(text) - !!text[0]] == ' ')
		text[strlen(text) - 1] = '\0';
}

/* SPDX-License-Identifier: MIT */
/* What the parts of "pmusamp annotate" share. They print to standard output. */
#ifndef TOOLS_ANNOTATE_H
#define TOOLS_ANNOTATE_H

#include <elfutils/libdw.h>

#include "read/recording.h"

struct annotate_options {
	const char *source_directory; /* or NULL */
	bool full;
};

/* Some samples, and the sum of their periods. */
struct cost {
	uint64_t samples, events;
};

/* A sampled instruction. */
struct point {
	const struct hit *hit;
	struct location location;
	struct cost cost;
	const char *inlined; /* what was asked for, if that is inlined */
};

/* One event's samples in a function, or in the inlined calls that it holds. */
struct subject {
	const struct recorded_event *event;
	struct image *image;
	const struct symbol *symbol;
	const char *inlined;
	const struct point *points; /* by address */
	size_t nr_points;
	struct weight weight;
};

struct subjects {
	struct point *points;
	size_t nr_points;
	struct subject *subjects; /* by event, and then heaviest first */
	size_t nr;
};

/* Finds the sampled functions that @name means. There may be none. */
int subjects_find(struct subjects *found, const struct hit *hits,
		  size_t nr_hits, const char *name);
void subjects_free(struct subjects *found);
/* Tells the user why there are none. */
void subjects_explain(struct recording *recording, const struct hit *hits,
		      size_t nr_hits, const char *name);

/* As image_frames(), but the last is the subject and has its name. */
int subject_frames(const struct subject *subject, uint64_t address,
		   struct source_frame frames[MAX_SOURCE_FRAMES]);

/* The three sections. The first and the last need DWARF. */
int print_lines(const struct subject *subject,
		const struct annotate_options *options);
int print_instructions(const struct subject *subject,
		       const struct annotate_options *options);
int print_variables(const struct subject *subject);

/* Rows have a cost, a @label such as an address, and text that is cut to fit. */
void print_titles(const struct subject *subject, const char *label,
		  const char *text);
/* @cost may be NULL. The text may come from anywhere. */
void print_row(const struct subject *subject, const struct cost *cost,
	       const char *label, const char *format, ...)
	__attribute__((format(printf, 4, 5)));

#define DESCRIPTION_BYTES 256

/* A variable's type, spelt roughly as in C. */
void describe_type(char text[DESCRIPTION_BYTES], Dwarf_Die *variable);
/* Where its value is at @address. @function is the outermost of its scopes. */
void describe_place(char text[DESCRIPTION_BYTES], const struct image *image,
		    Dwarf_Die *function, Dwarf_Die *variable, uint64_t address);
/* Adds to a description, as far as there is room. */
void describe(char text[DESCRIPTION_BYTES], const char *format, ...)
	__attribute__((format(printf, 2, 3)));

static inline void cost_add(struct cost *sum, const struct cost *part)
{
	sum->samples += part->samples;
	sum->events += part->events;
}

/* The file with the image's code. A kernel has only its vmlinux. */
static inline const struct elf_file *code_file(const struct image *image)
{
	return image->file.elf ? &image->file : &image->debug;
}

#endif /* TOOLS_ANNOTATE_H */

// SPDX-License-Identifier: MIT
/* The disassembly, with each instruction's samples and where it came from. */
#include <inttypes.h>

#include "disassembler.h"
#include "head.h"

/* A function up to this size is shown whole; of others, what is near a sample. */
#define SHORT_FUNCTION_BYTES 256
#define CONTEXT_BYTES 32
#define MAX_FUNCTION_BYTES (16 << 20)
#define LABEL_BYTES 24

struct listing {
	const struct subject *subject;
	int digits; /* of an address */
	char blank[LABEL_BYTES];
	char source[DESCRIPTION_BYTES]; /* of the last instruction shown */
};

static void begin(struct listing *listing, const struct subject *subject)
{
	char title[LABEL_BYTES];
	const int digits = snprintf(title, sizeof(title), "%" PRIx64,
				    subject->symbol->end);

	*listing = (struct listing){ .subject = subject,
				     .digits = MIN(MAX(digits, 7), 16) };
	memset(listing->blank, ' ', listing->digits);
	snprintf(title, sizeof(title), "%*s", listing->digits, "Address");
	print_titles(subject, title, "Instruction");
}

static void print_source(struct listing *listing, uint64_t address)
{
	struct source_frame frames[MAX_SOURCE_FRAMES];
	const int nr = image_frames(listing->subject->image, address, frames);
	char source[DESCRIPTION_BYTES] = "";

	if (!frames[0].file)
		return;
	describe(source, "%s:%d", basename(frames[0].file), frames[0].line);
	if (nr > 1)
		describe(source, " in %s", frames[0].function);
	if (!strcmp(source, listing->source))
		return;
	memcpy(listing->source, source, sizeof(source));
	print_row(listing->subject, NULL, listing->blank, "; %s", source);
}

static void print_at(const struct listing *listing, uint64_t address,
		     const struct cost *cost, const char *text)
{
	char label[LABEL_BYTES];

	snprintf(label, sizeof(label), "%*" PRIx64, listing->digits, address);
	print_row(listing->subject, cost, label, "%s", text);
}

/* A branch within the function needs no name: its address is in the listing. */
static void name_target(const struct subject *subject,
			struct instruction *instruction)
{
	const struct symbol *symbol =
		symtab_find(&subject->image->symbols, instruction->target);

	if (!instruction->target || !symbol || !symbol->name ||
	    symbol == subject->symbol)
		return;
	describe(instruction->text, " <%.160s", symbol_shown(symbol));
	if (instruction->target != symbol->start)
		describe(instruction->text, "+0x%" PRIx64,
			 instruction->target - symbol->start);
	describe(instruction->text, ">");
}

static void print_gap(struct listing *listing, size_t *skipped)
{
	if (*skipped) {
		print_row(listing->subject, NULL, listing->blank,
			  "... %zu more", *skipped);
		listing->source[0] = '\0';
	}
	*skipped = 0;
}

/* @next is the first sampled instruction at or after @address, if there is one. */
static bool is_near(const struct subject *subject, size_t next,
		    uint64_t address)
{
	const struct point *points = subject->points;

	return (next < subject->nr_points &&
		points[next].location.address - address <= CONTEXT_BYTES) ||
	       (next &&
		address - points[next - 1].location.address <= CONTEXT_BYTES);
}

static void print_code(struct listing *listing,
		       const struct disassembler *disassembler,
		       const uint8_t *code, bool full)
{
	const struct subject *subject = listing->subject;
	const struct point *points = subject->points;
	const uint64_t start = subject->symbol->start,
		       end = subject->symbol->end;
	struct instruction instruction;
	size_t next = 0, skipped = 0;

	full |= end - start <= SHORT_FUNCTION_BYTES;
	for (uint64_t at = start; at < end; at += instruction.size) {
		const bool shown = full || is_near(subject, next, at);
		struct cost cost = {};
		uint64_t limit = end;

		while (next < subject->nr_points &&
		       points[next].location.address <= at)
			cost_add(&cost, &points[next++].cost);
		/* A sample marks the start of an instruction, whatever came before. */
		if (next < subject->nr_points)
			limit = MIN(limit, points[next].location.address);
		disassemble(disassembler, code + (at - start), limit - at, at,
			    &instruction);
		if (!shown) {
			skipped++;
			continue;
		}
		print_gap(listing, &skipped);
		print_source(listing, at);
		name_target(subject, &instruction);
		print_at(listing, at, &cost, instruction.text);
	}
	print_gap(listing, &skipped);
}

static void print_offsets(struct listing *listing)
{
	const struct subject *subject = listing->subject;

	for (size_t i = 0; i < subject->nr_points; i++) {
		const struct point *point = &subject->points[i];
		char offset[LABEL_BYTES];

		snprintf(offset, sizeof(offset), "+0x%" PRIx64,
			 point->location.address - subject->symbol->start);
		print_source(listing, point->location.address);
		print_at(listing, point->location.address, &point->cost,
			 offset);
	}
}

static const char *why_no_code(const struct image *image)
{
	switch (image->key.kind) {
	case IMAGE_JIT:
		return "a JIT compiler's map has names, and no code";
	case IMAGE_MODULE:
		return "a module's code is complete only in the kernel's memory";
	case IMAGE_RECORDED_KERNEL:
		return image->debug.elf ?
			       "it is not in vmlinux" :
			       "there is no vmlinux with the kernel's build ID";
	default:
		return image->trouble ?: "the file does not hold these bytes";
	}
}

int print_instructions(const struct subject *subject,
		       const struct annotate_options *options)
{
	const struct elf_file *file = code_file(subject->image);
	const uint64_t size = subject->symbol->end - subject->symbol->start;
	const uint8_t *code = NULL;
	struct disassembler disassembler;
	struct listing listing;
	const char *why;

	if (size > MAX_FUNCTION_BYTES) {
		why = "the function has more than 16 MiB";
	} else {
		code = elf_file_bytes(file, subject->symbol->start, size);
		why = code ? disassembler_open(&disassembler,
					       elf_file_machine(file)) :
			     why_no_code(subject->image);
	}

	putchar('\n');
	if (why)
		head_line(stdout, "No code:", "%s", why);
	begin(&listing, subject);
	if (why) {
		print_offsets(&listing);
		return 0;
	}
	print_code(&listing, &disassembler, code, options->full);
	disassembler_close(&disassembler);
	return 0;
}

/* SPDX-License-Identifier: MIT */
/* x86-64, i386 and arm64 instructions as text, through Capstone. */
#ifndef TOOLS_ANNOTATE_DISASSEMBLER_H
#define TOOLS_ANNOTATE_DISASSEMBLER_H

#include "annotate.h"

struct disassembler {
	size_t handle;
	unsigned int machine;
};

struct instruction {
	size_t size; /* at least 1 */
	uint64_t target; /* of a direct branch, or of an operand beside %rip; or 0 */
	char text[DESCRIPTION_BYTES];
};

/* Returns NULL, or why it cannot be done. @machine is EM_X86_64 or the like. */
const char *disassembler_open(struct disassembler *disassembler,
			      unsigned int machine);
void disassembler_close(struct disassembler *disassembler);

/* Decodes the first of @size bytes. What Capstone does not know is shown as bytes. */
void disassemble(const struct disassembler *disassembler, const uint8_t *code,
		 size_t size, uint64_t address,
		 struct instruction *instruction);

#endif /* TOOLS_ANNOTATE_DISASSEMBLER_H */

/* SPDX-License-Identifier: MIT */
/* The files that a program's code comes from. */
#ifndef LIBPROFILE_PROBE_PROGRAM_H
#define LIBPROFILE_PROBE_PROGRAM_H

#include "util.h"

/* A live process, else a command to come. With neither, our own libraries. */
struct program {
	pid_t pid;
	const char *command;
};

struct code_file {
	char *name; /* as the program knows it */
	char *path; /* by which we can open it */
};

/* The executable, then its libraries in the order in which they were loaded. */
struct code_files {
	struct code_file *files;
	size_t nr, capacity;
};

/* @files starts zeroed. Free it even if this fails. */
int program_files(struct code_files *files, const struct program *program);
/* The same for the one file at @name, as the program would find it. */
int program_file_at(struct code_files *files, const struct program *program,
		    const char *name);
/* Drops all files but one. */
void code_files_keep(struct code_files *files, size_t index);
void code_files_free(struct code_files *files);

/* Where execvp() would find @command, or NULL. Free it. */
char *program_locate(const char *command);

#endif /* LIBPROFILE_PROBE_PROGRAM_H */

// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "elf_file.h"
#include "program.h"

#define DEFAULT_PATH "/bin:/usr/bin"
#define DELETED " (deleted)"

static bool is_same_file(const char *first, const char *second)
{
	struct stat a, b;

	return !stat(first, &a) && !stat(second, &b) && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

/* @path is used only if @name leads elsewhere: debug files lie beside the name. */
static int add_file(struct code_files *files, const char *name,
		    const char *path)
{
	struct code_file *grown, file;

	for (size_t i = 0; i < files->nr; i++)
		if (!strcmp(files->files[i].name, name))
			return 0;
	grown = reserve(files->files, &files->capacity, files->nr + 1,
			sizeof(*grown));
	if (!grown)
		return refuse_memory();
	files->files = grown;
	file.name = strdup(name);
	file.path = strdup(is_same_file(name, path) ? name : path);
	grown[files->nr++] = file;
	return file.name && file.path ? 0 : refuse_memory();
}

static void swap_files(struct code_files *files, size_t a, size_t b)
{
	const struct code_file file = files->files[a];

	files->files[a] = files->files[b];
	files->files[b] = file;
}

static void drop_files_from(struct code_files *files, size_t first)
{
	for (; files->nr > first; files->nr--) {
		free(files->files[files->nr - 1].name);
		free(files->files[files->nr - 1].path);
	}
}

void code_files_keep(struct code_files *files, size_t index)
{
	swap_files(files, 0, index);
	drop_files_from(files, 1);
}

void code_files_free(struct code_files *files)
{
	drop_files_from(files, 0);
	free(files->files);
	*files = (struct code_files){};
}

/* A live process */

static void cut_deleted(char *name)
{
	const size_t length = strlen(name), mark = strlen(DELETED);

	if (length > mark && !strcmp(name + length - mark, DELETED))
		name[length - mark] = '\0';
}

static int refuse_process(pid_t pid)
{
	if (errno == EACCES)
		return pmusamp_refuse(
			PMUSAMP_REASON_NO_PERMISSION, EACCES,
			"the files of process %d are kept from this user; run as root",
			pid);
	return pmusamp_refuse(
		PMUSAMP_REASON_NO_TARGET, ESRCH,
		"process %d does not exist, or runs no program; name a live process in user space",
		pid);
}

static int add_executable(struct code_files *files, pid_t pid)
{
	char path[32], name[PATH_MAX];
	ssize_t length;

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	length = readlink(path, name, sizeof(name) - 1);
	if (length < 0)
		return refuse_process(pid);
	name[length] = '\0';
	cut_deleted(name);
	return add_file(files, name, path);
}

/* map_files leads to the very file, even in a container or after an upgrade. */
static int add_mapping(struct code_files *files, pid_t pid, char *line)
{
	char *const name = strchr(line, '/');
	unsigned long long start, end;
	char path[80];

	start = strtoull(line, &line, 16);
	end = strtoull(line + 1, &line, 16);
	if (!name || line[strlen(" rw")] != 'x')
		return 0;
	name[strcspn(name, "\n")] = '\0';
	cut_deleted(name);
	snprintf(path, sizeof(path), "/proc/%d/map_files/%llx-%llx", pid, start,
		 end);
	/* Without the right to follow that, the module will have the last word. */
	return add_file(files, name, access(path, R_OK) ? name : path);
}

static int add_process(struct code_files *files, pid_t pid)
{
	char path[32], *line = NULL;
	size_t size;
	FILE *maps;
	int err;

	err = add_executable(files, pid);
	if (err)
		return err;
	snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	maps = fopen(path, "re");
	if (!maps)
		return refuse_process(pid);
	while (!err && getline(&line, &size, maps) > 0)
		err = add_mapping(files, pid, line);
	free(line);
	fclose(maps);
	/* Libraries are mapped from the top down. */
	for (size_t i = 1; 2 * i < files->nr; i++)
		swap_files(files, i, files->nr - i);
	return err;
}

static int add_own_libraries(struct code_files *files)
{
	struct code_files own = {};
	int err = add_process(&own, getpid());

	for (size_t i = 1; !err && i < own.nr; i++)
		err = add_file(files, own.files[i].name, own.files[i].path);
	code_files_free(&own);
	return err;
}

/* A command */

static bool is_executable(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode) &&
	       !access(path, X_OK);
}

char *program_locate(const char *command)
{
	const char *folders = getenv("PATH") ?: DEFAULT_PATH;
	char path[PATH_MAX];

	if (strchr(command, '/'))
		return is_executable(command) ? strdup(command) : NULL;
	do {
		const int length = (int)strcspn(folders, ":");

		snprintf(path, sizeof(path), "%.*s/%s", length ?: 1,
			 length ? folders : ".", command);
		if (is_executable(path))
			return strdup(path);
		folders += length;
	} while (*folders++);
	return NULL;
}

/* What a script's first line names, or NULL. Free it. */
static char *script_interpreter(const char *path)
{
	FILE *const script = fopen(path, "re");
	char interpreter[256];
	bool is_script;

	if (!script)
		return NULL;
	is_script = fscanf(script, "#!%255s", interpreter) == 1;
	fclose(script);
	return is_script ? strdup(interpreter) : NULL;
}

/* The dynamic loader that a program asks for, or NULL. Free it. */
static char *loader_of(const char *path)
{
	struct elf_file file = {};
	char *loader = NULL;
	GElf_Phdr header;

	if (elf_file_open(&file, path))
		return NULL;
	for (int i = 0; !loader && gelf_getphdr(file.elf, i, &header); i++) {
		const Elf_Data *data =
			header.p_type != PT_INTERP ?
				NULL :
				elf_getdata_rawchunk(file.elf,
						     (int64_t)header.p_offset,
						     header.p_filesz,
						     ELF_T_BYTE);

		if (data)
			loader = strndup(data->d_buf, data->d_size);
	}
	elf_file_close(&file);
	return loader;
}

/* A line is "\tlibc.so.6 => /lib/libc.so.6 (0x...)", or "\t/lib/ld.so (0x...)". */
static int add_listed(struct code_files *files, FILE *listing)
{
	char *line = NULL;
	size_t size;
	int err = 0;

	while (!err && getline(&line, &size, listing) > 0) {
		char *const arrow = strstr(line, " => ");
		char *const path = arrow ? arrow + strlen(" => ") : line + 1;
		char *const address = strrchr(path, '(');

		if (!address || address == path || !strchr(path, '/'))
			continue;
		address[-1] = '\0';
		err = add_file(files, path, path);
	}
	free(line);
	return err;
}

/*
 * Only the loader knows where it will find libraries. With --list it runs none of
 * the program's code, and it is about to run with our rights anyway.
 */
static int add_libraries(struct code_files *files, char *loader, char *path)
{
	char *const argv[] = { loader, "--list", path, NULL };
	posix_spawn_file_actions_t actions;
	FILE *listing;
	int ends[2], err;
	bool spawned;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		return refuse_system("list the command's libraries");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	/* If this fails, so will the command, with a better message. */
	spawned = !posix_spawn(&pid, loader, &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);

	listing = fdopen(ends[0], "r");
	err = listing ? add_listed(files, listing) : refuse_memory();
	if (listing)
		fclose(listing);
	else
		close(ends[0]);
	if (spawned)
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	return err;
}

static int add_command(struct code_files *files, const char *command)
{
	char *const found = program_locate(command);
	char *interpreter, *path, *loader;
	int err;

	if (!found)
		return pmusamp_refuse(
			PMUSAMP_REASON_SYSTEM, ENOENT,
			"there is no command \"%.100s\" to look for the probe in; check its name and the PATH",
			command);
	interpreter = script_interpreter(found);
	/* $ORIGIN is the folder of the file itself, and not of a link to it. */
	path = realpath(interpreter ?: found, NULL);
	loader = path ? loader_of(path) : NULL;

	err = path ? add_file(files, path, path) :
		     refuse_system("find the command's interpreter");
	if (!err && loader)
		err = add_libraries(files, loader, path);
	free(loader);
	free(path);
	free(interpreter);
	free(found);
	return err;
}

int program_files(struct code_files *files, const struct program *program)
{
	if (program->pid)
		return add_process(files, program->pid);
	if (program->command)
		return add_command(files, program->command);
	return add_own_libraries(files);
}

int program_file_at(struct code_files *files, const struct program *program,
		    const char *name)
{
	char rooted[PATH_MAX + 32];

	snprintf(rooted, sizeof(rooted), "/proc/%d/root%s", program->pid, name);
	return add_file(files, name,
			program->pid && *name == '/' && !access(rooted, F_OK) ?
				rooted :
				name);
}

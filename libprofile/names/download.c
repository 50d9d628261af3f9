// SPDX-License-Identifier: MIT
/*
 * The debuginfod client. It brings libcurl and some thirty more libraries, so it is
 * loaded only for a user who has named a server, and building needs none of it.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include "search.h"

struct debuginfod_client;

static struct {
	struct debuginfod_client *(*begin)(void);
	void (*end)(struct debuginfod_client *client);
	int (*find_executable)(struct debuginfod_client *client,
			       const unsigned char *id, int size, char **path);
	int (*find_debuginfo)(struct debuginfod_client *client,
			      const unsigned char *id, int size, char **path);
	int (*find_source)(struct debuginfod_client *client,
			   const unsigned char *id, int size,
			   const char *source, char **path);
	bool loaded;
} debuginfod;

#define BIND(library, name) \
	(debuginfod.name = dlsym(library, "debuginfod_" #name))

static void load_library(void)
{
	void *library = dlopen("libdebuginfod.so.1", RTLD_NOW);

	debuginfod.loaded =
		library && BIND(library, begin) && BIND(library, end) &&
		BIND(library, find_executable) &&
		BIND(library, find_debuginfo) && BIND(library, find_source);
	if (!debuginfod.loaded)
		fputs("pmusamp: DEBUGINFOD_URLS is ignored: libdebuginfod.so.1 is not installed\n",
		      stderr);
}

static int find(struct debuginfod_client *client, const struct build_id *id,
		enum download what, const char *source, char **path)
{
	switch (what) {
	case DOWNLOAD_PROGRAM:
		return debuginfod.find_executable(client, id->bytes, id->size,
						  path);
	case DOWNLOAD_DEBUG:
		return debuginfod.find_debuginfo(client, id->bytes, id->size,
						 path);
	default:
		return debuginfod.find_source(client, id->bytes, id->size,
					      source, path);
	}
}

char *download(const struct origin *origin, const struct build_id *id,
	       enum download what, const char *source)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const char *servers = secure_getenv("DEBUGINFOD_URLS");
	struct debuginfod_client *client;
	char *path = NULL;
	int fd;

	if (!origin->may_download || !id->size || !servers || !servers[0])
		return NULL;
	pthread_once(&once, load_library);
	client = debuginfod.loaded ? debuginfod.begin() : NULL;
	if (!client)
		return NULL;
	fd = find(client, id, what, source, &path);
	debuginfod.end(client);
	if (fd < 0)
		return NULL;
	close(fd);
	return path;
}

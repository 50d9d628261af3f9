// SPDX-License-Identifier: MIT
/*
 * bench_samples FILE: prints how many samples a profile of one event stands for, in
 * a fraction of a report's time. It fails if any were lost or throttled, since the
 * rest would seem dearer than they are.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "client.h"
#include "data/layout.h"
#include "data/notes.h"

/* Only pmusamp's samples have a CPU, and so marks. */
struct marked_sample {
	struct perf_event_header header;
	uint64_t ip, thread, time;
	uint32_t cpu, marks;
};

static bool is_loss(const struct perf_event_header *record)
{
	return record->type == PERF_RECORD_LOST ||
	       record->type == PERF_RECORD_THROTTLE ||
	       (record->type == PERF_RECORD_LOST_SAMPLES &&
		*(const uint64_t *)(record + 1));
}

int main(int argc, char **argv)
{
	const struct perf_event_attr *attr;
	const struct data_header *header;
	const char *file, *at, *end;
	uint64_t samples = 0;
	struct stat status;
	int fd;

	if (argc != 2)
		errx(2, "usage: bench_samples FILE");
	fd = open(argv[1], O_RDONLY);
	client_need(fd >= 0 && !fstat(fd, &status));
	file = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	header = (const void *)file;
	client_need(file != MAP_FAILED && header->magic == DATA_MAGIC);
	attr = (const void *)(file + header->attrs.offset);

	at = file + header->data.offset;
	for (end = at + header->data.size; at < end;) {
		const struct marked_sample *record = (const void *)at;

		client_need(record->header.size);
		if (is_loss(&record->header))
			errx(1, "%s lacks samples that were lost or throttled",
			     argv[1]);
		if (record->header.type == PERF_RECORD_SAMPLE)
			samples += attr->sample_type & PERF_SAMPLE_CPU ?
					   marks_samples(record->marks) :
					   1;
		at += record->header.size;
	}
	printf("%" PRIu64 "\n", samples);
	return 0;
}

// SPDX-License-Identifier: MIT
/* Opens the dummy events, and merges their rings into one order. */
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sideband.h"

/* Half of what perf lets every user lock for each CPU; some 2,000 records. */
#define RING_BYTES ((size_t)256 * 1024)

struct sideband_record {
	uint64_t time;
	uint64_t sequence; /* orders those that a coarse clock cannot */
	struct perf_event_header *header;
};

static int map_ring(struct sideband_ring *ring)
{
	const size_t page = sysconf(_SC_PAGESIZE);

	for (size_t bytes = RING_BYTES; bytes >= page; bytes /= 2) {
		void *memory = mmap(NULL, page + bytes, PROT_READ | PROT_WRITE,
				    MAP_SHARED, ring->fd, 0);

		if (memory != MAP_FAILED) {
			ring->control = memory;
			ring->mapped_bytes = page + bytes;
			return 0;
		}
		if (errno != EPERM)
			return refuse_system("map perf's ring");
	}
	return pmusamp_refuse(
		PMUSAMP_REASON_LOCKED_MEMORY, ENOMEM,
		"no locked memory is left for following the program's mappings; raise 'ulimit -l'");
}

int sideband_open(struct sideband *sideband, pid_t pid, unsigned int nr_cpus,
		  bool data)
{
	/* No clockid: samples carry perf's default clock. */
	const struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.read_format = PERF_FORMAT_LOST,
		.disabled = 1,
		.enable_on_exec = 1,
		.inherit = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.mmap = 1,
		.mmap2 = 1,
		.mmap_data = data,
		.build_id = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.sample_id_all = 1,
		/* Wake at once, to open each file before it can be replaced. */
		.watermark = 1,
		.wakeup_watermark = 1,
	};
	int err = 0;

	sideband->rings = calloc(nr_cpus, sizeof(*sideband->rings));
	if (!sideband->rings)
		return refuse_memory();

	for (unsigned int cpu = 0; !err && cpu < nr_cpus; cpu++) {
		const int fd = (int)syscall(SYS_perf_event_open, &attr, pid,
					    cpu, -1, PERF_FLAG_FD_CLOEXEC);

		if (fd < 0 && errno == ENODEV)
			continue;
		if (fd < 0)
			return refuse_system("follow the program's mappings");
		sideband->rings[sideband->nr_rings].fd = fd;
		err = map_ring(&sideband->rings[sideband->nr_rings++]);
	}
	return err;
}

void sideband_close(struct sideband *sideband)
{
	for (unsigned int i = 0; i < sideband->nr_rings; i++) {
		const struct sideband_ring *ring = &sideband->rings[i];

		if (ring->control)
			munmap(ring->control, ring->mapped_bytes);
		close(ring->fd);
	}
	for (size_t i = 0; i < sideband->nr_queued; i++)
		free(sideband->queue[i].header);
	free(sideband->queue);
	free(sideband->rings);
	*sideband = (struct sideband){};
}

/* Queues a copy of the record at @tail, and returns its size. */
static int queue_record(struct sideband *sideband,
			const struct perf_event_mmap_page *control,
			uint64_t tail)
{
	const char *data = (const char *)control + control->data_offset;
	const size_t at = tail & (control->data_size - 1);
	const size_t size =
		((const struct perf_event_header *)(data + at))->size;
	const size_t before_wrap = MIN(size, control->data_size - at);
	struct sideband_record *queue;
	struct perf_event_header *copy;

	queue = reserve(sideband->queue, &sideband->capacity,
			sideband->nr_queued + 1, sizeof(*queue));
	if (!queue)
		return refuse_memory();
	sideband->queue = queue;
	copy = malloc(size);
	if (!copy)
		return refuse_memory();
	memcpy(mempcpy(copy, data + at, before_wrap), data, size - before_wrap);

	queue[sideband->nr_queued++] = (struct sideband_record){
		.time = sideband_time(copy),
		.sequence = sideband->nr_read++,
		.header = copy,
	};
	sideband->latest = MAX(sideband->latest, sideband_time(copy));
	return (int)size;
}

static int read_rings(struct sideband *sideband)
{
	for (unsigned int i = 0; i < sideband->nr_rings; i++) {
		struct perf_event_mmap_page *control =
			sideband->rings[i].control;
		const uint64_t head =
			__atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
		uint64_t tail = control->data_tail;

		/* A 32-bit kernel's head wraps at 2^32. */
		while ((uint32_t)(head - tail)) {
			const int size = queue_record(sideband, control, tail);

			if (size < 0)
				return size;
			tail += size;
		}
		/* The kernel may reuse the space only after it was copied. */
		__atomic_store_n(&control->data_tail, head, __ATOMIC_RELEASE);
	}
	return 0;
}

static int compare_records(const void *left, const void *right)
{
	const struct sideband_record *a = left, *b = right;

	return compare_u64(a->time, b->time) ?:
		       compare_u64(a->sequence, b->sequence);
}

int sideband_update(struct sideband *sideband, struct space *space)
{
	struct sideband_record *queue;
	size_t done = 0;
	uint64_t limit;
	int err;

	err = read_rings(sideband);
	if (err || !sideband->nr_queued)
		return err;
	/*
	 * A record can depend on one that reached another CPU's ring just after
	 * that was read. A second pass finds it; what is newer still waits.
	 */
	limit = sideband->latest;
	err = read_rings(sideband);

	queue = sideband->queue;
	qsort(queue, sideband->nr_queued, sizeof(*queue), compare_records);
	while (!err && done < sideband->nr_queued &&
	       queue[done].time <= limit) {
		err = sideband_apply(space, queue[done].header);
		free(queue[done++].header);
	}
	sideband->nr_queued -= done;
	memmove(queue, queue + done, sideband->nr_queued * sizeof(*queue));
	return err;
}

uint64_t sideband_lost(const struct sideband *sideband)
{
	uint64_t lost = 0;

	/* PERF_RECORD_LOST would miss a loss that no later record follows. */
	for (unsigned int i = 0; i < sideband->nr_rings; i++) {
		struct {
			uint64_t value, lost;
		} count;

		if (read(sideband->rings[i].fd, &count, sizeof(count)) ==
		    sizeof(count))
			lost += count.lost;
	}
	return lost;
}

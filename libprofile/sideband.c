// SPDX-License-Identifier: MIT
/* Opens the dummy events, and merges their rings into one order. */
#include <sys/ioctl.h>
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

static struct perf_event_attr attr_for(unsigned int flags)
{
	const bool switches = flags & SIDEBAND_SWITCHES;

	/* No clockid: samples carry perf's default clock. */
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.read_format = PERF_FORMAT_LOST,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.mmap = !switches,
		.mmap2 = !switches,
		.mmap_data = !!(flags & SIDEBAND_DATA),
		.build_id = !switches,
		.comm = !switches,
		.comm_exec = !switches,
		.task = !switches,
		.context_switch = switches,
		.sample_id_all = 1,
		/*
		 * Wake at once, to open each file before it can be replaced. But
		 * waking is itself a switch, so those wait for half a ring.
		 */
		.watermark = 1,
		.wakeup_watermark = !switches,
	};
}

static int open_event(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
	return (int)syscall(SYS_perf_event_open, attr, pid, cpu, -1,
			    PERF_FLAG_FD_CLOEXEC);
}

static int refuse_event(void)
{
	if (errno == EMFILE)
		return pmusamp_refuse(
			PMUSAMP_REASON_NO_DESCRIPTOR, EMFILE,
			"following mappings takes a descriptor for each thread on each CPU, and none is left; raise 'ulimit -Hn', or sample CPUs");
	if (errno == EACCES)
		return pmusamp_refuse(
			PMUSAMP_REASON_NO_PERMISSION, EACCES,
			"perf_event_open() is denied for following mappings; run as root, or lower kernel.perf_event_paranoid");
	return refuse_system("follow the program's mappings");
}

int sideband_open(struct sideband *sideband, pid_t pid, unsigned int nr_cpus,
		  unsigned int flags)
{
	struct perf_event_attr attr = attr_for(flags);
	int err = 0;

	/* Threads' rings belong to idle events of our own, which outlast them. */
	attr.disabled = pid != SIDEBAND_EVERYTHING;
	attr.enable_on_exec = pid > 0;
	attr.inherit = pid > 0;

	sideband->flags = flags;
	sideband->rings = calloc(nr_cpus, sizeof(*sideband->rings));
	if (!sideband->rings)
		return refuse_memory();

	for (int cpu = 0; !err && cpu < (int)nr_cpus; cpu++) {
		struct sideband_ring *ring =
			&sideband->rings[sideband->nr_rings];

		ring->cpu = cpu;
		ring->fd = open_event(&attr, pid, cpu);
		if (ring->fd < 0 && errno == ENODEV)
			continue;
		if (ring->fd < 0)
			return refuse_event();
		sideband->nr_rings++;
		err = map_ring(ring);
	}
	return err;
}

int sideband_open_self(struct sideband *sideband)
{
	const struct perf_event_attr attr = attr_for(0);

	sideband->rings = calloc(1, sizeof(*sideband->rings));
	if (!sideband->rings)
		return refuse_memory();
	sideband->rings->fd = open_event(&attr, 0, -1);
	if (sideband->rings->fd < 0)
		return refuse_event();
	sideband->nr_rings = 1;
	return map_ring(sideband->rings);
}

static void close_events(struct sideband *sideband, size_t nr_kept)
{
	while (sideband->nr_events > nr_kept)
		close(sideband->events[--sideband->nr_events]);
}

int sideband_add_thread(struct sideband *sideband, pid_t tid)
{
	struct perf_event_attr attr = attr_for(sideband->flags);
	const size_t nr_before = sideband->nr_events;
	int *events = reserve(sideband->events, &sideband->events_capacity,
			      nr_before + sideband->nr_rings, sizeof(*events));

	if (!events)
		return refuse_memory();
	sideband->events = events;
	attr.inherit = 1;

	for (unsigned int i = 0; i < sideband->nr_rings; i++) {
		const struct sideband_ring *ring = &sideband->rings[i];
		const int fd = open_event(&attr, tid, ring->cpu);

		if (fd >= 0)
			events[sideband->nr_events++] = fd;
		if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd)) {
			const int err = refuse_event();

			close_events(sideband, nr_before);
			return err;
		}
	}
	return 0;
}

void sideband_drop_thread(struct sideband *sideband)
{
	close_events(sideband, sideband->nr_events - sideband->nr_rings);
}

void sideband_close(struct sideband *sideband)
{
	close_events(sideband, 0);
	free(sideband->events);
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

int sideband_read(struct sideband *sideband,
		  int (*visit)(struct perf_event_header *record, void *data),
		  void *data)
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
		err = visit(queue[done].header, data);
		free(queue[done++].header);
	}
	sideband->nr_queued -= done;
	memmove(queue, queue + done, sideband->nr_queued * sizeof(*queue));
	return err;
}

static int apply(struct perf_event_header *record, void *space)
{
	return sideband_apply(space, record);
}

int sideband_update(struct sideband *sideband, struct space *space)
{
	return sideband_read(sideband, apply, space);
}

static uint64_t lost_by(int fd)
{
	struct {
		uint64_t value, lost;
	} count;

	return read(fd, &count, sizeof(count)) == sizeof(count) ? count.lost :
								  0;
}

uint64_t sideband_lost(const struct sideband *sideband)
{
	uint64_t lost = 0;

	/* PERF_RECORD_LOST would miss a loss that no later record follows. */
	for (unsigned int i = 0; i < sideband->nr_rings; i++)
		lost += lost_by(sideband->rings[i].fd);
	for (size_t i = 0; i < sideband->nr_events; i++)
		lost += lost_by(sideband->events[i]);
	return lost;
}

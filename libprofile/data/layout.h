/* SPDX-License-Identifier: MIT */
/*
 * The parts of perf.data that <linux/perf_event.h> does not declare. Linux
 * describes them in tools/perf/Documentation/perf.data-file-format.txt.
 */
#ifndef LIBPROFILE_DATA_LAYOUT_H
#define LIBPROFILE_DATA_LAYOUT_H

#include <linux/perf_event.h>

#define DATA_MAGIC 0x32454c4946524550ULL /* "PERFILE2" in little-endian order */

struct data_section {
	__aligned_u64 offset, size;
};

/*
 * Each entry of @attrs is a struct perf_event_attr and the section that lists its
 * IDs. Right after @data comes a section for each bit of @features.
 */
struct data_header {
	__aligned_u64 magic;
	__aligned_u64 size;
	__aligned_u64 attr_size;
	struct data_section attrs, data, unused;
	__aligned_u64 features[4];
};

enum data_feature {
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_NRCPUS = 7,
	FEATURE_CMDLINE = 11,
	FEATURE_EVENT_DESC = 12,
	FEATURE_DIRECTORY = 24,
	FEATURE_COMPRESSED = 27,
};

/* Records that come from the recorder, and not from the kernel. */
enum data_record_type {
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	/* No later record is older than the newest before the previous one. */
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE = 71,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83, /* padded, after a word that gives its size */
};

#define EVENT_UPDATE_NAME 2

struct event_update_record {
	struct perf_event_header header;
	__aligned_u64 type;
	__aligned_u64 id;
	char name[];
};

/* The kernel's records. With sample_id_all, more follows each. */

struct mmap2_record {
	struct perf_event_header header;
	__u32 pid, tid;
	__aligned_u64 start, size, offset;
	union {
		struct {
			__u32 major, minor;
			__aligned_u64 inode, generation;
		};
		struct {
			__u8 build_id_size, reserved[3];
			__u8 build_id[20];
		};
	};
	__u32 protection, flags;
	char path[];
};

struct comm_record {
	struct perf_event_header header;
	__u32 pid, tid;
	char name[];
};

/* PERF_RECORD_FORK and PERF_RECORD_EXIT */
struct task_record {
	struct perf_event_header header;
	__u32 pid, parent, tid, parent_tid;
	__aligned_u64 time;
};

#endif /* LIBPROFILE_DATA_LAYOUT_H */

/* SPDX-License-Identifier: MIT */
/* What the "burst" format shares with its readers. Include pmusamp's header first. */
#ifndef BURST_H
#define BURST_H

#define BURST_RECORD PMUSAMP_RECORD_PRIVATE

struct burst_arg {
	__u32 length; /* samples on one CPU before the context is masked */
};

struct burst_record {
	struct pmusamp_record record;
	__aligned_u64 ip;
};

#endif /* BURST_H */

// SPDX-License-Identifier: MIT
/* Turns a sample's addresses into positions in images. */
#include "reader.h"

/* kernel.perf_event_max_stack, unless it has been changed. */
#define DEFAULT_MAX_STACK 127U

/* Whose address it is, as the markers in a call chain say it. */
static uint64_t context_of(uint16_t misc)
{
	switch (misc & PERF_RECORD_MISC_CPUMODE_MASK) {
	case PERF_RECORD_MISC_KERNEL:
		return PERF_CONTEXT_KERNEL;
	case PERF_RECORD_MISC_USER:
	case PERF_RECORD_MISC_CPUMODE_UNKNOWN:
		return PERF_CONTEXT_USER;
	default:
		return PERF_CONTEXT_GUEST;
	}
}

static struct position in_mapping(const struct mapping *mapping,
				  uint64_t address)
{
	return (struct position){ mapping->image, address - mapping->bias };
}

static struct position in_kernel(struct reader *reader, uint64_t address,
				 uint64_t time)
{
	struct space *space = &reader->recording->space;
	const struct mapping *mapping =
		space_find(space, KERNEL_PID, address, time, time);

	if (mapping == &space->unknown)
		return (struct position){ reader->kernel, address };
	return in_mapping(mapping, address);
}

static inline struct position resolve(struct reader *reader,
				      const struct fields *fields,
				      uint64_t context, uint64_t address)
{
	struct space *space = &reader->recording->space;
	const uint64_t time = fields->time ?: space->now;

	if (context == (uint64_t)PERF_CONTEXT_USER)
		return in_mapping(space_find(space, fields->pid, address, time,
					     time),
				  address);
	if (context == (uint64_t)PERF_CONTEXT_KERNEL)
		return in_kernel(reader, address, time);
	return (struct position){ reader->guest, 0 };
}

static struct position resolve_ip(struct reader *reader,
				  const struct fields *fields)
{
	const struct space *space = &reader->recording->space;

	if (fields->marks & MARK_HIDDEN)
		return (struct position){ space->hidden.image, 0 };
	if (fields->marks & MARK_AMBIGUOUS)
		return (struct position){ space->ambiguous.image, 0 };
	return resolve(reader, fields, context_of(fields->misc), fields->ip);
}

/*
 * Each context of a chain starts with where it was interrupted. In the sample's
 * own context that is the sample, or lies just past it if that is precise.
 */
static size_t add_chain(struct reader *reader, const struct fields *fields,
			size_t *first_user)
{
	const struct image *unknown = reader->recording->space.unknown.image;
	const uint64_t own = fields->marks & MARK_HIDDEN ?
				     PERF_CONTEXT_KERNEL :
				     context_of(fields->misc);
	uint64_t context = own;
	bool interrupted = true;
	size_t depth = 1;

	*first_user = own == (uint64_t)PERF_CONTEXT_USER ? 0 : MAX_DEPTH;
	for (uint64_t i = 0; i < fields->chain_length; i++) {
		const uint64_t address = fields->chain[i];
		struct position *frame = &reader->stack[depth];

		if (unlikely(address >= (uint64_t)PERF_CONTEXT_MAX)) {
			context = address;
			interrupted = true;
			if (context == (uint64_t)PERF_CONTEXT_USER)
				*first_user = MIN(*first_user, depth);
			continue;
		}
		/* An interrupt that came late may have found the kernel running. */
		if (context == own ? interrupted :
				     own == (uint64_t)PERF_CONTEXT_USER) {
			interrupted = false;
			continue;
		}
		/* A call can be the last instruction of its function. */
		*frame = resolve(reader, fields, context,
				 address - !interrupted);
		/* These can be any number at all, which nobody should collect. */
		if (frame->image == unknown)
			frame->offset = 0;
		interrupted = false;
		depth++;
	}
	return depth;
}

/*
 * perf does not say how its stacks ended. Nearly all end in a C library without
 * frame pointers, so one counts as broken only if it lacks its first caller.
 */
static uint32_t guess_marks(const struct reader *reader,
			    const struct fields *fields, size_t depth,
			    size_t first_user)
{
	const struct image *unknown = reader->recording->space.unknown.image;
	const size_t most = fields->event->attr.sample_max_stack;

	if (depth >= (most ?: DEFAULT_MAX_STACK))
		return MARK_STACK_CUT;
	if (first_user < depth &&
	    (first_user + 1 == depth ||
	     reader->stack[first_user + 1].image == unknown))
		return MARK_STACK_BROKEN;
	return 0;
}

void stack_resolve(struct reader *reader, struct fields *fields,
		   struct recorded_sample *sample)
{
	size_t first_user;

	reader->stack[0] = resolve_ip(reader, fields);
	sample->stack = reader->stack;
	sample->depth = add_chain(reader, fields, &first_user);
	if (fields->chain && !fields->unwound && !is_ours(reader->recording))
		fields->marks |=
			guess_marks(reader, fields, sample->depth, first_user);

	if (!fields->address)
		return;
	sample->data = resolve(reader, fields,
			       fields->address >> 63 ? PERF_CONTEXT_KERNEL :
						       PERF_CONTEXT_USER,
			       fields->address);
}

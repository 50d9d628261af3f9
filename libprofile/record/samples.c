// SPDX-License-Identifier: MIT
/*
 * From the module's records to perf's. Every sample passes through here, so this
 * is where its cost in user space is decided. Batches come as runs that differ
 * only in address, time and period; what a run shares is worked out once.
 */
#include "recorder.h"

#define PLAIN_BYTES (6 * sizeof(uint64_t))
/* With an identifier, a data address, a latency and a data source. */
#define MOST_FIXED_BYTES (PLAIN_BYTES + 4 * sizeof(uint64_t))
/* Their number, and a marker before each of the two parts. */
#define CHAIN_EXTRA_WORDS 3
#define MAX_FRAMES (PMUSAMP_MAX_STACK_DEPTH + STACK_DEPTH)

/* Two 32-bit fields as one word. */
static inline uint64_t pair(uint32_t first, uint32_t second)
{
	const uint32_t halves[] = { first, second };
	uint64_t word;

	memcpy(&word, halves, sizeof(word));
	return word;
}

static inline uint64_t header_word(uint16_t misc, size_t size)
{
	const struct perf_event_header header = { PERF_RECORD_SAMPLE, misc,
						  size };
	uint64_t word;

	memcpy(&word, &header, sizeof(word));
	return word;
}

static inline uint64_t word_at(const void *record, size_t offset)
{
	uint64_t word;

	memcpy(&word, (const char *)record + offset, sizeof(word));
	return word;
}

static uint64_t *put_frames(uint64_t *to, uint64_t marker, const __u64 *frames,
			    unsigned int nr)
{
	if (!nr)
		return to;
	*to++ = marker;
	return mempcpy(to, frames, nr * sizeof(*frames));
}

static uint64_t *put_chain(uint64_t *start, const struct sample *sample)
{
	uint64_t *to = put_frames(start + 1, PERF_CONTEXT_KERNEL,
				  sample->frames, sample->nr_kernel);

	to = put_frames(to, PERF_CONTEXT_USER,
			sample->frames + sample->nr_kernel, sample->nr_user);
	*start = to - start - 1;
	return to;
}

/* In the order of PERF_RECORD_SAMPLE. */
static int put_sample(struct output *output, const struct stream *stream,
		      const struct sample *sample, uint32_t marks,
		      uint64_t period)
{
	const size_t chain_words =
		CHAIN_EXTRA_WORDS + sample->nr_kernel + sample->nr_user;
	const int err = output_reserve(
		output, MOST_FIXED_BYTES + chain_words * sizeof(uint64_t));
	uint64_t *const start = output_end(output), *to = start + 1;
	const uint64_t type = stream->sample_type;

	if (err)
		return err;
	if (type & PERF_SAMPLE_IDENTIFIER)
		*to++ = stream_id(stream);
	*to++ = sample->ip;
	*to++ = pair(sample->pid, sample->tid);
	*to++ = sample->time;
	if (type & PERF_SAMPLE_ADDR)
		*to++ = sample->address;
	*to++ = pair(sample->cpu, marks);
	*to++ = period;
	if (type & PERF_SAMPLE_CALLCHAIN)
		to = put_chain(to, sample);
	if (type & PERF_SAMPLE_ADDR) {
		*to++ = sample->latency;
		*to++ = sample->source;
	}
	*start = header_word(sample->misc, (to - start) * sizeof(*to));
	output->used += (to - start) * sizeof(*to);
	return 0;
}

int sample_write(struct output *output, const struct stream *stream,
		 const struct sample *sample, uint64_t nr)
{
	const uint32_t most = (MARK_MAX_SAMPLES - 1) << MARK_SAMPLES_SHIFT;
	uint64_t period = sample->period;

	for (; unlikely(nr > MARK_MAX_SAMPLES); nr -= MARK_MAX_SAMPLES) {
		const uint64_t part = period / nr * MARK_MAX_SAMPLES;
		const int err = put_sample(output, stream, sample,
					   sample->marks | most, part);

		if (err)
			return err;
		period -= part;
	}
	return put_sample(output, stream, sample,
			  sample->marks | (nr - 1) << MARK_SAMPLES_SHIFT,
			  period);
}

int sample_record(struct recorder *recorder, struct stream *stream,
		  const struct sample *sample, uint64_t nr)
{
	stream->written.samples += nr;
	if (sample->marks & MARK_STACK_CUT)
		stream->written.cut += nr;
	else if (sample->marks & MARK_STACK_BROKEN)
		stream->written.broken += nr;
	return sample_write(&recorder->output, stream, sample, nr);
}

static uint16_t misc_of(unsigned int flags)
{
	return (flags & PMUSAMP_SAMPLE_KERNEL ? PERF_RECORD_MISC_KERNEL :
						PERF_RECORD_MISC_USER) |
	       (flags & PMUSAMP_SAMPLE_EXACT ? PERF_RECORD_MISC_EXACT_IP : 0);
}

static uint32_t marks_of(unsigned int flags)
{
	return (flags & PMUSAMP_SAMPLE_BATCHED ? MARK_BATCHED : 0) |
	       (flags & PMUSAMP_SAMPLE_HIDDEN ? MARK_HIDDEN : 0);
}

static uint64_t field_or(const struct pmusamp_sample_record *record,
			 unsigned int field, uint64_t otherwise)
{
	return record->fields & field ? *pmusamp_sample_field(record, field) :
					otherwise;
}

/* A frame pointer that merely happens to be null ends a chain in good form. */
static bool ends_early(const struct pmusamp_stack *stack)
{
	return (stack->flags & PMUSAMP_STACK_BROKEN) || stack->nr_user == 1;
}

static void take_walked_stack(struct recorder *recorder, struct sample *sample,
			      const struct pmusamp_stack *stack)
{
	sample->frames = stack->frames;
	sample->nr_kernel = stack->nr_kernel;
	sample->nr_user = stack->nr_user;
	if (stack->flags & PMUSAMP_STACK_CUT)
		sample->marks |= MARK_STACK_CUT;
	else if (ends_early(stack) &&
		 !names_reach_main(&recorder->names, sample))
		sample->marks |= MARK_STACK_BROKEN;
}

/* The kernel's frames are the module's, and the user's are unwound into @frames. */
static int take_copied_stack(struct recorder *recorder, struct sample *sample,
			     const struct pmusamp_stack *stack,
			     const struct pmusamp_user_stack *copy,
			     __u64 frames[MAX_FRAMES])
{
	sample->frames = frames;
	if (stack) {
		sample->nr_kernel = stack->nr_kernel;
		memcpy(frames, stack->frames,
		       stack->nr_kernel * sizeof(*frames));
	}
	return unwind(&recorder->unwinder, sample, copy,
		      frames + sample->nr_kernel,
		      STACK_DEPTH - MIN(sample->nr_kernel, STACK_DEPTH));
}

static int take_stack(struct recorder *recorder, struct sample *sample,
		      const struct pmusamp_sample_record *record,
		      __u64 frames[MAX_FRAMES])
{
	const struct pmusamp_stack *stack =
		pmusamp_record_stack(&record->record);
	const void *copy =
		pmusamp_sample_field(record, PMUSAMP_FIELD_USER_STACK);

	if (copy)
		return take_copied_stack(recorder, sample, stack, copy, frames);
	if (stack)
		take_walked_stack(recorder, sample, stack);
	return 0;
}

static int convert_sample(struct recorder *recorder, struct stream *stream,
			  const struct pmusamp_sample_record *record)
{
	struct sample sample = {
		.pid = record->pid,
		.tid = record->tid,
		.cpu = record->cpu,
		.marks = marks_of(record->flags),
		.misc = misc_of(record->flags),
		.ip = record->ip,
		.period = record->period,
		.earliest =
			field_or(record, PMUSAMP_FIELD_EARLIEST, record->time),
		.time = record->time,
		.address = field_or(record, PMUSAMP_FIELD_DATA_ADDRESS, 0),
		.latency = field_or(record, PMUSAMP_FIELD_LATENCY, 0),
		.source = field_or(record, PMUSAMP_FIELD_DATA_SOURCE,
				   PERF_MEM_S(OP, NA) | PERF_MEM_S(LVL, NA)),
	};
	__u64 frames[MAX_FRAMES];
	int err;

	err = stream->stacks ? take_stack(recorder, &sample, record, frames) :
			       0;
	if (err)
		return err;
	if (stream->off_cpu)
		return sleeps_begin(recorder, &sample);
	return names_see_sample(&recorder->names, &sample) ?:
		       sample_record(recorder, stream, &sample, 1);
}

static int convert_total(struct recorder *recorder, struct stream *stream,
			 const struct pmusamp_total_record *total)
{
	const struct pmusamp_stack *stack =
		pmusamp_record_stack(&total->record);
	struct sample sample = {
		.pid = total->pid,
		.tid = total->pid,
		/* Which batches went into a total is not known. */
		.marks = marks_of(total->flags) & ~MARK_BATCHED,
		.misc = misc_of(total->flags),
		.ip = total->ip,
		.period = total->period,
		.earliest = total->first_time,
		.time = total->last_time,
	};

	if (stack)
		take_walked_stack(recorder, &sample, stack);
	return names_see_sample(&recorder->names, &sample)	    ?:
		       merged_add(recorder, stream, &sample, total) ?:
		       sample_record(recorder, stream, &sample, total->samples);
}

/*
 * Converts the samples from @first on that look like it, and whose addresses have
 * been seen before. Returns how many that were, up to @most.
 */
static inline __attribute__((always_inline)) size_t copy_run(
	uint64_t *to, const struct pmusamp_sample_record *first, size_t most,
	const uint64_t *seen, uint64_t salt, const uint64_t id)
{
	const size_t size = first->record.size;
	const uint64_t shape = word_at(first, 0);
	const uint64_t kind = word_at(first, offsetof(typeof(*first), flags));
	const uint64_t thread = word_at(first, offsetof(typeof(*first), pid));
	const uint64_t cpu = pair(first->cpu, marks_of(first->flags));
	const uint64_t header = header_word(
		misc_of(first->flags), PLAIN_BYTES + (id ? sizeof(id) : 0));
	const struct pmusamp_sample_record *from = first;
	size_t left = most;

	/* The shape comes first: another record can be shorter than a sample. */
	while (names_has(seen, from->ip ^ salt)) {
		*to++ = header;
		if (id)
			*to++ = id;
		*to++ = from->ip;
		*to++ = thread;
		*to++ = from->time;
		*to++ = cpu;
		*to++ = from->period;
		from = (const void *)((const char *)from + size);
		if (!--left || word_at(from, 0) != shape ||
		    word_at(from, offsetof(typeof(*from), flags)) != kind ||
		    word_at(from, offsetof(typeof(*from), pid)) != thread)
			break;
	}
	return most - left;
}

/* The usual case. Returns how many it converted; 0 leaves @first to the long way. */
static __attribute__((noinline)) size_t convert_run(
	struct recorder *recorder, struct stream *stream,
	const struct pmusamp_sample_record *first, size_t bytes)
{
	const bool has_id = stream->sample_type & PERF_SAMPLE_IDENTIFIER;
	const size_t each = PLAIN_BYTES + (has_id ? sizeof(uint64_t) : 0);
	struct output *output = &recorder->output;
	const size_t most = MIN(bytes / first->record.size,
				(OUTPUT_BUFFER_BYTES - output->used) / each);
	const struct names *names = &recorder->names;
	uint64_t salt = KERNEL_SALT;
	size_t nr;

	/* A thread's samples are in order, so the first is the oldest. */
	if (!(first->flags & PMUSAMP_SAMPLE_KERNEL))
		salt = names_salt(names, first->pid,
				  field_or(first, PMUSAMP_FIELD_EARLIEST,
					   first->time));
	if (!most || salt == NO_SALT)
		return 0;
	nr = has_id ? copy_run(output_end(output), first, most, names->seen,
			       salt, stream_id(stream)) :
		      copy_run(output_end(output), first, most, names->seen,
			       salt, 0);
	output->used += nr * each;
	stream->written.samples += nr;
	return nr;
}

/*
 * The usual case with frame pointers: a whole stack in user mode, whose addresses have
 * all been seen before. Returns false to leave @record to the long way.
 */
static bool convert_known_stack(struct recorder *recorder,
				struct stream *stream,
				const struct pmusamp_sample_record *record)
{
	const struct pmusamp_stack *stack = (const void *)(record + 1);
	const struct names *names = &recorder->names;
	const uint64_t salt = names_salt(names, record->pid, record->time);
	const uint64_t *const seen = names->seen;
	struct output *output = &recorder->output;
	uint64_t *const start = output_end(output), *to = start + 1;
	const __u64 *frame = stack->frames, *end;

	if (record->fields != PMUSAMP_FIELD_STACK || salt == NO_SALT ||
	    stack->nr_kernel || stack->nr_user < 2 ||
	    (stack->flags & PMUSAMP_STACK_CUT) ||
	    record->record.size + MOST_FIXED_BYTES >
		    OUTPUT_BUFFER_BYTES - output->used)
		return false;
	end = frame + stack->nr_user;
	if (*frame != record->ip ||
	    (ends_early(stack) && (end[-2] ^ salt) != names->in_main))
		return false;

	if (stream->sample_type & PERF_SAMPLE_IDENTIFIER)
		*to++ = stream_id(stream);
	*to++ = record->ip;
	*to++ = pair(record->pid, record->tid);
	*to++ = record->time;
	*to++ = pair(record->cpu, marks_of(record->flags));
	*to++ = record->period;
	*to++ = 1 + stack->nr_user;
	*to++ = PERF_CONTEXT_USER;
	for (; frame < end; frame++) {
		if (!names_has(seen, *frame ^ salt))
			return false;
		*to++ = *frame;
	}
	*start =
		header_word(misc_of(record->flags), (to - start) * sizeof(*to));
	output->used += (to - start) * sizeof(*to);
	stream->written.samples++;
	return true;
}

static int convert_one(struct recorder *recorder, struct stream *stream,
		       const void *record)
{
	switch (((const struct pmusamp_record *)record)->type) {
	case PMUSAMP_RECORD_SAMPLE:
		return convert_sample(recorder, stream, record);
	case PMUSAMP_RECORD_TOTAL:
		return convert_total(recorder, stream, record);
	default:
		stream->written.foreign++;
		return 0;
	}
}

int samples_convert(struct recorder *recorder, struct stream *stream,
		    const struct unread *unread)
{
	const bool is_plain = !(stream->sample_type &
				(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_ADDR));
	const bool is_walked = stream->stacks == NOTE_STACKS_FP &&
			       !stream->off_cpu &&
			       !(stream->sample_type & PERF_SAMPLE_ADDR);
	const char *at = (const char *)unread->records;
	size_t left = unread->bytes;
	int err = 0;

	while (!err && left) {
		const struct pmusamp_record *record = (const void *)at;
		size_t nr = 0;

		if (is_plain && record->type == PMUSAMP_RECORD_SAMPLE)
			nr = convert_run(recorder, stream, (const void *)at,
					 left);
		else if (is_walked && record->type == PMUSAMP_RECORD_SAMPLE)
			nr = convert_known_stack(recorder, stream,
						 (const void *)at);
		if (!nr) {
			err = convert_one(recorder, stream, record);
			nr = 1;
		}
		left -= nr * record->size;
		at += nr * record->size;
	}
	return err;
}

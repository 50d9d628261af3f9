// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <sys/utsname.h>

#include "proc.h"
#include "recorder.h"

#define QUOTE_WORD(word) #word
#define QUOTE(macro) QUOTE_WORD(macro)

/* Ample for the header, or for all that is said of one counter. */
#define PART_BYTES (8 * MAX_NOTE_TEXT_BYTES)

struct file_attr {
	struct perf_event_attr attr;
	struct data_section ids;
};

struct perf_event_attr head_attr(const struct recorder *recorder,
				 const struct stream *stream)
{
	const struct pmusamp_counter *counter = stream->sampler.counters;
	const bool tracks = !stream->index;

	return (struct perf_event_attr){
		.type = counter->type,
		.size = sizeof(struct perf_event_attr),
		.config = counter->config,
		.config1 = counter->config1,
		.config2 = counter->config2,
		.sample_period = counter->period,
		.sample_type = stream->sample_type,
		.inherit = recorder->options->target != NOTE_TARGET_CPUS,
		.exclude_user = !(counter->flags & PMUSAMP_COUNTER_USER),
		.exclude_kernel = !stream_sees_kernel(stream),
		.exclude_hv = 1,
		.exclude_guest = 1,
		.precise_ip = stream->sampler.inspect->out_precise,
		.sample_id_all = 1,
		.mmap = tracks,
		.mmap2 = tracks,
		.build_id = tracks,
		.comm = tracks,
		.comm_exec = tracks,
		.task = tracks,
		.mmap_data = tracks && (recorder->forwarder.sideband.flags &
					SIDEBAND_DATA),
	};
}

/* The memory is zeroed, and large enough. */
static void *extend(struct head *head, size_t bytes)
{
	void *start = (char *)head->header + head->size;

	head->size += bytes;
	return start;
}

static void *add_note(struct head *head, const struct note *fixed,
		      const char *const texts[])
{
	struct note *note = memcpy(extend(head, 0), fixed, fixed->fixed_bytes);

	note_add_texts(note, texts);
	return extend(head, note->header.size);
}

static void add_attrs(struct head *head, const struct recorder *recorder)
{
	const unsigned int nr = recorder->nr_streams;
	struct data_header *header = extend(head, sizeof(*header));
	const size_t ids_offset = head->size;
	uint64_t *ids = extend(head, nr * sizeof(*ids));
	const size_t attrs_offset = head->size;
	struct file_attr *attrs = extend(head, nr * sizeof(*attrs));

	*header = (struct data_header){
		.magic = DATA_MAGIC,
		.size = sizeof(*header),
		.attr_size = sizeof(*attrs),
		.attrs = { attrs_offset, nr * sizeof(*attrs) },
		.data = { .offset = head->size },
	};
	for (unsigned int i = 0; i < nr; i++) {
		ids[i] = stream_id(&recorder->streams[i]);
		attrs[i].attr = head_attr(recorder, &recorder->streams[i]);
		attrs[i].ids.offset = ids_offset + i * sizeof(*ids);
		attrs[i].ids.size = sizeof(*ids);
	}
}

static void describe_target(const struct recorder *recorder,
			    char text[MAX_NOTE_TEXT_BYTES])
{
	const struct recorder_options *options = recorder->options;
	size_t used = 0;

	*text = '\0';
	if (options->target == NOTE_TARGET_PROCESS)
		proc_name(recorder->pid, text);
	else if (options->target == NOTE_TARGET_CPUS)
		snprintf(text, MAX_NOTE_TEXT_BYTES, "%s",
			 options->cpus ?: "all");
	else
		for (char *const *word = options->command;
		     *word && used < MAX_NOTE_TEXT_BYTES; word++)
			used += snprintf(text + used,
					 MAX_NOTE_TEXT_BYTES - used, "%s%s",
					 used ? " " : "", *word);
}

static void add_run(struct head *head, const struct recorder *recorder)
{
	const struct recorder_options *options = recorder->options;
	struct note_run run = {
		.note = note_of(NOTE_RUN, sizeof(run)),
		.started = machine_time(CLOCK_REALTIME),
		.target = options->target,
		.pid = recorder->pid,
		.stacks = options->off_cpu ? sleep_stacks(options) :
					     options->stacks,
	};
	char target[MAX_NOTE_TEXT_BYTES];
	struct utsname system;

	if (options->paused)
		run.flags |= NOTE_RUN_PAUSED;
	if (options->how.create_flags & PMUSAMP_CREATE_LOSSLESS)
		run.flags |= NOTE_RUN_LOSSLESS;
	if (stream_has_totals(recorder->streams))
		run.flags |= NOTE_RUN_TOTALS;
	if (run.stacks)
		run.stack_depth = STACK_DEPTH;
	if (run.stacks == NOTE_STACKS_DWARF)
		run.stack_bytes = options->stack_bytes;

	describe_target(recorder, target);
	uname(&system);
	head->run =
		add_note(head, &run.note,
			 (const char *const[]){ target, QUOTE(PMUSAMP_RELEASE),
						system.nodename, system.release,
						system.machine, NULL });
}

/* This names the event for perf in a file that never got its features. */
static void add_name(struct head *head, const struct stream *stream)
{
	const size_t length = strnlen(stream_name(stream), MAX_NOTE_TEXT_BYTES);
	const size_t size =
		sizeof(struct event_update_record) + padded(length + 1);
	struct event_update_record *update = extend(head, size);

	update->header.type = RECORD_EVENT_UPDATE;
	update->header.size = size;
	update->type = EVENT_UPDATE_NAME;
	update->id = stream_id(stream);
	memcpy(update->name, stream_name(stream), length);
}

static const char *core_type_of(const struct sampler *sampler,
				unsigned int counter)
{
	if (!(sampler->counters[counter].flags & PMUSAMP_COUNTER_ONE_CORE_TYPE))
		return "";
	for (unsigned int i = 0; i < sampler->nr_core_types; i++)
		if (sampler_counter_of(sampler, &sampler->core_types[i]) ==
		    (int)counter)
			return sampler->core_types[i].name;
	return "";
}

static void add_counter(struct head *head, const struct stream *stream,
			unsigned int i)
{
	const struct sampler *sampler = &stream->sampler;
	const struct pmusamp_counter *counter = &sampler->counters[i];
	const struct pmusamp_inspect *inspect = &sampler->inspect[i];
	const struct note_counter note = {
		.note = note_of(NOTE_COUNTER, sizeof(note)),
		.event = stream->index,
		.counter = stream->tallies[i].counter,
		.period = counter->period,
		.seed = sampler->seed,
		.flags =
			(counter->flags & PMUSAMP_COUNTER_USER ?
				 NOTE_COUNTER_USER :
				 0) |
			(stream_sees_kernel(stream) ? NOTE_COUNTER_KERNEL : 0) |
			(stream_is_timed(stream) ? NOTE_COUNTER_NANOSECONDS :
						   0) |
			(stream->off_cpu ? NOTE_COUNTER_OFF_CPU : 0),
		.method = inspect->out_method,
		.precise = inspect->out_precise,
		.jitter = counter->jitter,
	};

	add_note(head, &note.note,
		 (const char *const[]){ stream_name(stream), sampler->format,
					core_type_of(sampler, i),
					inspect->out_why_unbatched.text,
					NULL });
}

static void add_stream(struct head *head, const struct stream *stream)
{
	add_name(head, stream);
	for (unsigned int i = 0; i < stream->sampler.nr_counters; i++)
		add_counter(head, stream, i);
	for (unsigned int i = 0; i < stream->nr_fallbacks; i++) {
		const struct note_fallback note = {
			.note = note_of(NOTE_FALLBACK, sizeof(note)),
			.event = stream->index,
			.code = stream->fallbacks[i].code,
		};

		add_note(head, &note.note,
			 (const char *const[]){ stream->fallbacks[i].text,
						NULL });
	}
}

int head_build(struct recorder *recorder)
{
	struct head *head = &recorder->head;
	const struct stream *stream;
	unsigned int nr_counters = 0;

	for_each_stream(stream, recorder)
		nr_counters += stream->sampler.nr_counters;
	head->header = calloc(1 + nr_counters, PART_BYTES);
	if (!head->header)
		return refuse_memory();

	add_attrs(head, recorder);
	add_run(head, recorder);
	for_each_stream(stream, recorder)
		add_stream(head, stream);
	head->times = extend(head, sizeof(*head->times));
	head->tallies = extend(head, nr_counters * sizeof(*head->tallies));
	return 0;
}

void head_free(struct head *head)
{
	free(head->header);
}

int head_write(const struct recorder *recorder, const struct output *output)
{
	const struct head *head = &recorder->head;
	struct note_tally *tally = head->tallies;
	const struct stream *stream;

	head->header->data.size = output->written - head->header->data.offset;
	*head->times = recorder->times;
	head->times->note = note_of(NOTE_TIMES, sizeof(*head->times));
	for_each_stream(stream, recorder)
		tally = mempcpy(tally, stream->tallies,
				stream->sampler.nr_counters * sizeof(*tally));
	return output_write_at(output, head->header, head->size, 0);
}

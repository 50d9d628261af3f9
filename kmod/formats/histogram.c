// SPDX-License-Identifier: GPL-2.0
/*
 * "histogram": samples added up by process and address or stack.
 *
 * Each CPU keeps its totals back to back, just as they will lie in the ring, with
 * a hash index beside them. A full table is copied to the ring whole, and starts
 * again. A sample that cannot go into the table goes to the ring as a total of one.
 */
#include <linux/hash.h>
#include <linux/jhash.h>
#include <linux/log2.h>
#include <linux/pid.h>
#include <linux/sched.h>
#include <linux/string.h>

#include "formats/builtin.h"

#define MIN_TABLE_BYTES 2048

/* The target chooses its own addresses, so the search has to be bounded. */
#define MAX_PROBES 32

/**
 * struct table - one CPU's state
 * @busy: somebody on this CPU is using the rest; whoever interrupts it keeps out
 * @capacity: bytes at @totals
 * @used: of those
 * @slot_bits: log2 of the length of @slots
 * @samples: in all the totals
 * @latest: no total has a later time
 * @totals: struct pmusamp_total_record, each with its stack
 * @slots: one more than the offset of a total; 0 if the slot is free
 */
struct table {
	bool busy;
	u32 capacity;
	u32 used;
	u32 slot_bits;
	u64 samples;
	u64 latest;
	void *totals;
	u32 slots[];
};

/* A sample, as a total of one. */
struct entry {
	struct pmusamp_total_record total;
	const struct pmusamp_stack *stack;
	u32 salt; /* a hash of what a batch's entries share */
};

#define KEY_BYTES offsetof(struct pmusamp_total_record, samples)

static int validate(void *data, struct pmusamp_needs *needs,
		    struct pmusamp_reason *reason)
{
	const struct pmusamp_histogram_arg *arg = data;

	if (arg->reserved)
		return pmusamp_refuse(
			reason, UNKNOWN_BITS,
			"a reserved field of the format's argument is %#x; set it to zero, or load a newer module",
			arg->reserved);
	if (arg->table_bytes && (arg->table_bytes < MIN_TABLE_BYTES ||
				 arg->table_bytes > PMUSAMP_MAX_TABLE_BYTES))
		return pmusamp_refuse(
			reason, BAD_ARG,
			"a table cannot have %u bytes; give from %u to %u, or 0",
			arg->table_bytes, MIN_TABLE_BYTES,
			PMUSAMP_MAX_TABLE_BYTES);

	needs->fields = arg->stack_depth ? PMUSAMP_FIELD_STACK : 0;
	needs->stack_depth = arg->stack_depth;
	needs->ring_bytes = 2 * arg->table_bytes;
	return 0;
}

static u32 capacity(const struct pmusamp_histogram_arg *arg, u32 ring_bytes)
{
	return arg->table_bytes ?: min(ring_bytes / 2, PMUSAMP_MAX_TABLE_BYTES);
}

/* At most half the slots are ever taken. */
static u32 slot_bits(u32 bytes)
{
	return order_base_2(bytes / sizeof(struct pmusamp_total_record)) + 1;
}

static size_t state_size(const void *arg, u32 ring_bytes)
{
	const u32 bytes = capacity(arg, ring_bytes);

	return sizeof(struct table) + (sizeof(u32) << slot_bits(bytes)) + bytes;
}

static int init(struct pmusamp_buffer *buffer, struct pmusamp_reason *reason)
{
	struct table *table = buffer->state;

	table->capacity = capacity(buffer->arg, buffer->ring_bytes);
	table->slot_bits = slot_bits(table->capacity);
	table->totals = table->slots + BIT(table->slot_bits);
	return 0;
}

/* The rest runs in any context, on the table's CPU, with preemption off. */

static bool claim(struct table *table)
{
	if (READ_ONCE(table->busy))
		return false;
	WRITE_ONCE(table->busy, true);
	barrier();
	return true;
}

static void release(struct table *table)
{
	barrier();
	WRITE_ONCE(table->busy, false);
}

/* The limit on tables keeps this short enough for an NMI. */
static bool spill(struct table *table, struct pmusamp_ring *ring)
{
	unsigned int one = 1;
	void *room = table->used ? pmusamp_reserve(ring, table->used, &one) :
				   NULL;

	if (!room)
		return false;
	memcpy(room, table->totals, table->used);
	pmusamp_commit(ring);

	memset(table->slots, 0, sizeof(u32) << table->slot_bits);
	table->used = 0;
	table->samples = 0;
	table->latest = 0;
	return true;
}

static void write_entry(struct pmusamp_total_record *to,
			const struct entry *entry)
{
	*to = entry->total;
	if (entry->stack)
		memcpy(to + 1, entry->stack, pmusamp_stack_bytes(entry->stack));
}

static bool send_alone(struct pmusamp_ring *ring, const struct entry *entry)
{
	unsigned int one = 1;
	void *room = pmusamp_reserve(ring, entry->total.record.size, &one);

	if (!room)
		return false;
	write_entry(room, entry);
	pmusamp_commit(ring);
	return true;
}

/* The key starts with the size, so the stacks are of one length. */
static bool matches(const struct pmusamp_total_record *total,
		    const struct entry *entry)
{
	const u64 *a = (const u64 *)total, *b = (const u64 *)&entry->total;
	u64 differences = 0;

	for (unsigned int i = 0; i < KEY_BYTES / sizeof(u64); i++)
		differences |= a[i] ^ b[i];
	return !differences &&
	       (!entry->stack || !memcmp(total + 1, entry->stack,
					 pmusamp_stack_bytes(entry->stack)));
}

static struct pmusamp_total_record *slot_total(const struct table *table,
					       u32 slot)
{
	return table->totals + slot - 1;
}

static u32 first_index(u64 ip, u32 salt, u32 bits)
{
	return hash_64(ip ^ salt, bits);
}

/* The slot that has the entry's key, or the free one that should; or NULL. */
static u32 *find_slot(struct table *table, const struct entry *entry)
{
	const u32 mask = BIT(table->slot_bits) - 1;
	u32 index = first_index(entry->total.ip, entry->salt, table->slot_bits);

	for (unsigned int probe = 1; probe <= MAX_PROBES; probe++) {
		u32 *slot = &table->slots[index];

		if (!*slot || matches(slot_total(table, *slot), entry))
			return slot;
		index = (index + probe) & mask;
	}
	return NULL;
}

static bool add_up(struct table *table, const struct entry *entry)
{
	const u32 size = entry->total.record.size;
	u32 *slot = find_slot(table, entry);
	struct pmusamp_total_record *total;

	if (likely(slot && *slot)) {
		total = slot_total(table, *slot);
		total->samples++;
		total->period += entry->total.period;
		total->first_time =
			min(total->first_time, entry->total.first_time);
		total->last_time =
			max(total->last_time, entry->total.last_time);
	} else if (slot && size <= table->capacity - table->used) {
		*slot = table->used + 1;
		table->used += size;
		write_entry(slot_total(table, *slot), entry);
	} else {
		return false;
	}
	table->samples++;
	table->latest = max(table->latest, entry->total.last_time);
	return true;
}

/*
 * The usual case in a batch. Adds the samples from @first on that differ from the
 * stackless @entry only in address, period and time, and whose totals are in the
 * first slot that is tried. Returns how many that were, up to @most.
 */
static noinline unsigned int add_up_known(struct table *table,
					  const struct entry *entry,
					  const struct pmusamp_sample *first,
					  unsigned int most)
{
	const struct pmusamp_sample *sample, *const end = first + most;
	const u32 salt = entry->salt, bits = table->slot_bits;
	const u16 flags = entry->total.flags;
	/* The key's words between the size, which follows from them, and the address. */
	const u64 *const key = (const u64 *)&entry->total;
	const u64 kind = key[1], process = key[2], start = key[3];
	void *const before_totals = table->totals - 1;

	BUILD_BUG_ON(offsetof(typeof(entry->total), ip) != 4 * sizeof(u64));
	/* A batch is in order, so from here on each sample is its total's last. */
	if (first->time < table->latest)
		return 0;

	for (sample = first; sample < end; sample++) {
		const size_t slot =
			table->slots[first_index(sample->ip, salt, bits)];
		struct pmusamp_total_record *total = before_totals + slot;
		const u64 *words = (const u64 *)total;

		if (!slot || total->ip != sample->ip ||
		    (u16)sample->flags != flags || words[1] != kind ||
		    words[2] != process || words[3] != start)
			break;
		total->samples++;
		total->period += sample->period;
		total->last_time = sample->time;
	}
	if (sample > first)
		table->latest = sample[-1].time;
	table->samples += sample - first;
	return sample - first;
}

static void begin_entry(struct entry *entry, const struct pmusamp_batch *batch)
{
	const struct pmusamp_stack *stack =
		batch->fields & PMUSAMP_FIELD_STACK ? batch->stack : NULL;
	const size_t stack_bytes = stack ? pmusamp_stack_bytes(stack) : 0;

	entry->total = (struct pmusamp_total_record){
		.record = { PMUSAMP_RECORD_TOTAL,
			    sizeof(entry->total) + stack_bytes },
		.fields = batch->fields & PMUSAMP_FIELD_STACK,
		.counter = batch->counter,
		.pid = batch->pid,
		.exec_id = current->self_exec_id,
		/* A thread that has been reaped can outlive its leader. */
		.process_start = pid_alive(current) ?
					 current->group_leader->start_time :
					 0,
		.samples = 1,
	};
	entry->stack = stack;
	entry->salt = jhash_3words(batch->pid, entry->total.exec_id,
				   batch->counter, entry->total.process_start);
	if (stack)
		entry->salt = jhash2((const u32 *)stack,
				     stack_bytes / sizeof(u32), entry->salt);
}

static unsigned int handle(struct pmusamp_buffer *buffer,
			   const struct pmusamp_batch *batch,
			   unsigned int *actions)
{
	const bool bounded = batch->fields & PMUSAMP_FIELD_EARLIEST;
	struct table *table = buffer->state;
	const bool claimed = claim(table);
	unsigned int kept = 0;
	struct entry entry;

	begin_entry(&entry, batch);
	for (unsigned int i = 0; i < batch->nr; i++) {
		const struct pmusamp_sample *sample = &batch->samples[i];
		bool added;

		entry.total.flags = sample->flags;
		entry.total.ip = sample->ip;
		entry.total.period = sample->period;
		entry.total.first_time = bounded ? batch->earliest :
						   sample->time;
		entry.total.last_time = sample->time;

		do {
			added = claimed && add_up(table, &entry);
		} while (!added && claimed && spill(table, buffer->ring));
		kept += added || send_alone(buffer->ring, &entry);

		if (claimed && !bounded && i + 1 < batch->nr) {
			const unsigned int known = add_up_known(
				table, &entry, sample + 1, batch->nr - i - 1);

			kept += known;
			i += known;
		}
	}
	if (claimed)
		release(table);
	return kept;
}

static u64 flush(struct pmusamp_buffer *buffer)
{
	struct table *table = buffer->state;

	if (claim(table)) {
		spill(table, buffer->ring);
		release(table);
	}
	return table->samples;
}

const struct pmusamp_format pmusamp_histogram_format = {
	.name = "histogram",
	.version = 1,
	.owner = THIS_MODULE,
	.precision = PMUSAMP_PRECISION_ANY,
	.arg_size = sizeof(struct pmusamp_histogram_arg),
	.validate = validate,
	.size = state_size,
	.init = init,
	.handle = handle,
	.flush = flush,
};

// SPDX-License-Identifier: MIT
#include <search.h>

#include "names.h"

#define NOTE_HEAD_BYTES (sizeof(struct note_names) + 2 * MAX_NOTE_TEXT_BYTES)
/* For the entries and names of one note. A longer name is not stored. */
#define NOTE_ROOM (MAX_RECORD_BYTES - NOTE_HEAD_BYTES)

enum role {
	ROLE_CODE,
	ROLE_CALLER, /* a return address */
	ROLE_DATA,
};

/* One name of a symbol; or with @text NULL, that the image has none. */
struct new_name {
	const struct image *image;
	const char *text;
	struct note_name entry;
};

int names_init(struct names *names, struct space *space)
{
	names->space = space;
	names->seen = calloc(SEEN_SLOTS, sizeof(*names->seen));
	return names->seen ? 0 : refuse_memory();
}

static void keep(void *node)
{
}

void names_free(struct names *names)
{
	tdestroy(names->known, keep);
	free(names->unwritten);
	free(names->seen);
}

/* Returns 1 for a symbol or an image that had not been met. */
static int meet(struct names *names, const void *thing)
{
	if (tfind(thing, &names->known, compare_pointers))
		return 0;
	return tsearch(thing, &names->known, compare_pointers) ?
		       1 :
		       refuse_memory();
}

static size_t bytes_of(const struct new_name *name)
{
	return name->text ? sizeof(name->entry) + strlen(name->text) + 1 : 0;
}

static int queue(struct names *names, const struct new_name *name)
{
	struct new_name *unwritten;

	if (bytes_of(name) > NOTE_ROOM)
		return 0;
	unwritten = reserve(names->unwritten, &names->capacity,
			    names->nr_unwritten + 1, sizeof(*name));
	if (!unwritten)
		return refuse_memory();
	names->unwritten = unwritten;
	unwritten[names->nr_unwritten++] = *name;
	return 0;
}

static int queue_symbol(struct names *names, const struct image *image,
			uint64_t offset, const struct location *location)
{
	const struct symbol *symbol = location->symbol;
	struct new_name name = {
		.image = image,
		.text = symbol->name ?: "",
		.entry = {
			.offset = offset - (location->address - symbol->start),
			.address = symbol->start,
			.size = symbol->end - symbol->start,
			.flags = symbol->type == SYMBOL_VARIABLE ?
					 NOTE_NAME_VARIABLE : 0,
		},
	};
	int err = queue(names, &name);

	name.entry.flags |= NOTE_NAME_ALIAS;
	for (const struct alias *alias = symbol->aliases; !err && alias;
	     alias = alias->next) {
		name.text = alias->name;
		err = queue(names, &name);
	}
	return err;
}

static int look_up(struct names *names, struct image *image, uint64_t offset,
		   enum role role)
{
	struct location location;
	int met;

	met = role == ROLE_DATA ? image_locate_data(image, offset, &location) :
				  image_locate_code(image, offset, &location);
	if (met || (!location.symbol && (role == ROLE_DATA || !image->trouble)))
		return met;

	met = meet(names, location.symbol ?: (const void *)image);
	if (met <= 0)
		return met;
	if (location.symbol)
		return queue_symbol(names, image, offset, &location);
	return queue(names, &(struct new_name){ .image = image });
}

static const struct mapping *mapping_of(struct names *names,
					const struct sample *sample,
					uint64_t address)
{
	return space_find(names->space, sample->pid, address, sample->earliest,
			  sample->time);
}

/* Returns 1 if @address is ambiguous. */
static int see_anew(struct names *names, const struct sample *sample,
		    uint64_t address, uint64_t salt, enum role role)
{
	const struct mapping *mapping =
		salt == KERNEL_SALT ? &names->space->kernel :
				      mapping_of(names, sample, address);
	const uint64_t offset = address - mapping->bias;
	int err = 0;

	if (mapping == &names->space->ambiguous)
		return 1;
	if (salt != NO_SALT)
		names->seen[(address ^ salt) % SEEN_SLOTS] = address ^ salt;
	if (mapping->image->key.kind == IMAGE_MEMORY)
		return 0;
	/* A call can be the last instruction of its function. */
	if (role == ROLE_CALLER)
		err = look_up(names, mapping->image, offset - 1, role);
	return err ?: look_up(names, mapping->image, offset, role);
}

static inline int see(struct names *names, const struct sample *sample,
		      uint64_t address, uint64_t salt, enum role role)
{
	if (salt != NO_SALT && names_has(names->seen, address ^ salt))
		return 0;
	return see_anew(names, sample, address, salt, role);
}

int names_see_sample(struct names *names, struct sample *sample)
{
	const uint64_t salt = names_salt(names, sample->pid, sample->earliest);
	const unsigned int nr_frames = sample->nr_kernel + sample->nr_user;
	int seen = see(names, sample, sample->ip,
		       sample_is_kernel(sample) ? KERNEL_SALT : salt,
		       ROLE_CODE);

	if (seen > 0)
		sample->marks |= MARK_AMBIGUOUS;
	for (unsigned int i = 0; seen >= 0 && i < nr_frames; i++)
		seen = see(names, sample, sample->frames[i],
			   i < sample->nr_kernel ? KERNEL_SALT : salt,
			   i && i != sample->nr_kernel ? ROLE_CALLER :
							 ROLE_CODE);
	if (seen >= 0 && sample->address)
		seen = see(names, sample, sample->address, salt, ROLE_DATA);
	return MIN(seen, 0);
}

bool names_reach_main(struct names *names, const struct sample *sample)
{
	const uint64_t salt = names_salt(names, sample->pid, sample->earliest);
	const struct mapping *mapping;
	struct location location;
	uint64_t address;

	if (sample->nr_user < 2)
		return false;
	address = sample->frames[sample->nr_kernel + sample->nr_user - 2];
	if (salt != NO_SALT && (address ^ salt) == names->in_main)
		return true;

	mapping = mapping_of(names, sample, address);
	if (image_locate_code(mapping->image, address - mapping->bias,
			      &location) ||
	    !location.name || strcmp(location.name, "main") != 0)
		return false;
	names->in_main = address ^ salt;
	return true;
}

static int compare_names(const void *left, const void *right)
{
	const struct new_name *a = left, *b = right;

	return compare_pointers(a->image, b->image)		     ?:
		       compare_u64(a->entry.offset, b->entry.offset) ?:
		       compare_u64(a->entry.flags, b->entry.flags);
}

static struct note_names note_for(const struct image *image)
{
	struct note_names note = {
		.note = note_of(NOTE_NAMES, sizeof(note)),
		.inode = image->key.inode,
		.generation = image->key.generation,
		.extent = image->extent,
		.flags = image->key.kind == IMAGE_KERNEL ? NOTE_NAMES_KERNEL :
							   0,
		.name_bytes = sizeof(struct note_name),
	};
	struct build_id id = image->key.build_id;

	/* forward.c has put it in the mapping's record. */
	if (image->key.kind == IMAGE_VDSO && image->file.elf)
		id = elf_file_build_id(&image->file);
	note.build_id_size = id.size;
	memcpy(note.build_id, id.bytes, id.size);
	return note;
}

/* @nr names of one image, which fit. */
static void put_note(struct output *output, const struct new_name *first,
		     size_t nr)
{
	const struct image *image = first->image;
	struct note_names *note = output_end(output);
	struct note_name *entries = (void *)(note + 1);
	char *at;

	*note = note_for(image);
	for (size_t i = 0; i < nr; i++)
		if (first[i].text)
			entries[note->nr_names++] = first[i].entry;

	at = (char *)(entries + note->nr_names);
	at = stpcpy(at, image->key.path) + 1;
	at = stpcpy(at, image->trouble ?: "") + 1;
	for (size_t i = 0; i < nr; i++)
		if (first[i].text)
			at = stpcpy(at, first[i].text) + 1;
	note->note.header.size = at - (char *)note;
	note_add_texts(&note->note, (const char *const[]){ NULL });
	output->used += note->note.header.size;
}

int names_write(struct names *names, struct output *output)
{
	const struct new_name *all = names->unwritten;
	size_t first = 0, end = 0;

	if (!names->nr_unwritten)
		return 0;
	qsort(names->unwritten, names->nr_unwritten, sizeof(*all),
	      compare_names);
	for (; first < names->nr_unwritten; first = end) {
		const int err = output_reserve(output, MAX_RECORD_BYTES);
		size_t room = NOTE_ROOM;

		if (err)
			return err;
		while (end < names->nr_unwritten &&
		       all[end].image == all[first].image &&
		       bytes_of(&all[end]) <= room)
			room -= bytes_of(&all[end++]);
		put_note(output, all + first, end - first);
	}
	names->nr_unwritten = 0;
	return 0;
}

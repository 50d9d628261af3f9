// SPDX-License-Identifier: MIT
/*
 * Names for addresses. The subject is this program, and the answers come from
 * the compiler, the dynamic linker and binutils.
 */
#include <dlfcn.h>
#include <inttypes.h>
#include <link.h>

#include <kselftest_harness.h>

#include "../../libprofile/image.h"

static int in_data[4] = { 1 };
static char in_bss[1 << 16];

static __attribute__((noinline)) uintptr_t call_site(void)
{
	return (uintptr_t)__builtin_return_address(0) - 1;
}

static __attribute__((noinline)) uintptr_t subject(int *line)
{
	const volatile uintptr_t address = call_site();

	*line = __LINE__ - 2;
	return address;
}

struct place {
	uintptr_t address;
	uint64_t offset; /* in its file */
	uint64_t linked; /* its address there */
	const char *path;
};

static int find_place(struct dl_phdr_info *info, size_t size, void *data)
{
	struct place *place = data;

	for (int i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) segment = info->dlpi_phdr[i];
		const uint64_t linked = place->address - info->dlpi_addr;

		if (segment.p_type != PT_LOAD ||
		    linked - segment.p_vaddr >= segment.p_memsz)
			continue;
		place->offset = linked - segment.p_vaddr + segment.p_offset;
		place->linked = linked;
		place->path = info->dlpi_name;
		return 1;
	}
	return 0;
}

static struct place place_of(uintptr_t address)
{
	struct place place = { .address = address };

	dl_iterate_phdr(find_place, &place);
	return place;
}

FIXTURE(copy)
{
	struct images images;
	char path[32];
};

/* Runs a line of shell, in which $COPY is a copy of this program. */
#define SHELL(line) ASSERT_EQ(0, system(line))

FIXTURE_SETUP(copy)
{
	strcpy(self->path, "/tmp/symbols_test.XXXXXX");
	ASSERT_EQ(0, close(mkstemp(self->path)));
	ASSERT_EQ(0, setenv("COPY", self->path, 1));
	SHELL("cat /proc/$PPID/exe >$COPY");
}

FIXTURE_TEARDOWN(copy)
{
	images_free(&self->images);
	unlink(self->path);
}

/* As the kernel reports a mapping of a file without a build ID. */
static struct image *mapped(struct images *images, const char *path)
{
	struct image_key key = { .kind = IMAGE_FILE, .path = path };
	struct stat status;

	key.inode = stat(path, &status) ? 0 : status.st_ino;
	return images_get(images, &key, 0);
}

static struct location code_at(struct image *image, uintptr_t address)
{
	struct location location;

	if (image_locate_code(image, place_of(address).offset, &location))
		abort();
	return location;
}

static const char *name_of(struct location location)
{
	return location.name ?: "(none)";
}

TEST_F(copy, a_function_and_its_source_line)
{
	struct image *image = mapped(&self->images, self->path);
	int wanted, line;
	const uintptr_t address = subject(&wanted);
	const struct location location = code_at(image, address);
	const char *source = image_source(image, location.address, &line);

	ASSERT_STREQ("subject", name_of(location));
	EXPECT_EQ(place_of(address).linked, location.address);
	ASSERT_NE(NULL, source);
	EXPECT_STREQ(basename(__FILE__), basename(source));
	EXPECT_EQ(wanted, line);
}

TEST_F(copy, variables_in_data_and_bss)
{
	const struct place data = place_of((uintptr_t)&in_data[3]);
	const struct place bss = place_of((uintptr_t)&in_bss[0xffff]);
	struct image *image = mapped(&self->images, self->path);
	struct location location;

	ASSERT_EQ(0, image_locate_data(image, data.offset, &location));
	EXPECT_STREQ("in_data", name_of(location));
	ASSERT_EQ(0, image_locate_data(image, bss.offset, &location));
	EXPECT_STREQ("in_bss", name_of(location));
	EXPECT_GT(image->extent, bss.offset);
}

TEST_F(copy, a_library_function_has_its_public_name)
{
	/* Not dlsym() alone, which would find the sanitiser's. */
	void *libc = dlopen("libc.so.6", RTLD_NOW);
	const uintptr_t address = (uintptr_t)dlsym(libc, "free");
	struct image *image = mapped(&self->images, place_of(address).path);

	EXPECT_STREQ("free", name_of(code_at(image, address + 1)));
}

TEST_F(copy, plt_stubs_have_objdumps_names)
{
	FILE *listing =
		popen("objdump -dF -j .plt -j .plt.sec -j .plt.got $COPY", "r");
	struct image *image = mapped(&self->images, self->path);
	char line[256], name[128];
	struct location location;
	uint64_t offset;
	int stubs = 0;

	ASSERT_NE(NULL, listing);
	while (fgets(line, sizeof(line), listing)) {
		if (sscanf(line, "%*x <%127[^>-]> (File Offset: %" SCNx64, name,
			   &offset) != 2 ||
		    !strchr(name, '@'))
			continue;
		ASSERT_EQ(0, image_locate_code(image, offset + 1, &location));
		EXPECT_STREQ(name, name_of(location));
		stubs++;
	}
	EXPECT_EQ(0, pclose(listing));
	EXPECT_GT(stubs, 20);
}

TEST_F(copy, a_stripped_function_keeps_its_bounds)
{
	struct location location;
	struct image *image;
	int line;

	SHELL("strip $COPY");
	image = mapped(&self->images, self->path);
	location = code_at(image, subject(&line));
	EXPECT_EQ(NULL, location.name);
	ASSERT_NE(NULL, location.symbol);
	EXPECT_EQ(place_of((uintptr_t)subject).linked, location.symbol->start);
	EXPECT_EQ(NULL, image_source(image, location.address, &line));
}

TEST_F(copy, a_file_that_is_replaced_keeps_its_names)
{
	struct image *image = mapped(&self->images, self->path);

	SHELL("rm $COPY && cp /bin/sh $COPY");
	EXPECT_STREQ("subject", name_of(code_at(image, (uintptr_t)subject)));
}

TEST_F(copy, a_file_that_is_overwritten_gets_no_wrong_names)
{
	struct image *image = mapped(&self->images, self->path);

	SHELL("cat /bin/sh >$COPY");
	EXPECT_EQ(NULL, code_at(image, (uintptr_t)subject).symbol);
	EXPECT_STREQ("it has changed since it was mapped",
		     image->trouble ?: "");
}

TEST_F(copy, a_file_that_is_cut_short_has_no_names)
{
	struct image *image;
	int line;

	SHELL("truncate -s 5000 $COPY");
	image = mapped(&self->images, self->path);
	EXPECT_EQ(NULL, code_at(image, (uintptr_t)subject).name);
	EXPECT_EQ(NULL, image_source(image, 0x1000, &line));
}

static const char *found(const struct symtab *table, uint64_t address)
{
	const struct symbol *symbol = symtab_find(table, address);

	return symbol ? symbol->name : "(none)";
}

TEST(the_innermost_symbol_wins_and_gaps_have_none)
{
	struct symtab table = {};

	symtab_add(&table, 0x140, 0x10, strdup("inner"), RANK_LOCAL);
	symtab_add(&table, 0x100, 0x100, strdup("outer"), RANK_PUBLIC);
	symtab_add(&table, 0x300, 0x10, strdup("next"), RANK_PUBLIC);
	symtab_sort(&table);
	EXPECT_STREQ("(none)", found(&table, 0xff));
	EXPECT_STREQ("inner", found(&table, 0x14f));
	EXPECT_STREQ("outer", found(&table, 0x150));
	EXPECT_STREQ("(none)", found(&table, 0x200));
	EXPECT_STREQ("next", found(&table, 0x300));
	symtab_free(&table);
}

TEST(kernel_functions_end_at_the_next_symbol)
{
	char text[] = "0000000000000000 A fixed_percpu_data\n"
		      "ffffffff81000000 T schedule\n"
		      "ffffffff81000040 t helper\n"
		      "ffffffff81000080 T _etext\n"
		      "ffffffff81000100 D jiffies\n"
		      "ffffffffc0000000 t probe\t[module]\n"
		      "ffffffffc0000020 d table\t[module]\n";
	FILE *kallsyms = fmemopen(text, strlen(text), "r");
	struct symtab table = {};

	ASSERT_EQ(0, symtab_add_kallsyms(&table, kallsyms));
	EXPECT_STREQ("(none)", found(&table, 0));
	EXPECT_STREQ("schedule", found(&table, 0xffffffff8100003f));
	EXPECT_STREQ("helper", found(&table, 0xffffffff81000040));
	EXPECT_STREQ("(none)", found(&table, 0xffffffff81000080));
	EXPECT_STREQ("probe [module]", found(&table, 0xffffffffc0000010));
	symtab_free(&table);
	fclose(kallsyms);
}

TEST_HARNESS_MAIN

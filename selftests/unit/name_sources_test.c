// SPDX-License-Identifier: MIT
/* Where names come from when a file is stripped, gone, or not what it claims. */
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/utsname.h>

#include <kselftest_harness.h>

#include "image.h"

FIXTURE(place)
{
	struct images images;
	char directory[32], map[32];
	struct build_id id; /* of "app" */
	char program[64];
	uint64_t work; /* the offset of its function */
};

#define SHELL(line) ASSERT_EQ(0, system(line))
#define ID "0123456789abcdef0123456789abcdef01234567"
#define ID_PATH "01/23456789abcdef0123456789abcdef01234567"
#define BUILD "cc -g -O1 -shared -nostdlib app.c "
#define SPLIT \
	"objcopy --only-keep-debug ./app app.debug && objcopy -S --add-gnu-debuglink=app.debug app"

static uint64_t number_from(const char *command)
{
	FILE *output = popen(command, "r");
	char text[32];

	if (!output || !fgets(text, sizeof(text), output) || pclose(output))
		abort();
	return strtoull(text, NULL, 16);
}

/* Each test runs in a directory of its own, which is also its home. */
FIXTURE_SETUP(place)
{
	ASSERT_NE(NULL,
		  mkdtemp(strcpy(self->directory, "/tmp/name_sources.XXXXXX")));
	ASSERT_EQ(0, chdir(self->directory));
	ASSERT_EQ(0, setenv("HOME", self->directory, 1));
	unsetenv("DEBUGINFOD_URLS");
	unsetenv("PERF_BUILDID_DIR");
	SHELL("echo '__attribute__((used)) static int work(int n) { return n * 3; }' >app.c");
	SHELL(BUILD "-Wl,--build-id=0x" ID " -o app");
	self->work = number_from("nm app | grep work");
	self->id.size = MAX_BUILD_ID_BYTES;
	for (int i = 0; i < MAX_BUILD_ID_BYTES; i++)
		self->id.bytes[i] = 0x01 + 0x22 * (i % 8);
	snprintf(self->program, sizeof(self->program), "%s/app",
		 self->directory);
	snprintf(self->map, sizeof(self->map), "/tmp/perf-%d.map", getpid());
	ASSERT_EQ(0, setenv("MAP", self->map, 1));
}

FIXTURE_TEARDOWN(place)
{
	char command[96];

	images_free(&self->images);
	snprintf(command, sizeof(command), "rm -rf %s %s", self->directory,
		 self->map);
	EXPECT_EQ(0, system(command));
}

/* Forgets all images, and makes one with app's build ID. */
static struct image *fresh(FIXTURE_DATA(place) * self, enum image_kind kind,
			   const char *path)
{
	const struct image_key key = { kind, path, self->id, 0, 0 };

	images_free(&self->images);
	self->images = (struct images){ .origin = self->images.origin };
	return images_get(&self->images, &key, 0);
}

static struct image *app(FIXTURE_DATA(place) * self)
{
	return fresh(self, IMAGE_FILE, self->program);
}

static struct image *app_by_inode(FIXTURE_DATA(place) * self)
{
	const struct image_key key = {
		.kind = IMAGE_FILE,
		.path = self->program,
		.inode = number_from("printf %x $(stat -c %i app)"),
	};

	fresh(self, IMAGE_MEMORY, "[heap]");
	return images_get(&self->images, &key, 0);
}

/* The name at @offset, or else why there is none. */
static const char *ask(struct image *image, uint64_t offset)
{
	struct location location;

	if (image_locate_code(image, offset, &location))
		abort();
	return location.name ?: image_why_unnamed(image) ?: "(no reason)";
}

#define EXPECT_SAYS(part, image, offset)               \
	do {                                           \
		const char *said = ask(image, offset); \
		EXPECT_NE(NULL, strstr(said, part))    \
		TH_LOG("got \"%s\"", said);            \
	} while (0)

TEST_F(place, a_debug_link_is_followed_to_the_same_build_only)
{
	SHELL(SPLIT);
	EXPECT_SAYS("work", app(self), self->work);
	SHELL("mkdir .debug && mv app.debug .debug");
	EXPECT_SAYS("work", app(self), self->work);
	SHELL(BUILD "-o .debug/app.debug");
	EXPECT_SAYS("belongs to another build", app(self), self->work);
	SHELL("rm -r .debug && mkfifo app.debug");
	EXPECT_SAYS("it is stripped; install", app(self), self->work);
}

TEST_F(place, without_a_build_id_the_links_checksum_decides)
{
	SHELL(BUILD "-Wl,--build-id=none -o app && " SPLIT);
	EXPECT_SAYS("work", app_by_inode(self), self->work);
	SHELL("echo >>app.debug");
	EXPECT_SAYS("belongs to another build", app_by_inode(self), self->work);
}

TEST_F(place, a_file_without_a_build_id_must_be_older_than_the_profile)
{
	self->images.origin.written = 2000;
	SHELL("touch -d @1000 app");
	EXPECT_SAYS("work", app_by_inode(self), self->work);
	SHELL("touch -d @3000 app");
	EXPECT_SAYS("has changed", app_by_inode(self), self->work);
}

TEST_F(place, perfs_cache_stands_in_for_a_rebuilt_file)
{
	SHELL("mv app old && " BUILD "-Dwork=other -o app");
	EXPECT_SAYS("has changed", app(self), self->work);
	SHELL("install -D app .debug/.build-id/" ID_PATH "/elf");
	EXPECT_SAYS("has changed", app(self), self->work);
	SHELL("install -D old .debug/.build-id/" ID_PATH "/elf");
	EXPECT_SAYS("work", app(self), self->work);
}

TEST_F(place, dwzs_shared_file_is_checked_too)
{
	int line;

	SHELL("echo '#include <stdio.h>\nFILE file;' >>app.c && " BUILD
	      "-Wl,--build-id=0x" ID
	      " -o app && cp app twin && dwz -m shared -M shared app twin");
	ASSERT_EQ(0, chdir("/"));
	ask(app(self), self->work);
	EXPECT_NE(NULL, image_source(self->images.first, self->work, &line));
	SHELL("cd && rm shared && mkfifo shared");
	EXPECT_SAYS("work", app(self), self->work);
	EXPECT_EQ(NULL, image_source(self->images.first, self->work, &line));
}

TEST_F(place, stored_names_stand_in_for_a_file)
{
	const struct stored_name names[] = {
		{ 0x100, 0x400100, 0x100, "__outer", true },
		{ 0x140, 0x400140, 0x10, "_Z5innerv", false },
		{ 0x100, 0x400100, 0x100, "outer", false },
		{ 0x300, 0x400300, 0x10, "", false },
	};
	struct location location;
	struct image *image;

	SHELL("rm app");
	image = app(self);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		ASSERT_EQ(0, image_store_name(image, &names[i]));
	EXPECT_STREQ("inner()", ask(image, 0x14f));
	ASSERT_EQ(0, image_locate_code(image, 0x150, &location));
	EXPECT_STREQ("outer", location.name);
	EXPECT_EQ(0x400150, location.address);
	EXPECT_TRUE(symbol_answers_to(location.symbol, "__outer"));
	EXPECT_EQ(NULL, image_why_unnamed(image));
	EXPECT_SAYS("removed", image, 0xff);
	EXPECT_SAYS("removed", image, 0x200);
	ASSERT_EQ(0, image_locate_code(image, 0x30f, &location));
	EXPECT_EQ(0x400300, location.symbol->start);
}

TEST_F(place, stored_names_fill_in_for_a_missing_debug_file)
{
	const struct stored_name name = { self->work, self->work, 4, "work",
					  false };
	struct image *image;

	SHELL("strip app");
	image = app(self);
	ASSERT_EQ(0, image_store_name(image, &name));
	EXPECT_STREQ("work", ask(image, self->work));
}

TEST_F(place, only_plain_files_are_opened)
{
	SHELL("mv app old && mkfifo app");
	EXPECT_SAYS("not a regular file", app(self), 0);
	SHELL("rm app && mkdir app");
	EXPECT_SAYS("not a regular file", app(self), 0);
	EXPECT_SAYS("not a regular file", fresh(self, IMAGE_FILE, "/dev/zero"),
		    0);
	EXPECT_SAYS("not a regular file",
		    fresh(self, IMAGE_FILE, "/proc/self/status"), 0);
	SHELL("rmdir app && mv old app && truncate -s 100G app");
	EXPECT_SAYS("holes", app(self), self->work);
}

/* The sanitisers and the harness's time limit judge the damaged copies. */
TEST_F(place, damage_anywhere_in_a_file_is_survived)
{
	static uint8_t bytes[1 << 16];
	struct source_frame frames[MAX_SOURCE_FRAMES];
	int named = 0, unnamed = 0;
	size_t size;
	FILE *file;

	SHELL("echo 'static void *pick(void) { return work; } int chosen(int) __attribute__((ifunc(\"pick\")));"
	      "int call(int n) { return chosen(work(n)); }' >>app.c && " BUILD
	      "-O2 -Wl,--default-symver,--build-id=0x" ID " -o app");
	self->work = number_from("nm app | grep ' call'");
	file = fopen("app", "r+");
	ASSERT_NE(NULL, file);
	size = fread(bytes, 1, sizeof(bytes), file);

	for (size_t at = 0; at < size; at++) {
		const uint8_t damaged = bytes[at] ^ (at % 3 ? 0xff : 0x04);
		struct image *image;

		/* Most zeros are padding. */
		if (!bytes[at] && at % 5)
			continue;
		ASSERT_EQ(1, pwrite(fileno(file), &damaged, 1, at));
		image = app(self);
		*(strcmp(ask(image, self->work), "call") ? &unnamed : &named) +=
			1;
		image_frames(image, self->work, frames);
		ASSERT_EQ(1, pwrite(fileno(file), &bytes[at], 1, at));
	}
	fclose(file);
	TH_LOG("%d kept the name, and %d lost it", named, unnamed);
	EXPECT_GT(named, 1000);
	EXPECT_GT(unnamed, 20);
}

TEST_F(place, a_jit_map_is_followed_as_it_grows)
{
	struct image *image = images_get_jit(&self->images, getpid());

	EXPECT_SAYS("does not exist", image, 0x1000);
	SHELL("printf '1000 100 old\\nnonsense\\n0x2000 0x10 LazyCompile:*a b.js:1\\n"
	      "1080 100 new\\nffffffffffffffff 2 wraps\\n3000 10 hal' >$MAP");
	EXPECT_STREQ("LazyCompile:*a b.js:1", ask(image, 0x200f));
	EXPECT_STREQ("new", ask(image, 0x1080));
	EXPECT_SAYS("no symbol covers", image, 0x1000);
	EXPECT_SAYS("no symbol covers", image, 0x2010);
	SHELL("printf 'f\\n2000 8 again\\n' >>$MAP");
	EXPECT_STREQ("half", ask(image, 0x3000));
	EXPECT_STREQ("again", ask(image, 0x2000));
	EXPECT_STREQ("new", ask(image, 0x1080));
}

TEST_F(place, a_jit_map_may_have_tabs_and_carriage_returns)
{
	struct image *image = images_get_jit(&self->images, getpid());

	SHELL("printf '1000 10 dos\\r\\n\\r\\n2000\\t10\\ttabs\\n  0X30A0  0x10  a b \\n"
	      "1000 10 \\r\\n4000 10 last' >$MAP");
	EXPECT_STREQ("dos", ask(image, 0x1000));
	EXPECT_STREQ("tabs", ask(image, 0x2000));
	EXPECT_STREQ("a b", ask(image, 0x30af));
	EXPECT_STREQ("last", ask(image, 0x4000));
}

TEST_F(place, a_jit_map_is_no_link_and_no_fifo)
{
	SHELL("echo '1000 10 planted' >map && ln -s $PWD/map $MAP");
	EXPECT_SAYS("not a regular file",
		    images_get_jit(&self->images, getpid()), 0x1000);
	SHELL("rm $MAP && mkfifo $MAP");
	EXPECT_SAYS("not a regular file",
		    images_get_jit(&self->images, getpid()), 0x1000);
}

TEST_F(place, another_kernel_is_named_only_from_its_own_symbols)
{
	struct origin *origin = &self->images.origin;
	const uint64_t text = 0xffffffff9a000000;
	struct utsname here;

	ASSERT_EQ(0, uname(&here));
	origin->release = here.release;
	EXPECT_SAYS("where it was loaded",
		    fresh(self, IMAGE_RECORDED_KERNEL, "[kernel]"), text);
	strcpy(origin->anchor, "_text");
	origin->anchor_address = text;
	EXPECT_SAYS("another kernel",
		    fresh(self, IMAGE_RECORDED_KERNEL, "[kernel]"), text);

	/* From a boot that put it elsewhere. */
	SHELL("printf 'ffffffff81000000 T _text\\nffffffff81000000 T boot\\nffffffff81000100 T schedule\\n"
	      "ffffffff81000200 T _etext\\nffffffffa0000000 t probe\\t[module]\\n' >symbols && "
	      "install -D symbols .debug/.build-id/" ID_PATH "/kallsyms");
	EXPECT_SAYS("schedule", fresh(self, IMAGE_RECORDED_KERNEL, "[kernel]"),
		    text + 0x1ff);
	EXPECT_SAYS("no symbol covers", self->images.first, text + 0x1f000000);
}

TEST_F(place, a_vmlinux_gives_lines_wherever_the_kernel_was_loaded)
{
	const uint64_t text = 0xffffffff9a000000;
	struct location location;
	struct image *image;
	int line = 0;

	SHELL("echo 'int later(int n) { return n + 1; }' >>app.c && " BUILD
	      "-Wl,--build-id=0x" ID
	      " -o app && install -D app .debug/.build-id/" ID_PATH "/elf");
	strcpy(self->images.origin.anchor, "work");
	self->images.origin.anchor_address = text;
	image = fresh(self, IMAGE_RECORDED_KERNEL, "[kernel]");
	ASSERT_EQ(0,
		  image_locate_code(image,
				    text + number_from("nm app | grep later") -
					    self->work,
				    &location));
	EXPECT_STREQ("later", location.name ?: "");
	image_source(image, location.address, &line);
	EXPECT_EQ(2, line);
}

TEST_F(place, a_compressed_module_is_named_from_its_file)
{
	SHELL("cc -c app.c && ld -r --build-id=0x" ID
	      " app.o -o my-driver.ko && xz my-driver.ko");
	EXPECT_SAYS("work [my_driver]",
		    fresh(self, IMAGE_MODULE, "my-driver.ko.xz"), 1);
	self->id.bytes[0] ^= 1;
	EXPECT_SAYS("has its build ID",
		    fresh(self, IMAGE_MODULE, "my-driver.ko.xz"), 1);
}

TEST_F(place, this_vdso_names_only_itself)
{
	struct image *image = fresh(self, IMAGE_VDSO, "[vdso]");
	struct entry_point *entries;
	struct build_id own;
	uint64_t offset;

	if (!getauxval(AT_SYSINFO_EHDR))
		SKIP(return, "this kernel maps no vDSO");
	ASSERT_EQ(1,
		  image_find_entries(image, "__vdso_clock_gettime", &entries));
	offset = entries->offset;
	free(entries);
	own = elf_file_build_id(&image->file);

	EXPECT_SAYS("not known to be",
		    fresh(self, IMAGE_RECORDED_VDSO, "[vdso]"), offset);
	self->images.origin.kernel_id = self->id;
	self->id.size = 0;
	EXPECT_SAYS("not known to be",
		    fresh(self, IMAGE_RECORDED_VDSO, "[vdso]"), offset);
	self->id = own;
	EXPECT_SAYS("clock_gettime", fresh(self, IMAGE_RECORDED_VDSO, "[vdso]"),
		    offset);
}

TEST_HARNESS_MAIN

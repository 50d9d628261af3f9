// SPDX-License-Identifier: MIT
/*
 * Names for a recorded kernel and module, against the guest's own /proc/kallsyms;
 * and IFUNC variants against the dynamic linker, on each architecture.
 */
#include <dlfcn.h>
#include <inttypes.h>
#include <link.h>

#include <kselftest_harness.h>

#include "image.h"
#include "names/load.h"

FIXTURE(names)
{
	struct images images;
};

FIXTURE_SETUP(names)
{
}

FIXTURE_TEARDOWN(names)
{
	images_free(&self->images);
}

static uint64_t number_from(const char *command)
{
	FILE *output = popen(command, "r");
	char text[64];

	if (!output || !fgets(text, sizeof(text), output))
		abort();
	pclose(output);
	return strtoull(text, NULL, 16);
}

static bool answers(struct image *image, uint64_t offset, const char *name)
{
	struct location location;

	return !image_locate_code(image, offset, &location) &&
	       location.symbol && symbol_answers_to(location.symbol, name);
}

TEST_F(names, this_kernel_in_another_boot)
{
	struct image_key key = { .kind = IMAGE_RECORDED_KERNEL,
				 .path = "[kernel]" };
	const uint64_t moved = 0x200000;
	const uint64_t function =
		moved + number_from("grep -m 1 ' T do_exit$' /proc/kallsyms");
	struct origin *origin = &self->images.origin;

	strcpy(origin->anchor, "_stext");
	origin->anchor_address =
		moved + number_from("grep -m 1 ' _stext$' /proc/kallsyms");
	key.build_id = sysfs_build_id("/sys/kernel/notes");
	EXPECT_TRUE(answers(images_get(&self->images, &key, 0), function + 4,
			    "do_exit"));
	key.build_id.bytes[7] ^= 1;
	EXPECT_FALSE(answers(images_get(&self->images, &key, 0), function + 4,
			     "do_exit"));
}

TEST_F(names, a_module_from_memory_and_from_its_file)
{
	const uint64_t base = number_from(
		"awk '$1 == \"pmusamp\" { print $6 }' /proc/modules");
	/* Padding before a function has a name too, and Arm marks code with "$x". */
	FILE *listing = popen(
		"grep -F '[pmusamp]' /proc/kallsyms | awk '$2 ~ /[Tt]/ && $3 !~ /^(__pfx_|[$.])/ { print $1, $3 }'",
		"r");
	struct image_key key = { .kind = IMAGE_MODULE, .path = "[pmusamp]" };
	struct image *loaded, *file, *other;
	struct elf_file module = {};
	int functions = 0;
	uint64_t address;
	char name[256];

	/* Under this name, no loaded module can stand in for the file. */
	ASSERT_EQ(0, system("cp pmusamp.ko /tmp/not-loaded.ko"));
	ASSERT_EQ(0, elf_file_open(&module, "pmusamp.ko"));
	key.build_id = elf_file_build_id(&module);
	elf_file_close(&module);
	loaded = images_get(&self->images, &key, 0);
	key.path = "/tmp/not-loaded.ko";
	file = images_get(&self->images, &key, 0);
	key.path = "pmusamp.ko";
	key.build_id.bytes[7] ^= 1;
	other = images_get(&self->images, &key, 0);

	ASSERT_NE(NULL, listing);
	while (fscanf(listing, "%" SCNx64 " %255s", &address, name) == 2) {
		ASSERT_TRUE(answers(loaded, address - base, name))
		TH_LOG("%s", name);
		ASSERT_TRUE(answers(file, address - base, name))
		TH_LOG("%s", name);
		ASSERT_FALSE(answers(other, address - base, name));
		functions++;
	}
	pclose(listing);
	TH_LOG("%d functions", functions);
	EXPECT_GT(functions, 50);
	EXPECT_NE(NULL, image_why_unnamed(other));
}

TEST_F(names, the_variant_that_runs_has_the_ifuncs_name)
{
	static const char *const ifuncs[] = { "memcpy", "memmove", "memset",
					      "memchr", "strlen" };
	void *libc = dlopen("libc.so.6", RTLD_NOW);
	struct image_key key = { .kind = IMAGE_FILE };
	struct link_map *map;
	struct stat status;
	struct image *image;

	ASSERT_EQ(0, dlinfo(libc, RTLD_DI_LINKMAP, &map));
	ASSERT_EQ(0, stat(map->l_name, &status));
	key.path = map->l_name;
	key.inode = status.st_ino;
	image = images_get(&self->images, &key, 0);
	for (size_t i = 0; i < ARRAY_SIZE(ifuncs); i++) {
		const uint64_t offset =
			(uintptr_t)dlsym(libc, ifuncs[i]) - map->l_addr;
		struct location location;

		ASSERT_TRUE(answers(image, offset, ifuncs[i]))
		TH_LOG("%s", ifuncs[i]);
		ASSERT_EQ(0, image_locate_code(image, offset, &location));
		EXPECT_EQ(SYMBOL_VARIANT, location.symbol->type);
	}
}

TEST_HARNESS_MAIN

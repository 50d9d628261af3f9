// SPDX-License-Identifier: MIT
/*
 * Which name is shown, and which are accepted. The answers come from the dynamic
 * linker, from binutils, and from symbols that g++ 12 and rustc 1.95 wrote.
 */
#include <dlfcn.h>
#include <inttypes.h>
#include <link.h>

#include <kselftest_harness.h>

#include "../../libuser/nearest.h"
#include "image.h"
#include "names/demangle.h"

FIXTURE(libc)
{
	struct images images;
	struct image *image;
	struct link_map *map;
	void *handle;
	char copy[32];
};

FIXTURE_VARIANT(libc)
{
	bool stripped;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(libc, with_debug_file) { false };
FIXTURE_VARIANT_ADD(libc, stripped) { true };
/* clang-format on */

static struct image *mapped(struct images *images, const char *path)
{
	struct image_key key = { .kind = IMAGE_FILE, .path = path };
	struct stat status;

	key.inode = stat(path, &status) ? 0 : status.st_ino;
	return images_get(images, &key, 0);
}

FIXTURE_SETUP(libc)
{
	const char *path;

	/* Not dlsym() alone, which would find the sanitiser's functions. */
	self->handle = dlopen("libc.so.6", RTLD_NOW);
	ASSERT_EQ(0, dlinfo(self->handle, RTLD_DI_LINKMAP, &self->map));
	path = self->map->l_name;
	ASSERT_EQ(0, setenv("LIBC", path, 1));
	if (variant->stripped) {
		path = strcpy(self->copy, "/tmp/names_test.XXXXXX");
		ASSERT_EQ(0, close(mkstemp(self->copy)));
		ASSERT_EQ(0, setenv("COPY", path, 1));
		/* Nothing then leads to its debug file. */
		ASSERT_EQ(
			0,
			system("objcopy -R .note.gnu.build-id -R .gnu_debuglink $LIBC $COPY"));
	}
	self->image = mapped(&self->images, path);
}

FIXTURE_TEARDOWN(libc)
{
	images_free(&self->images);
	if (self->copy[0])
		unlink(self->copy);
}

/* The C library's code has the same offsets as addresses. */
static uint64_t offset_of(FIXTURE_DATA(libc) * self, const void *function)
{
	return (uintptr_t)function - self->map->l_addr;
}

static const char *shown(FIXTURE_DATA(libc) * self, const char *name)
{
	const uint64_t offset = offset_of(self, dlsym(self->handle, name));
	struct location location;

	if (image_locate_code(self->image, offset, &location))
		abort();
	return location.name ?: "(none)";
}

static bool enters_at(struct image *image, const char *name, uint64_t offset)
{
	struct entry_point *entries;
	bool found = false;

	for (ssize_t i = image_find_entries(image, name, &entries); i-- > 0;)
		found |= entries[i].offset == offset;
	free(entries);
	return found;
}

TEST_F(libc, the_public_name_is_shown)
{
	EXPECT_STREQ("malloc", shown(self, "__libc_malloc"));
	EXPECT_STREQ("free", shown(self, "__libc_free"));
	EXPECT_STREQ("calloc", shown(self, "__libc_calloc"));
	EXPECT_STREQ("raise", shown(self, "gsignal"));
	EXPECT_STREQ("memcpy", shown(self, "memcpy"));
	EXPECT_STREQ("strchr", shown(self, "index"));
	EXPECT_STREQ("memcmp", shown(self, "bcmp"));
	EXPECT_EQ(variant->stripped, !self->image->debug.elf);
}

/* For an IFUNC, dlvsym() runs the resolver and so gives this CPU's variant. */
TEST_F(libc, every_export_is_found_where_the_dynamic_linker_finds_it)
{
	FILE *listing = popen(
		"nm -D --defined-only $LIBC | awk '$2 == \"i\" || ($2 ~ /[TW]/ && NR % 7 == 0) || /free@/ { print $2, $3 }'",
		"r");
	int functions = 0, ifuncs = 0;
	char type, name[128];

	ASSERT_NE(NULL, listing);
	while (fscanf(listing, " %c %127s", &type, name) == 2) {
		char *bare = strndup(name, strcspn(name, "@"));
		const void *function =
			dlvsym(self->handle, bare, strrchr(name, '@') + 1);
		const uint64_t offset = offset_of(self, function);
		struct location location;
		Dl_info owner;

		/* time() and gettimeofday() resolve to the vDSO. */
		if (dladdr(function, &owner) &&
		    strstr(owner.dli_fname, "libc")) {
			ASSERT_EQ(0, image_locate_code(self->image, offset,
						       &location));
			ASSERT_TRUE(location.symbol &&
				    symbol_answers_to(location.symbol, name) &&
				    symbol_answers_to(location.symbol, bare))
			TH_LOG("%s", name);
			functions++;
			ifuncs += type == 'i';
		}
		free(bare);
	}
	EXPECT_EQ(0, pclose(listing));
	TH_LOG("%d functions, of which %d are IFUNCs", functions, ifuncs);
	EXPECT_GT(functions, 300);
	EXPECT_GT(ifuncs, 40);
}

TEST_F(libc, entries_are_those_of_the_name_alone)
{
	const uint64_t at_free = offset_of(self, dlsym(self->handle, "free"));
	const uint64_t at_strlen =
		offset_of(self, dlsym(self->handle, "strlen"));
	struct entry_point *entries;

	EXPECT_TRUE(enters_at(self->image, "cfree@GLIBC_2.2.5", at_free));
	EXPECT_FALSE(enters_at(self->image, "free@GLIBC_2.3", at_free));
	EXPECT_TRUE(enters_at(self->image, "strlen", at_strlen));
	EXPECT_FALSE(enters_at(self->image, "strnlen", at_strlen));
	EXPECT_EQ(1, image_find_entries(self->image, "malloc", &entries));
	free(entries);
	EXPECT_EQ(0, image_find_entries(self->image, "environ", &entries));
}

TEST_F(libc, a_misspelt_name_gets_the_nearest)
{
	struct nearest nearest = { .wanted = "maloc" };

	image_offer_names(self->image, &nearest);
	EXPECT_STREQ("malloc", nearest.names[0].name);
}

/* addr2line prints an address, and then a function and a place for each frame. */
TEST_F(libc, inlined_calls_are_those_of_addr2line)
{
	struct source_frame frames[MAX_SOURCE_FRAMES];
	int nr = 0, next = 0, inlined = 0;
	char command[256], line[1024];
	const uint64_t start = offset_of(self, dlsym(self->handle, "malloc"));
	FILE *listing;

	if (variant->stripped) {
		ASSERT_EQ(1, image_frames(self->image, start, frames));
		EXPECT_EQ(NULL, frames[0].file);
		return;
	}
	snprintf(command, sizeof(command),
		 "printf '%%x\\n' $(seq %" PRIu64 " 3 %" PRIu64
		 ") | addr2line -afi -e $LIBC",
		 start, start + 600);
	listing = popen(command, "r");
	ASSERT_NE(NULL, listing);
	while (fgets(line, sizeof(line), listing)) {
		if (line[0] == '0') {
			ASSERT_EQ(nr, next);
			nr = image_frames(self->image, strtoull(line, NULL, 16),
					  frames);
			next = 0;
			continue;
		}
		ASSERT_LT(next, nr);
		if (next < nr - 1) {
			EXPECT_STREQ(strtok(line, "\n"), frames[next].function);
			inlined++;
		}
		ASSERT_NE(NULL, fgets(line, sizeof(line), listing));
		ASSERT_NE(NULL, frames[next].file);
		EXPECT_STREQ(basename(strtok(line, ":")),
			     basename(frames[next].file));
		EXPECT_EQ(strtol(strtok(NULL, ":"), NULL, 10),
			  frames[next].line);
		next++;
	}
	EXPECT_EQ(0, pclose(listing));
	EXPECT_GT(inlined, 20);
}

static bool demangles_to(const char *mangled, const char *wanted)
{
	char *name = demangle(mangled);
	const bool same = name && wanted ? !strcmp(name, wanted) :
					   name == wanted;

	if (!same)
		printf("# %.80s is %.200s\n", mangled, name ?: "left alone");
	free(name);
	return same;
}

TEST(cpp_and_rust_names_are_demangled)
{
	EXPECT_TRUE(demangles_to("_ZNK3geo5Shape4areaEi",
				 "geo::Shape::area(int) const"));
	EXPECT_TRUE(demangles_to("_ZN3geo3sumIdEET_S1_",
				 "geo::sum<double>(double)"));
	EXPECT_TRUE(
		demangles_to("_Znwm@plt", "operator new(unsigned long)@plt"));
	EXPECT_TRUE(demangles_to("_Z4workv.cold", "work() [clone .cold]"));
	EXPECT_TRUE(demangles_to("_ZN3app4Grid4step17h33972aa79d1628e7E",
				 "app::Grid::step"));
	EXPECT_TRUE(demangles_to("_RNvMCscAEuU5ehQ2G_3appNtB2_4Grid4step",
				 "<app::Grid>::step"));
	EXPECT_TRUE(demangles_to("main", NULL));
	EXPECT_TRUE(demangles_to("_Z", NULL));
	EXPECT_TRUE(demangles_to("_Rb_tree", NULL));
}

/* Each of these would outlast the harness's limit many times over. */
TEST(names_that_explode_stay_mangled)
{
	char name[1024] = "_Z1f1AIiiE";

	/* Each parameter is a template of the one before, twice. */
	for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit;
	     digit++)
		sprintf(name + strlen(name), "S_IS%c_S%c_E", *digit, *digit);
	EXPECT_TRUE(demangles_to(name, NULL));
	EXPECT_TRUE(demangles_to("_RNvMINvC1a1bFGzzzzzzzzzz_EuEu1c", NULL));
}

TEST(detail_may_be_left_out_of_a_name)
{
	static const struct {
		const char *shown, *typed;
		bool answers;
	} cases[] = {
		{ "geo::Shape::area(int) const", "area", true },
		{ "geo::Shape::area(int) const", "Shape::area", true },
		{ "geo::Shape::area(int) const", "geo::Shape::area(int)",
		  true },
		{ "geo::Shape::area(int) const", "area(long)", false },
		{ "geo::Shape::area(int) const", "area()", false },
		{ "geo::Shape::area(int) const", "Shape", false },
		{ "geo::Shape::area(int) const", "rea", false },
		{ "geo::Shape::area(int) const", "are", false },
		{ "f(int, char*)", "f(int,char *)", true },
		{ "std::vector<a::b>::push_back(a::b&&)",
		  "std::vector::push_back", true },
		{ "std::vector<a::b>::push_back(a::b&&)", "b", false },
		{ "sum<double>(double)", "sum<double>", true },
		{ "sum<double>(double)", "sum<int>", false },
		{ "A::operator<<(int)", "operator<<", true },
		{ "A::operator<<(int)", "operator<", false },
		{ "A::operator()(int)", "A::operator()", true },
		{ "operator new(unsigned long)", "operator new", true },
		{ "operator new[](unsigned long)", "operator new", false },
		{ "(anonymous namespace)::hash[abi:cxx11](int)", "hash", true },
		{ "run()::{lambda()#1}::operator()() const", "run", false },
		{ "work() [clone .cold]", "work", true },
		{ "work.constprop.0", "work", true },
		{ "main.work", "main", false },
		{ "malloc@plt", "malloc", false },
		{ "f(int)@plt", "f", false },
		{ "probe [module]", "probe", true },
		{ "<app::Grid>::step", "app::Grid::step", true },
		{ "<app::Grid as core::ops::Drop>::drop", "Grid::drop", true },
		{ "app::sum::<u8>", "app::sum", true },
		{ "malloc", "", false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(cases[i].answers,
			  name_answers_to(cases[i].shown, cases[i].typed))
		TH_LOG("%s for %s", cases[i].typed, cases[i].shown);
	}
}

TEST_HARNESS_MAIN

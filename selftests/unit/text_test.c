// SPDX-License-Identifier: MIT
/* Names stay text on a terminal, and tables line up. */
#include <kselftest_harness.h>

#include "../../libprofile/table.h"
#include "../../libprofile/text.h"

FIXTURE(screen)
{
	FILE *out;
	char *text;
	size_t size;
};

FIXTURE_SETUP(screen)
{
	self->out = open_memstream(&self->text, &self->size);
	ASSERT_NE(NULL, self->out);
}

FIXTURE_TEARDOWN(screen)
{
	fclose(self->out);
	free(self->text);
}

/* What is well formed is in table 3-7 of the Unicode standard. */
TEST_F(screen, controls_and_malformed_bytes_are_escaped)
{
	static const struct {
		const char *name, *shown;
		int width;
	} known[] = {
		{ "operator<< ~", "operator<< ~", 12 },
		{ "\u00e9\u20ac\U0010ffff", "\u00e9\u20ac\U0010ffff", 3 },
		{ "\033]0;x\a", "\\x1b]0;x\\x07", 12 },
		{ "\n\r\t\x7f", "\\x0a\\x0d\\x09\\x7f", 16 },
		/* CSI as one byte, in UTF-8, and ESC in an overlong form. */
		{ "\x9b", "\\x9b", 4 },
		{ "\xc2\x9b", "\\xc2\\x9b", 8 },
		{ "\xc0\x9b", "\\xc0\\x9b", 8 },
		{ "\xe0\x81\x81", "\\xe0\\x81\\x81", 12 },
		/* A right-to-left override and a line separator. */
		{ "\342\200\256\342\200\254", "\\xe2\\x80\\xae\\xe2\\x80\\xac",
		  24 },
		{ "\xe2\x80\xa8", "\\xe2\\x80\\xa8", 12 },
		/* A surrogate, one past the last character, and cut ones. */
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80", 12 },
		{ "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80", 16 },
		{ "\xe2\x82", "\\xe2\\x82", 8 },
		{ "\xe2\033[", "\\xe2\\x1b[", 9 },
		{ "\xff", "\\xff", 4 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		const long before = ftell(self->out);

		EXPECT_EQ(known[i].width, text_print(NULL, known[i].name));
		EXPECT_EQ(known[i].width, text_print(self->out, known[i].name));
		fflush(self->out);
		EXPECT_STREQ(known[i].shown, self->text + before);
	}
}

TEST_F(screen, a_table_is_as_wide_as_what_it_shows)
{
	static const char *const cells[] = { "7",    "x", "\033",   "a.c",
					     "1234", "x", "\u00e9", "" };
	struct table table = { .columns = {
				       { "Nr", .numeric = true },
				       { "Secret", .hidden = true },
				       { .title = "Fn" },
				       { .title = "File" },
			       } };

	for (size_t i = 0; i < ARRAY_SIZE(cells); i++)
		table_add(&table, "%s", cells[i]);
	ASSERT_EQ(0, table_print(self->out, &table));
	fflush(self->out);
	EXPECT_STREQ("\n"
		     "  Nr  Fn    File\n"
		     "   7  \\x1b  a.c\n"
		     "1234  \u00e9\n",
		     self->text);
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: MIT
/* Folded stacks: "thread;outermost;...;innermost weight", as FlameGraph reads them. */
#include <inttypes.h>

#include "report.h"

/* FlameGraph would take the end of "name 12" for a second count. */
static bool ends_in_number(const char *name)
{
	const char *space = strrchr(name, ' ');

	return space && !space[1 + strspn(space + 1, "0123456789.")];
}

static void put_name(FILE *out, const char *name)
{
	static const struct quotes usual = { .of = { [';'] = "\\x3b" } };
	static const struct quotes spaces = {
		.of = { [';'] = "\\x3b", [' '] = "\\x20" },
	};

	text_quote(out, name, INT_MAX, ends_in_number(name) ? &spaces : &usual);
}

static int print_folded(FILE *out, struct report *report, struct sums *sums)
{
	const struct node *node = &sums->tree.root;
	size_t depth = 0, capacity = 0;
	const char **path = NULL;

	tree_finish(&sums->tree);
	while ((node = tree_next(node, true, &depth))) {
		const char **grown =
			reserve(path, &capacity, depth, sizeof(char *));

		if (!grown) {
			free(path);
			return refuse_memory();
		}
		path = grown;
		path[depth - 1] = node->key.name;
		if (!node->self_events ||
		    percent_of(node->self_events, sums->event) < report->limit)
			continue;
		for (size_t i = 0; i < depth; i++) {
			put_name(out, path[i]);
			fputc(i + 1 < depth ? ';' : ' ', out);
		}
		fprintf(out, "%" PRIu64 "\n", node->self_events);
	}
	free(path);
	return 0;
}

const struct output folded_output = { .needs = NEEDS_TREE,
				      .print = print_folded };

// SPDX-License-Identifier: MIT
/* Samples added up by their whole stacks, under their threads' names. */
#include "report.h"

static void count(struct node *node, const struct recorded_sample *sample)
{
	node->samples += sample->samples;
	node->events += sample->period;
}

int tree_add(struct report *report, struct tree *tree,
	     const struct recorded_sample *sample)
{
	struct node_key key = { &tree->root, NULL, sample->thread_name };

	count(&tree->root, sample);
	for (size_t i = report->depth;; i--) {
		struct node *node = index_get(&tree->nodes, &key, sizeof(key),
					      sizeof(*node));

		if (!node)
			return refuse_memory();
		count(node, sample);
		if (!i) {
			node->self_events += sample->period;
			return 0;
		}
		key.parent = node;
		key.function = report->stack[i - 1]->function;
		key.name = key.function->name;
	}
}

static int compare_nodes(const void *left, const void *right)
{
	const struct node_key *a = *(struct node_key *const *)left;
	const struct node_key *b = *(struct node_key *const *)right;

	return strcmp(a->name, b->name) ?:
		       compare_u64(a->function ? a->function->number : 0,
				   b->function ? b->function->number : 0);
}

void tree_finish(struct tree *tree)
{
	if (!tree->nodes.nr)
		return;
	qsort(tree->nodes.entries, tree->nodes.nr, sizeof(void *),
	      compare_nodes);
	for (size_t i = tree->nodes.nr; i--;) {
		struct node *node = tree->nodes.entries[i];

		node->sibling = node->key.parent->child;
		node->key.parent->child = node;
	}
}

const struct node *tree_next(const struct node *node, bool descend,
			     size_t *depth)
{
	if (descend && node->child) {
		++*depth;
		return node->child;
	}
	for (; node && !node->sibling; node = node->key.parent)
		--*depth;
	return node ? node->sibling : NULL;
}

#include "view/call_tree.h"

#include "base/cleanup.h"

static size_t count_groups(const struct call_tree *tree, const struct call_path *path)
{
	return (tree->top != NULL) + (path->target != NULL) + 1;
}

/* NULL at the end of the path. */
static const char *read_label(struct call_tree *tree, struct path_reader *reader)
{
	const struct call_path *path = reader->path;
	size_t depth = reader->depth++, groups = count_groups(tree, path);

	if (depth >= path->length)
		return NULL;
	if (depth + 1 == groups)
		return path->thread;
	if (depth < groups)
		return depth == 0 && tree->top ? tree->top : path->target;
	if (depth == path->own_length) {
		reader->frame = 0;
		return path->joint;
	}

	const struct stack_count *stack = depth < path->own_length ? path->stack : path->waker;

	if (depth == (depth < path->own_length ? groups : path->own_length + 1) && !stack->complete)
		return labels_of_truncation(&tree->labels);

	const struct frame_labels *shown;

	while (!(shown = labels_of_number(&tree->labels, stack->frames[reader->frame]))->count)
		reader->frame++;

	const char *label = shown->items[reader->level++];

	if (reader->level == shown->count) {
		reader->frame++;
		reader->level = 0;
	}
	return label;
}

/* Frames with one number have the same labels. */
static struct path_reader skip_same_frames(struct call_tree *tree, const struct call_path *a,
					   const struct call_path *b)
{
	struct path_reader reader = { .path = a };

	if (a->target != b->target || a->thread != b->thread ||
	    a->stack->complete != b->stack->complete)
		return reader;
	reader.depth = count_groups(tree, a) + !a->stack->complete;
	while (reader.frame < a->stack->depth && reader.frame < b->stack->depth &&
	       a->stack->frames[reader.frame] == b->stack->frames[reader.frame])
		reader.depth +=
			labels_of_number(&tree->labels, a->stack->frames[reader.frame++])->count;
	return reader;
}

/* Sets `differing` to the labels that follow the shared ones, or NULL where a path ends. */
static size_t count_shared(struct call_tree *tree, const struct call_path *a,
			   const struct call_path *b, const char *differing[2])
{
	struct path_reader first = skip_same_frames(tree, a, b), second = first;

	second.path = b;
	do {
		differing[0] = read_label(tree, &first);
		differing[1] = read_label(tree, &second);
	} while (differing[0] && differing[0] == differing[1]);
	return first.depth - 1;
}

static int compare_labels(const char *a, const char *b)
{
	if (!a || !b)
		return (a != NULL) - (b != NULL);
	return strcmp(a, b) ?: compare_numbers(label_kind(a), label_kind(b));
}

static int compare_paths(const void *left, const void *right, void *tree)
{
	const char *differing[2];

	count_shared(tree, left, right, differing);
	return compare_labels(differing[0], differing[1]);
}

/* Moves the link's time from the path to one that goes on with the waker's stack. */
static void add_waker(struct call_tree *tree, struct call_path *path, const struct link *link)
{
	cleanup_free char *title = party_title(&link->party);
	cleanup_free char *joint = must_format("woken by %s", title);
	struct call_path *woken = array_add(&tree->paths);

	*woken = *path;
	woken->waker = link->stack;
	woken->joint = labels_of_group(&tree->labels, joint);
	woken->length += labels_of_stack(&tree->labels, link->stack)->count;
	woken->weight = link->total_ns;
	path->weight -= link->total_ns;
}

void call_tree_add(struct call_tree *tree, const char *target, const struct profile *profile)
{
	const char *name =
		target && profile->samples ? labels_of_group(&tree->labels, target) : NULL;

	table_for_each(struct stack_count, stack, &profile->stacks) {
		if (!stack->count)
			continue;

		const label_list *labels = labels_of_stack(&tree->labels, stack);
		struct call_path path = { .stack = stack,
					  .target = name,
					  .thread = labels->items[0],
					  .weight = stack->count };

		path.length = path.own_length = count_groups(tree, &path) - 1 + labels->count;
		list_for_each(link, stack->wakers)
			if (tree->shows_wakers && link->total_ns)
				add_waker(tree, &path, link);
		if (path.weight)
			*array_add(&tree->paths) = path;
		tree->total += stack->count;
	}
}

void call_tree_sort(struct call_tree *tree)
{
	struct call_path *paths = tree->paths.items;
	const char *differing[2];

	if (tree->paths.count > 1)
		qsort_r(paths, tree->paths.count, sizeof(*paths), compare_paths, tree);
	for (size_t i = 1; i < tree->paths.count; i++)
		paths[i].shared = count_shared(tree, &paths[i - 1], &paths[i], differing);
}

void call_tree_release(struct call_tree *tree)
{
	array_free(&tree->paths);
	labels_release(&tree->labels);
}

struct call_node call_tree_root(const struct call_tree *tree)
{
	return (struct call_node){ .total = tree->total, .end = tree->paths.count };
}

/* Reading goes on where it was, so that a long run of single calls is read once. */
static const char *label_at(struct call_tree *tree, const struct call_path *path, size_t depth)
{
	const char *label = NULL;

	if (tree->reader.path != path || tree->reader.depth > depth)
		tree->reader = (struct path_reader){ .path = path };
	while (tree->reader.depth <= depth)
		label = read_label(tree, &tree->reader);
	return label;
}

/* The child whose paths begin at `first`, without its label. Those that end in it sort first. */
static struct call_node child_at(const struct call_tree *tree, const struct call_node *parent,
				 uint32_t first)
{
	struct call_node child = {
		.first = first, .end = first, .first_own = first, .level = parent->level + 1
	};

	do {
		const struct call_path *path = &tree->paths.items[child.end++];

		child.total += path->weight;
		if (path->length == child.level) {
			child.self += path->weight;
			child.first++;
		}
	} while (child.end < parent->end && tree->paths.items[child.end].shared >= child.level);
	return child;
}

/* Equal totals stay in the order of their labels. */
static int compare_nodes(const void *left, const void *right)
{
	const struct call_node *a = left, *b = right;

	return compare_numbers(b->total, a->total) ?: compare_numbers(a->end, b->end);
}

call_list call_tree_children(struct call_tree *tree, const struct call_node *parent, uint64_t least)
{
	call_list children = {};
	uint64_t start = parent->start;

	for (uint32_t first = parent->first; first < parent->end;) {
		struct call_node child = child_at(tree, parent, first);

		if (child.total >= least) {
			child.label = label_at(tree, &tree->paths.items[first], parent->level);
			*array_add(&children) = child;
		}
		first = child.end;
	}
	array_sort(&children, compare_nodes);
	array_for_each(child, &children) {
		child->start = start;
		start += child->total;
	}
	return children;
}

/* The last child goes first, so that the first comes off first. */
static void push_children(struct call_walk *walk)
{
	call_list children = call_tree_children(walk->tree, &walk->node, walk->least);

	walk->visited_below = 0;
	while (children.count) {
		const struct call_node *child = &children.items[--children.count];

		*array_add(&walk->pending) = *child;
		walk->visited_below += child->total;
	}
	array_free(&children);
}

/* Without recursion: a stack may be deeper than ours. */
bool call_walk_next(struct call_walk *walk)
{
	if (!walk->node.level) {
		walk->node = call_tree_root(walk->tree);
		push_children(walk);
	}
	if (!walk->pending.count) {
		array_free(&walk->pending);
		return false;
	}
	walk->node = walk->pending.items[--walk->pending.count];
	push_children(walk);
	return true;
}

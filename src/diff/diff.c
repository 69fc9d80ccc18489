/* Matches targets. Ids change with a deploy, and so do the names of pods and the tags of images. */
#include "diff/diff.h"

#include "base/cleanup.h"
#include "diff/changes.h"

/* Surest first. */
enum likeness {
	SAME_POD_AND_NAME,
	SAME_NAME_AND_IMAGE,
	SAME_NAME,
	SAME_IMAGE,
	ONLY_ONE,
	LIKENESS_COUNT,
};

/* Without its tag and its digest. */
static int repository_length(const char *image)
{
	const char *last = strrchr(image, '/') ?: image;

	return last - image + strcspn(last, ":@");
}

/* NULL if it has nothing to be matched by. */
static char *likeness_of(const struct diff *diff, const struct traced_target *target,
			 enum likeness likeness)
{
	const char *image = target->strings[TARGET_IMAGE], *pod = target->strings[TARGET_POD];
	/* The name of a process or a thread has its id. */
	cleanup_free char *name =
		target->container ? must_format("%s\n%s", target->container, target->task.comm)
				  : must_copy_string(target->strings[TARGET_NAME]);

	switch (likeness) {
	case SAME_POD_AND_NAME:
		return must_format("%s\n%s", pod, name);
	case SAME_NAME_AND_IMAGE:
		return must_format("%.*s\n%s\n%.*s", (int)strcspn(pod, "/"), pod, name,
				   repository_length(image), image);
	case SAME_NAME:
		return take_pointer(name);
	case SAME_IMAGE:
		return *image ? must_format("%.*s\n%s", repository_length(image), image,
					    target->task.comm)
			      : NULL;
	default:
		return table_count(&diff->sides[BEFORE].targets) == 1 &&
				       table_count(&diff->sides[AFTER].targets) == 1
			       ? must_copy_string("")
			       : NULL;
	}
}

struct candidates {
	ARRAY(const struct measured *) of[WHEN_COUNT];
};

static void add_pair(struct diff *diff, const struct candidates *candidates)
{
	struct pair *pair = *array_add(&diff->pairs) = must_new(struct pair);

	for (enum when when = 0; when < WHEN_COUNT; when++) {
		pair->counts[when] = candidates->of[when].count;
		array_for_each(measured, &candidates->of[when]) {
			measured_merge(&pair->sides[when], *measured);
			*(struct pair **)table_add(&diff->pair_of[when], table_key(*measured),
						   table_key_size(*measured), sizeof(pair)) = pair;
		}
	}
	changes_find(pair);
}

static void match(struct diff *diff, enum likeness likeness)
{
	cleanup(table_clear) struct table alike = {};

	for (enum when when = 0; when < WHEN_COUNT; when++) {
		table_for_each(struct measured, measured, &diff->sides[when].targets) {
			cleanup_free char *key = likeness_of(diff, &measured->identity, likeness);

			if (!key || diff_pair_of(diff, when, &measured->identity))
				continue;

			struct candidates *candidates =
				table_find_or_add(&alike, key, strlen(key), sizeof(*candidates));

			*array_add(&candidates->of[when]) = measured;
		}
	}
	table_for_each(struct candidates, candidates, &alike) {
		if (candidates->of[BEFORE].count && candidates->of[AFTER].count)
			add_pair(diff, candidates);
		array_free(&candidates->of[BEFORE]);
		array_free(&candidates->of[AFTER]);
	}
}

static double rank_of(const struct pair *pair)
{
	return pair_has_changed(pair) ? pair->changes.items->rank : -1;
}

static int compare_pairs(const void *left, const void *right)
{
	const struct pair *a = *(void *const *)left, *b = *(void *const *)right;

	return compare_numbers(rank_of(b), rank_of(a))
		       ?: strcmp(a->sides[AFTER].identity.strings[TARGET_NAME],
				 b->sides[AFTER].identity.strings[TARGET_NAME]);
}

void diff_compare(struct diff *diff)
{
	for (enum likeness likeness = 0; likeness < LIKENESS_COUNT; likeness++)
		match(diff, likeness);
	array_sort(&diff->pairs, compare_pairs);
}

const struct pair *diff_pair_of(const struct diff *diff, enum when when,
				const struct traced_target *target)
{
	cleanup_free char *key = target_key(target);
	struct pair **pair = table_find(&diff->pair_of[when], key, strlen(key));

	return pair ? *pair : NULL;
}

double pair_divisor(const struct pair *pair, enum when when)
{
	return series_total(pair->basis == PER_REQUEST ? &pair->sides[when].requests
						       : &pair->sides[when].seconds);
}

void diff_release(struct diff *diff)
{
	array_for_each(pair, &diff->pairs) {
		measured_release(&(*pair)->sides[BEFORE]);
		measured_release(&(*pair)->sides[AFTER]);
		array_free(&(*pair)->changes);
		free(*pair);
	}
	array_free(&diff->pairs);
	for (enum when when = 0; when < WHEN_COUNT; when++) {
		side_release(&diff->sides[when]);
		table_clear(&diff->pair_of[when]);
	}
}

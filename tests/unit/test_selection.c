#include <fnmatch.h>

#include "scope/comm_filter.h"
#include "scope/name_lists.h"
#include "tests/unit/sketch.h"
#include "tests/unit/unit.h"

static char *labels[] = { "tier=front", "team=shop" };
static const struct container app = { .id = "db0123456789abcdef",
				      .name = "app",
				      .pod = "shop/web-7d9f",
				      .image = "registry.example:5000/library/nginx:1.27@sha256:ab",
				      .labels = { labels, 2, 2 } };

#define choice_of(...)                                                                            \
	({                                                                                        \
		struct selector given[] = { __VA_ARGS__ };                                        \
		selection_choose(                                                                 \
			&(struct selection){ .selectors = { given, COUNT_OF(given), 0 } }, &app); \
	})
#define assert_selects(...) assert_int_equal(choice_of(__VA_ARGS__), CHOICE_SELECTED)
#define assert_passes_over(...) assert_int_equal(choice_of(__VA_ARGS__), CHOICE_NOT_SELECTED)

TEST(a_pod_matches_with_or_without_its_namespace)
{
	assert_selects({ SELECT_POD, "web-*" });
	assert_selects({ SELECT_POD, "shop/*" });
	assert_passes_over({ SELECT_POD, "web" });
	assert_passes_over({ SELECT_POD, "other/web-7d9f" });
	assert_passes_over({ SELECT_POD, "shop*" });
}

TEST(an_image_matches_without_its_registry_tag_or_digest)
{
	assert_selects({ SELECT_IMAGE, "nginx" });
	assert_selects({ SELECT_IMAGE, "library/nginx:1.27" });
	assert_selects({ SELECT_IMAGE, "registry.example:5000/library/nginx" });
	assert_passes_over({ SELECT_IMAGE, "nginx:1.26" });
	assert_passes_over({ SELECT_IMAGE, "ginx" });
}

TEST(kinds_narrow_each_other_and_repeats_add_up)
{
	assert_selects({ SELECT_POD, "web-*" }, { SELECT_CONTAINER, "db" },
		       { SELECT_CONTAINER, "app" });
	assert_passes_over({ SELECT_POD, "web-*" }, { SELECT_CONTAINER, "sidecar" });
	assert_selects({ SELECT_LABEL, "tier=back" }, { SELECT_LABEL, "tier=front" },
		       { SELECT_LABEL, "team" });
	assert_passes_over({ SELECT_LABEL, "tier=front" }, { SELECT_LABEL, "team=batch" });
	assert_passes_over({ SELECT_PID, "1" });
}

TEST(a_short_name_is_not_taken_for_a_later_id)
{
	assert_passes_over({ SELECT_CONTAINER, "db" });
	assert_selects({ SELECT_CONTAINER, "containerd://DB0123456789" });
}

/* The selectors that `-c text` becomes, between bars; and a last "~" if any is a pattern. */
static void assert_splits(const char *text, bool waits, const char *wanted)
{
	static const struct container known[] = { { .id = "1", .name = "a,b" },
						  { .id = "2", .name = "odd[1]" } };
	cleanup(selection_release) struct selection selection = { .wait = waits };
	struct error got = {};

	*array_add(&selection.selectors) =
		(struct selector){ SELECT_CONTAINER, must_copy_string(text) };
	name_lists_split(&selection, known, COUNT_OF(known));
	array_for_each(selector, &selection.selectors)
		error_append(&got, "%s|", selector->text);
	error_append(&got, "%s", selection_has_patterns(&selection) ? "~" : "");
	assert_string_equal(got.message, wanted);
}

TEST(a_value_is_a_list_unless_a_container_has_it_as_its_name)
{
	assert_splits("web,db", false, "web|db|");
	assert_splits("web, db,\r\ncache,", false, "web|db|cache|");
	assert_splits("a,b", false, "a,b|");
	assert_splits("runc://a,b", false, "runc://a,b|");
	assert_splits("web,db", true, "web|db|web,db|");
	assert_splits(",", false, ",|");
}

TEST(an_item_is_a_pattern_unless_a_container_has_it_as_its_name)
{
	assert_splits("web-*", false, "web-*|~");
	assert_splits("web-[1,2],db", false, "web-[1,2]|db|~");
	assert_splits("web[,db-[12]", false, "web[|db-[12]|~");
	assert_splits("odd[1],db", false, "odd[1]|db|");
}

static bool filter_accepts(const struct comm_filter *filter, const char *comm)
{
	uint64_t reached = filter->starts;

	for (; *comm; comm++)
		reached = (reached << 1 & filter->accepts[(uint8_t)*comm]) |
			  (reached & filter->stars);
	return reached & filter->ends;
}

TEST(the_comm_filter_agrees_with_fnmatch)
{
	static const char *const tokens[] = { "a",    "b",   "*",    "?",	   "[ab]",
					      "[!a]", "\\*", "[]a]", "[[:digit:]]" };
	unsigned int seed = 1, accepted = 0;

	for (int round = 0; round < 500; round++) {
		struct comm_filter filter = {};
		char patterns[2][64] = {};
		struct error err;

		for (int i = 0; i < 2; i++) {
			for (int left = rand_r(&seed) % 4; left >= 0; left--)
				strncat(patterns[i], tokens[rand_r(&seed) % COUNT_OF(tokens)], 15);
			assert_int_equal(comm_filter_add(&filter, patterns[i], &err), 0);
		}
		for (int i = 0; i < 20; i++) {
			char comm[8] = "";

			for (int at = rand_r(&seed) % 5; at-- > 0;)
				comm[at] = "ab*]7"[rand_r(&seed) % 5];

			bool wanted =
				!fnmatch(patterns[0], comm, 0) || !fnmatch(patterns[1], comm, 0);

			assert_int_equal(filter_accepts(&filter, comm), wanted);
			accepted += wanted;
		}
	}
	assert_in_range(accepted, 1000, 9000);
}

TEST(by_pod_sums_the_containers_of_a_pod)
{
	cleanup_sketch struct sketch *sketch = sketch_new("lone");

	sketch->trace.groups.by = BY_POD;
	for (uint32_t number = 2; number <= 3; number++) {
		stream_put(&sketch->stream, RECORD_TARGET, 0,
			   &(struct target_record){ .target = number }, "id", "app", "containerd",
			   "shop/web");
		sketch_samples(sketch, number, (struct sketched_stack){ .target = number });
	}
	stream_put(&sketch->stream, RECORD_TARGET_STATE, 0,
		   (&(struct target_state_record){ 2, TARGET_ENDED }));
	stream_put(&sketch->stream, RECORD_INTERVAL, 1, &(struct interval_record){ true });
	assert_int_equal(sketch->trace.targets.count, 2);
	assert_string_equal(sketch->trace.targets.items[1]->strings[TARGET_NAME], "shop/web");
	assert_int_equal(sketch->trace.targets.items[1]->profile.samples, 5);
	assert_int_equal(sketch->trace.targets.items[1]->state, TARGET_RUNNING);
}

RUN_TESTS(cmocka_unit_test(a_pod_matches_with_or_without_its_namespace),
	  cmocka_unit_test(an_image_matches_without_its_registry_tag_or_digest),
	  cmocka_unit_test(kinds_narrow_each_other_and_repeats_add_up),
	  cmocka_unit_test(a_short_name_is_not_taken_for_a_later_id),
	  cmocka_unit_test(a_value_is_a_list_unless_a_container_has_it_as_its_name),
	  cmocka_unit_test(an_item_is_a_pattern_unless_a_container_has_it_as_its_name),
	  cmocka_unit_test(the_comm_filter_agrees_with_fnmatch),
	  cmocka_unit_test(by_pod_sums_the_containers_of_a_pod))

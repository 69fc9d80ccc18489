#include "scope/containers.h"
#include "tests/unit/unit.h"

static struct error err;

static void add(struct containers *containers, const char *runtime, char *id, char *name, pid_t pid)
{
	containers_add(
		containers,
		&(struct container){ .runtime = runtime, .id = id, .name = name, .pid = pid });
}

/* The pid of the container that `text` selects, or 0. */
static pid_t find(const char *text)
{
	cleanup(containers_release) struct containers containers = {};

	add(&containers, "docker", "abc111", "web", 1);
	add(&containers, "docker", "abc222", "db", 2);
	add(&containers, "podman", "db0333", "cache", 3);
	add(&containers, "podman", "444444", "cache", 0);
	add(&containers, "podman", "555555", "fe", 0);
	add(&containers, "podman", "fe0666", "queue", 6);
	add(&containers, "runc", "queue", NULL, 7);
	/* Docker's first, as runc lists it again. */
	add(&containers, "runc", "abc111", NULL, 8);

	const struct container *found = containers_find(&containers, text, &err);

	return found ? found->pid : 0;
}

TEST(a_container_is_found_as_its_tools_print_it)
{
	assert_int_equal(find("web"), 1);
	assert_int_equal(find("/web"), 1);
	assert_int_equal(find("abc111"), 1);
	assert_int_equal(find("ABC2"), 2);
	assert_int_equal(find("containerd://abc222"), 2);
}

TEST(a_name_wins_over_an_id_prefix_even_when_it_has_stopped)
{
	assert_int_equal(find("db"), 2);
	assert_int_equal(find("fe"), 0);
	assert_contains(err.message, "not running");
}

TEST(a_running_container_wins_over_a_stopped_namesake)
{
	assert_int_equal(find("cache"), 3);
}

TEST(an_ambiguous_choice_lists_only_its_candidates)
{
	assert_int_equal(find("abc"), 0);
	assert_contains(err.message, "abc111");
	assert_contains(err.message, "abc222");
	assert_lacks(err.message, "cache");
	assert_int_equal(find("queue"), 0);
	assert_contains(err.message, "ambiguous");
}

TEST(part_of_a_name_or_nothing_selects_no_container)
{
	assert_int_equal(find("we"), 0);
	assert_contains(err.message, "abc111");
	assert_lacks(err.message, "555555");
	assert_int_equal(find("docker://"), 0);
	assert_contains(err.message, "no container has");
}

static char *cut_after(char *name, const char *path)
{
	const char *end = container_cgroup_end(&(struct container){ .cgroup_name = name }, path);

	return must(strndup(path, end ? end - path : 0));
}

TEST(a_cgroup_is_the_outermost_that_is_named_after_the_container)
{
	assert_made(cut_after("ab", "/docker/ab/init.scope/ab"), "/docker/ab");
	assert_made(cut_after("ab", "/x.slice/libpod-ab.scope/container"),
		    "/x.slice/libpod-ab.scope");
	assert_made(cut_after("/a/b", "/a/b/c"), "/a/b");
	assert_made(cut_after("ab", "/crab/abc/ab.slice"), "");
	assert_made(cut_after("ab", "/x.slice/libpod-conmon-ab.scope"), "");
	assert_made(cut_after("ab", "/"), "");
}

RUN_TESTS(cmocka_unit_test(a_cgroup_is_the_outermost_that_is_named_after_the_container),
	  cmocka_unit_test(a_container_is_found_as_its_tools_print_it),
	  cmocka_unit_test(a_name_wins_over_an_id_prefix_even_when_it_has_stopped),
	  cmocka_unit_test(a_running_container_wins_over_a_stopped_namesake),
	  cmocka_unit_test(an_ambiguous_choice_lists_only_its_candidates),
	  cmocka_unit_test(part_of_a_name_or_nothing_selects_no_container))

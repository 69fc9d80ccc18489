#include "scope/cgroup_layout.h"
#include "tests/unit/unit.h"

#define cleanup_layout cleanup(cgroup_layout_release)

static const char memberships[] = "12:cpuset:/\n"
				  "4:cpu,cpuacct:/docker/a:b\n"
				  "1:name=systemd:/init.scope\n"
				  "0::/unified\n";

static struct cgroup_layout parse(const char *mountinfo)
{
	cleanup_free char *copy = must_copy_string(mountinfo);
	struct cgroup_layout layout = {};

	cgroup_layout_parse(&layout, copy, memberships);
	return layout;
}

TEST(a_hybrid_machine_prefers_v2_then_controllers_then_names)
{
	cleanup_layout struct cgroup_layout layout =
		parse("20 1 0:1 / /cg ro - tmpfs cgroup ro\n"
		      "21 20 0:2 / /cg/systemd rw shared:5 - cgroup cgroup rw,xattr,name=systemd\n"
		      "22 20 0:3 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
		      "23 20 0:4 / /cg/cpu rw shared:6 master:2 - cgroup none rw,cpu,cpuacct\n"
		      "24 20 0:5 / /cg/unified rw - cgroup2 cgroup2 rw,nsdelegate\n");
	static const int hierarchies[] = { HIERARCHY_V2, 4, 12, 1 };

	assert_int_equal(layout.mounts.count, COUNT_OF(hierarchies));
	for (size_t i = 0; i < COUNT_OF(hierarchies); i++)
		assert_int_equal(layout.mounts.items[i].hierarchy, hierarchies[i]);
	assert_true(cgroup_mount_has(&layout.mounts.items[1], "cpuacct"));
	assert_false(cgroup_mount_has(&layout.mounts.items[2], "cpu"));
}

TEST(a_mount_of_a_subtree_reaches_only_that)
{
	cleanup_layout struct cgroup_layout layout =
		parse("9 1 0:5 /pods/a\\134b /my\\040cg rw - cgroup2 none rw");

	assert_int_equal(layout.mounts.count, 1);
	assert_made(cgroup_mount_directory(layout.mounts.items, "/pods/a\\b/c"), "/my cg/c");
	assert_made(cgroup_mount_directory(layout.mounts.items, "/pods/a\\b"), "/my cg");
	assert_null(cgroup_mount_directory(layout.mounts.items, "/pods/a\\bc"));
	assert_null(cgroup_mount_directory(layout.mounts.items, "/pods"));
}

TEST(lines_that_only_resemble_a_cgroup_mount_are_skipped)
{
	cleanup_layout struct cgroup_layout layout =
		parse("\n"
		      "1 - cgroup2\n"
		      "2 1 0:1 / /a rw - cgroupfs none rw\n"
		      "3 1 0:1 / /a\\040-\\040cgroup2\\040b rw - ext4 /dev/vda rw\n"
		      "4 1 0:1 / /a rw - cgroup none rw,memory\n");

	assert_int_equal(layout.mounts.count, 0);
}

TEST(a_membership_is_found_by_its_hierarchy)
{
	assert_made(
		cgroup_membership(memberships, &(struct cgroup_mount){ .hierarchy = HIERARCHY_V2 }),
		"/unified");
	assert_made(cgroup_membership(memberships, &(struct cgroup_mount){ .hierarchy = 1 }),
		    "/init.scope");
	assert_made(cgroup_membership(memberships, &(struct cgroup_mount){ .hierarchy = 4 }),
		    "/docker/a:b");
	assert_null(cgroup_membership(memberships, &(struct cgroup_mount){ .hierarchy = 2 }));
}

TEST(everything_is_below_the_root)
{
	assert_string_equal(path_below("/", "/"), "");
	assert_string_equal(path_below("/web", "/"), "/web");
	assert_null(path_below("/web2", "/web"));
}

RUN_TESTS(cmocka_unit_test(a_hybrid_machine_prefers_v2_then_controllers_then_names),
	  cmocka_unit_test(a_mount_of_a_subtree_reaches_only_that),
	  cmocka_unit_test(lines_that_only_resemble_a_cgroup_mount_are_skipped),
	  cmocka_unit_test(a_membership_is_found_by_its_hierarchy),
	  cmocka_unit_test(everything_is_below_the_root))

#include "stacks/address_space.h"
#include "tests/unit/unit.h"

#define ADDRESSES 64
#define cleanup_space cleanup(address_space_clear)

/* An address space, and beside it the plain truth about each address. */
struct modelled {
	struct address_space space;
	struct byte {
		uint64_t inode; /* 0: unmapped */
		uint64_t offset;
	} bytes[ADDRESSES];
};

static void change_at_random(struct modelled *modelled)
{
	uint64_t start = random_below(ADDRESSES);
	uint64_t inode = random_below(3) ? 1 + random_below(1000) : 0;
	struct mapped_range range = { .start = start,
				      .end = start + 1 + random_below(ADDRESSES - start) / 2,
				      .offset = random_below(1000),
				      .identity.ino = inode };
	cleanup_free char *path = must_format("/%lu", inode);

	if (inode)
		address_space_map(&modelled->space, &range, path);
	else
		address_space_unmap(&modelled->space, range.start, range.end);
	for (uint64_t at = start; at < range.end; at++)
		modelled->bytes[at] = (struct byte){ inode, range.offset + at - start };
}

static void assert_agree(const struct modelled *modelled)
{
	for (uint64_t at = 0; at < ADDRESSES; at++) {
		const struct mapping *mapping = address_space_find(&modelled->space, at);

		assert_int_equal(mapping ? mapping->range.identity.ino : 0,
				 modelled->bytes[at].inode);
		if (!mapping)
			continue;
		assert_int_equal(mapping_offset_of(mapping, at), modelled->bytes[at].offset);
		assert_int_equal(strtoul(mapping->path + 1, NULL, 10), modelled->bytes[at].inode);
	}
}

TEST(each_address_keeps_its_file_and_offset_through_maps_and_unmaps)
{
	struct modelled modelled = {};

	for (int round = 0; round < 5000; round++) {
		change_at_random(&modelled);
		assert_agree(&modelled);
	}
	address_space_clear(&modelled.space);
}

TEST(an_overlay_replaces_what_it_covers_and_shares_nothing)
{
	for (int round = 0; round < 300; round++) {
		struct modelled below = {}, above = {};

		for (int i = 0; i < 6; i++) {
			change_at_random(&below);
			change_at_random(&above);
		}
		address_space_overlay(&below.space, &above.space);
		address_space_clear(&above.space);
		for (size_t at = 0; at < ADDRESSES; at++)
			if (above.bytes[at].inode)
				below.bytes[at] = above.bytes[at];
		assert_agree(&below);
		address_space_clear(&below.space);
	}
}

TEST(the_kernels_spelling_tells_files_from_other_memory)
{
	cleanup_space struct address_space space = {};
	struct mapped_range file = { .end = 1, .identity.ino = 1 }, memory = { .end = 1 };

	assert_string_equal(address_space_map(&space, &file, "/app (deleted)")->path, "/app");
	assert_int_equal(address_space_map(&space, &file, "/app")->kind, MAPPING_FILE);
	assert_int_equal(address_space_map(&space, &file, "/dev/zero (deleted)")->kind,
			 MAPPING_ANONYMOUS);
	assert_int_equal(address_space_map(&space, &memory, "//anon")->kind, MAPPING_ANONYMOUS);
	assert_int_equal(address_space_map(&space, &memory, "[vdso]")->kind, MAPPING_VDSO);
}

RUN_TESTS(cmocka_unit_test(each_address_keeps_its_file_and_offset_through_maps_and_unmaps),
	  cmocka_unit_test(an_overlay_replaces_what_it_covers_and_shares_nothing),
	  cmocka_unit_test(the_kernels_spelling_tells_files_from_other_memory))

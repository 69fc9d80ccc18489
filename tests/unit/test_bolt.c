#include <sys/mman.h>

#include "scope/runtimes/bolt.h"
#include "scope/runtimes/runtimes.h"
#include "tests/unit/unit.h"

#define PAGE_SIZE 512
#define BRANCH 1
#define LEAF 2

static union page {
	uint8_t bytes[PAGE_SIZE];
	uint32_t words[PAGE_SIZE / 4];
	uint64_t longs[PAGE_SIZE / 8];
} pages[7];

static void put_meta(int id, uint64_t root, uint64_t transaction)
{
	uint64_t hash = 0xCBF29CE484222325;

	memcpy(&pages[id].words[4], (uint32_t[]){ 0xED0CDAED, 2, PAGE_SIZE }, 12);
	pages[id].longs[4] = root;
	pages[id].longs[8] = transaction;
	for (int i = 16; i < 72; i++)
		hash = (hash ^ pages[id].bytes[i]) * 0x100000001B3;
	pages[id].longs[9] = hash;
}

/* With `child`, a leaf holds a bucket and a branch a page. Each item has 64 bytes from the middle
 * on. */
static void put_item(int id, uint32_t kind, const char *key, const char *text, uint64_t child)
{
	union page *page = &pages[id];
	size_t index = page->words[2] >> 16, at = PAGE_SIZE / 2 + index * 64;
	uint32_t offset = at - 16 * (index + 1), key_size = strlen(key),
		 value_size = text ? strlen(text) : 16;

	page->longs[0] = id;
	page->words[2] = kind | (index + 1) << 16;
	memcpy(&page->words[4 * (index + 1)],
	       kind == BRANCH ? (uint32_t[]){ offset, key_size, child, 0 }
			      : (uint32_t[]){ !text, offset, key_size, value_size },
	       16);
	memcpy(page->bytes + at, key, key_size);
	memcpy(page->bytes + at + key_size, text ?: (const char *)(uint64_t[]){ child, 0 },
	       value_size);
}

/* The older commit has the bucket `web` with a=1; the newer, over a branch, has z=2 too. */
static void build(void)
{
	memset(pages, 0, sizeof(pages));
	put_meta(0, 2, 7);
	put_meta(1, 3, 8);
	put_item(2, LEAF, "web", NULL, 5);
	put_item(3, LEAF, "db", "no bucket", 0);
	put_item(3, LEAF, "web", NULL, 4);
	put_item(4, BRANCH, "a", NULL, 5);
	put_item(4, BRANCH, "z", NULL, 6);
	put_item(5, LEAF, "a", "1", 0);
	put_item(6, LEAF, "z", "2", 0);
	put_item(6, LEAF, "zz", NULL, 5);
}

static char *read_bucket(const char *name, const char *inner)
{
	cleanup_fd int fd = memfd_create("bolt", 0);

	assert_int_equal(write(fd, pages, sizeof(pages)), sizeof(pages));

	cleanup_json json_t *values = bolt_read_bucket(fd, (const char *[]){ name, inner, NULL });

	return values ? json_dumps(values, JSON_COMPACT) : must_copy_string("none");
}

TEST(a_bucket_is_read_across_its_pages_as_of_the_newest_commit)
{
	build();
	assert_made(read_bucket("web", NULL), "{\"a\":\"1\",\"z\":\"2\"}");
	assert_made(read_bucket("web", "zz"), "{\"a\":\"1\"}");
	assert_made(read_bucket("we", NULL), "none");
	assert_made(read_bucket("webs", NULL), "none");
	assert_made(read_bucket("db", NULL), "none");
}

TEST(a_torn_commit_gives_way_to_the_one_before)
{
	build();
	pages[1].longs[8]++;
	assert_made(read_bucket("web", NULL), "{\"a\":\"1\"}");
}

TEST(pages_that_form_a_loop_end_the_search)
{
	build();
	put_item(4, BRANCH, "zz", NULL, 4);
	assert_made(read_bucket("web", "zz"), "none");
}

TEST(damage_never_leads_outside_a_page)
{
	for (int round = 0; round < 3000; round++) {
		build();
		for (int i = 0; i < 3; i++)
			pages[3 + random_below(4)].bytes[random_below(48)] =
				random_below(round % 2 ? 8 : 256);
		free(read_bucket("web", round % 3 ? NULL : "zz"));
	}
}

RUN_TESTS(cmocka_unit_test(a_bucket_is_read_across_its_pages_as_of_the_newest_commit),
	  cmocka_unit_test(a_torn_commit_gives_way_to_the_one_before),
	  cmocka_unit_test(pages_that_form_a_loop_end_the_search),
	  cmocka_unit_test(damage_never_leads_outside_a_page))

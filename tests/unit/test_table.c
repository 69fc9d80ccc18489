#include "base/table.h"
#include "tests/unit/unit.h"

#define KEYS 2000

TEST(values_stay_at_their_address_while_others_come_and_go)
{
	cleanup(table_clear) struct table table = {};
	uint64_t *expected[KEYS] = {};
	size_t count = 0;

	for (int round = 0; round < 50000; round++) {
		uint64_t key = random_below(KEYS);
		uint64_t *value = table_find(&table, &key, sizeof(key));

		assert_ptr_equal(value, expected[key]);
		if (!value) {
			expected[key] = table_add(&table, &key, sizeof(key), sizeof(*value));
			assert_int_equal(*expected[key], 0);
			*expected[key] = ~key;
			count++;
		} else if (random_below(2)) {
			assert_int_equal(*value, ~key);
			table_remove(&table, value);
			expected[key] = NULL;
			count--;
		}
		assert_int_equal(table_count(&table), count);
	}
}

TEST(a_walk_is_in_order_of_insertion_and_may_remove)
{
	cleanup(table_clear) struct table table = {};
	int next = 0;

	for (int i = 0; i < KEYS; i++)
		*(int *)table_add(&table, &(int){ -i }, sizeof(int), sizeof(int)) = i;
	table_for_each(int, value, &table) {
		assert_int_equal(*value, next++);
		table_remove(&table, value);
	}
	assert_int_equal(next, KEYS);
	assert_int_equal(table_count(&table), 0);
}

TEST(keys_are_bytes_kept_aligned_and_terminated)
{
	cleanup(table_clear) struct table table = {};

	for (size_t size = 0; size <= 4; size++) {
		void *value = table_find_or_add(&table, "ab\0cd", size, 3);
		const char *key = table_key(value);

		assert_int_equal(table_count(&table), size + 1);
		assert_int_equal(table_key_size(value), size);
		assert_int_equal((uintptr_t)key % sizeof(uint64_t), 0);
		assert_memory_equal(key, "ab\0cd", size);
		assert_int_equal(key[size], '\0');
	}
}

RUN_TESTS(cmocka_unit_test(values_stay_at_their_address_while_others_come_and_go),
	  cmocka_unit_test(a_walk_is_in_order_of_insertion_and_may_remove),
	  cmocka_unit_test(keys_are_bytes_kept_aligned_and_terminated))

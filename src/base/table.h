/* A hash table from bytes to a value of the caller's type, kept in order of insertion. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* All zeros is an empty table. */
struct table {
	struct table_entry *entries;
};

void *table_find(const struct table *table, const void *key, size_t key_size);
/* Adds a zeroed value under a key that is absent. It stays at its address until it is removed. */
__attribute__((returns_nonnull)) void *table_add(struct table *table, const void *key,
						 size_t key_size, size_t value_size);
__attribute__((returns_nonnull)) void *table_find_or_add(struct table *table, const void *key,
							 size_t key_size, size_t value_size);
void table_remove(struct table *table, void *value);
void table_clear(struct table *table);
size_t table_count(const struct table *table);

/* The table's copy of the key of `value`: aligned for any integer, and followed by a NUL. */
const void *table_key(const void *value);
size_t table_key_size(const void *value);

void *table_first(const struct table *table);
void *table_next(const void *value);

/* The current value may be removed inside the loop. */
// NOLINTBEGIN(bugprone-macro-parentheses): `value` is being declared
#define table_for_each(type, value, table)                            \
	for (typeof(type) *value = table_first(table), *value##_next; \
	     value && (value##_next = table_next(value), true); value = value##_next)
// NOLINTEND(bugprone-macro-parentheses)

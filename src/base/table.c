#include "base/table.h"

#include <stdint.h>
#include <sys/param.h>

#include "base/memory.h"

#define uthash_malloc(size) must(malloc(size))
#define HASH_FUNCTION(key, size, hash) ((hash) = hash_of(key, size))
#define HASH_KEYCMP(left, right, size) keys_differ(left, right, size)
#include <uthash.h>

/* Most keys are one number, and a stack takes several of those lookups for each frame. */
static bool is_number(size_t size)
{
	return size == sizeof(uint32_t) || size == sizeof(uint64_t);
}

static uint64_t number_in(const void *key, size_t size)
{
	uint32_t halves[2] = {};

	if (size == sizeof(uint64_t))
		memcpy(halves, key, sizeof(uint64_t));
	else
		memcpy(halves, key, sizeof(uint32_t));
	return (uint64_t)halves[1] << 32 | halves[0];
}

static unsigned int hash_of(const void *key, size_t size)
{
	unsigned int hash;

	if (is_number(size)) {
		unsigned __int128 product =
			(unsigned __int128)number_in(key, size) * 0x9e3779b97f4a7c15;

		return (uint64_t)product >> 32 ^ (uint64_t)(product >> 64);
	}
	HASH_JEN(key, size, hash);
	return hash;
}

static bool keys_differ(const void *left, const void *right, size_t size)
{
	return is_number(size) ? number_in(left, size) != number_in(right, size)
			       : memcmp(left, right, size) != 0;
}

/* One allocation: the entry, then the value, then the key. */
struct table_entry {
	UT_hash_handle hh;
	uint64_t value[];
};

static struct table_entry *entry_of(const void *value)
{
	return (struct table_entry *)((char *)value - offsetof(struct table_entry, value));
}

static void *value_of(struct table_entry *entry)
{
	return entry ? entry->value : NULL;
}

void *table_find(const struct table *table, const void *key, size_t key_size)
{
	struct table_entry *entry;

	HASH_FIND(hh, table->entries, key, key_size, entry);
	return value_of(entry);
}

void *table_add(struct table *table, const void *key, size_t key_size, size_t value_size)
{
	size_t key_at = roundup(value_size, sizeof(uint64_t));
	struct table_entry *entry = must(calloc(1, sizeof(*entry) + key_at + key_size + 1));
	void *stored_key = memcpy((char *)entry->value + key_at, key, key_size);

	HASH_ADD_KEYPTR(hh, table->entries, stored_key, key_size, entry);
	/* uthash would let chains grow to ten, and each step along one is a cache miss. */
	if (entry->hh.tbl->num_items > entry->hh.tbl->num_buckets)
		HASH_EXPAND_BUCKETS(hh, entry->hh.tbl, unused);
	return entry->value;
}

void *table_find_or_add(struct table *table, const void *key, size_t key_size, size_t value_size)
{
	return table_find(table, key, key_size) ?: table_add(table, key, key_size, value_size);
}

void table_remove(struct table *table, void *value)
{
	struct table_entry *entry = entry_of(value);

	HASH_DELETE(hh, table->entries, entry);
	free(entry);
}

void table_clear(struct table *table)
{
	struct table_entry *entry = table->entries;

	HASH_CLEAR(hh, table->entries);
	while (entry) {
		struct table_entry *next = entry->hh.next;

		free(entry);
		entry = next;
	}
}

size_t table_count(const struct table *table)
{
	return HASH_COUNT(table->entries);
}

const void *table_key(const void *value)
{
	return entry_of(value)->hh.key;
}

size_t table_key_size(const void *value)
{
	return entry_of(value)->hh.keylen;
}

void *table_first(const struct table *table)
{
	return value_of(table->entries);
}

void *table_next(const void *value)
{
	return value_of(entry_of(value)->hh.next);
}

/* Allocation that cannot fail, and growing arrays. Inputs are bounded before they get here. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Returns `allocated`, or aborts if the allocation failed. */
__attribute__((returns_nonnull)) void *must(void *allocated);
printf_like(1) __attribute__((returns_nonnull)) char *must_format(const char *format, ...);

#define must_new(type) ((type *)must(calloc(1, sizeof(type))))
#define must_copy_string(string) ((char *)must(strdup(string)))

static inline void *must_copy(const void *bytes, size_t size)
{
	return memcpy(must(malloc(size + 1)), bytes, size);
}

/* All zeros is an empty array. */
#define ARRAY(type)                  \
	struct {                     \
		typeof(type) *items; \
		size_t count;        \
		size_t capacity;     \
	}

__attribute__((returns_nonnull)) void *array_grow(void *items, size_t *capacity, size_t needed,
						  size_t item_size);

/* Adds `added` zeroed items and returns the first. Pointers into the array go stale. */
#define array_extend(array, added)                                                               \
	({                                                                                       \
		size_t added_count = (added);                                                    \
		(array)->items =                                                                 \
			array_grow((array)->items, &(array)->capacity,                           \
				   (array)->count + added_count, sizeof(*(array)->items));       \
		(array)->count += added_count;                                                   \
		(typeof((array)->items))memset((array)->items + (array)->count - added_count, 0, \
					       added_count * sizeof(*(array)->items));           \
	})

#define array_add(array) array_extend(array, 1)

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is being declared
#define array_for_each(item, array)                          \
	for (typeof(*(array)->items) *item = (array)->items; \
	     item && item < (array)->items + (array)->count; item++)
// NOLINTEND(bugprone-macro-parentheses)

#define array_sort(array, compare)                                                               \
	do {                                                                                     \
		if ((array)->count > 1)                                                          \
			qsort((array)->items, (array)->count, sizeof(*(array)->items), compare); \
	} while (0)

#define array_free(array) (free((array)->items), memset((array), 0, sizeof(*(array))))

/* For qsort: negative, zero or positive, with no overflow. */
#define compare_numbers(a, b) (((a) > (b)) - ((a) < (b)))

/* How many leading items have `field` at or below `value`, in an array sorted by that field. */
#define array_count_up_to(array, field, value)                                 \
	({                                                                     \
		size_t search_low = 0, search_high = (array)->count;           \
		while (search_low < search_high) {                             \
			size_t search_middle = (search_low + search_high) / 2; \
			if ((array)->items[search_middle].field <= (value))    \
				search_low = search_middle + 1;                \
			else                                                   \
				search_high = search_middle;                   \
		}                                                              \
		search_low;                                                    \
	})

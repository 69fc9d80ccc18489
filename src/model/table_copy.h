/* Copies a table with its values, byte for byte. */
#pragma once

#include "base/memory.h"
#include "base/table.h"

static inline struct table table_copy(const struct table *table, size_t value_size)
{
	struct table copy = {};

	table_for_each(char, value, table)
		memcpy(table_add(&copy, table_key(value), table_key_size(value), value_size), value,
		       value_size);
	return copy;
}

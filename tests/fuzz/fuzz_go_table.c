/* Go's table of functions, as its section holds it. */
#include "symbols/go_table.h"
#include "tests/fuzz/fuzz.h"
#include "unwind/go_rules.h"

#define TEXT_START 0x401000

static void look_up(const struct go_table *table, uint64_t address)
{
	struct go_place place;
	struct rule rule;
	const char *path;
	uint32_t line;

	if (go_table_find(table, address, &place)) {
		touch(place.function);
		assert(place.pushed >= 0 && place.pushed_until > address);
		assert(place.start <= address && place.pushed_until <= place.end);
		/* With no file there is no code to search. */
		assert(go_find_rule(table, NULL, address, &rule) > address);
		rule_as_row(&rule);
	}
	if (go_table_find_line(table, address, &path, &line))
		touch(path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct go_table table;

	if (!go_table_from_bytes(&table, data, size, TEXT_START))
		return 0;
	/* Densely at first for a small table, and then through a real program's code. */
	for (uint64_t offset = 0; offset < 1 << 20; offset += 1 + offset / 32)
		look_up(&table, TEXT_START + offset);
	look_up(&table, 0);
	look_up(&table, UINT64_MAX);
	return 0;
}

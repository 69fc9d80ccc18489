#include "symbols/symbol_table.h"

#include "tests/unit/unit.h"

#define SYMBOLS 20
#define ADDRESSES 200
#define cleanup_symbols cleanup(symbol_table_release)

static const char *name_at(struct symbol_table *table, uint64_t address)
{
	const struct symbol *symbol = symbol_table_find(table, address);

	return symbol ? symbol->name : "none";
}

static const struct symbol *search_all(const struct symbol *symbols, size_t count, uint64_t address)
{
	const struct symbol *best = NULL;

	for (const struct symbol *symbol = symbols; symbol < symbols + count; symbol++)
		if (symbol->start <= address && address < symbol->end &&
		    (!best || symbol->start > best->start ||
		     (symbol->start == best->start && symbol->end < best->end)))
			best = symbol;
	return best;
}

TEST(an_address_gets_the_innermost_symbol_that_covers_it_or_none)
{
	for (int round = 0; round < 100; round++) {
		cleanup_symbols struct symbol_table table = {};
		struct symbol added[SYMBOLS];

		for (size_t count = 1; count <= SYMBOLS; count++) {
			uint64_t start = random_below(ADDRESSES);
			uint64_t size = random_below(random_below(5) ? 10 : 100);

			added[count - 1] = (struct symbol){ .start = start, .end = start + size };
			symbol_table_add(&table, start, size, "f", 0);
			for (uint64_t address = 0; address < ADDRESSES; address++) {
				const struct symbol *wanted = search_all(added, count, address);
				const struct symbol *found = symbol_table_find(&table, address);

				assert_int_equal(found ? found->start : 0,
						 wanted ? wanted->start : 0);
				assert_int_equal(found ? found->end : 0, wanted ? wanted->end : 0);
			}
		}
	}
}

TEST(among_aliases_the_rank_decides_and_then_the_alphabet)
{
	cleanup_symbols struct symbol_table table = {};

	symbol_table_add(&table, 10, 5, "c", 2);
	symbol_table_add(&table, 10, 5, "b", 2);
	symbol_table_add(&table, 10, 5, "d", 2);
	symbol_table_add(&table, 10, 5, "a", 1);
	assert_string_equal(name_at(&table, 12), "b");
}

TEST(a_symbol_with_no_name_or_a_size_that_wraps_names_nothing)
{
	cleanup_symbols struct symbol_table table = {};

	symbol_table_add(&table, 10, 5, "", 0);
	symbol_table_add(&table, 10, 5, NULL, 0);
	symbol_table_add(&table, 10, UINT64_MAX, "wraps", 0);
	assert_string_equal(name_at(&table, 10), "none");
}

RUN_TESTS(cmocka_unit_test(an_address_gets_the_innermost_symbol_that_covers_it_or_none),
	  cmocka_unit_test(among_aliases_the_rank_decides_and_then_the_alphabet),
	  cmocka_unit_test(a_symbol_with_no_name_or_a_size_that_wraps_names_nothing))

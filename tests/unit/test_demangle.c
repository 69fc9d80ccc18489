#include "symbols/demangle.h"
#include "tests/unit/unit.h"

TEST(a_plain_name_loses_only_its_version)
{
	assert_made(demangle("main"), "main");
	assert_made(demangle("parse.cold"), "parse.cold");
	assert_made(demangle("memcpy@@GLIBC_2.14"), "memcpy");
	assert_made(demangle("_Run"), "_Run");
	assert_made(demangle("_ZN4shop"), "_ZN4shop");
	assert_made(demangle(""), "");
}

TEST(cpp_has_its_scope_and_template_arguments)
{
	assert_made(demangle("_ZN4shop4CartIiE5totalEi"), "shop::Cart<int>::total");
	assert_made(demangle("_ZN4shop3payEv.isra.0"), "shop::pay");
	assert_made(demangle("_Znwm@@GLIBCXX_3.4"), "operator new");
}

TEST(rust_has_no_hash)
{
	assert_made(demangle("_ZN4shop5total17h0123456789abcdefE"), "shop::total");
	assert_made(demangle("_ZN4shop5total17h0123456789abcdefE.llvm.123"), "shop::total");
	assert_made(demangle("_ZN4shop13Cart$LT$T$GT$3add17h0123456789abcdefE"),
		    "shop::Cart<T>::add");
	assert_made(demangle("_RNvCs1234_4shop5total"), "shop::total");
	assert_made(demangle("_RNvCs1234_4shop5total.llvm.123"), "shop::total");
}

TEST(a_symbol_of_two_thousand_bytes_is_demangled)
{
	cleanup_free char *symbol = must_format("_ZN4shop2000x%01999dEv", 0);
	cleanup_free char *name = must_format("shop::x%01999d", 0);

	assert_made(demangle(symbol), name);
}

TEST(a_name_that_doubles_at_each_step_is_cut)
{
	char symbol[1024] = "_Z1fI1pIiiE";

	for (const char *step = "123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *step; step++)
		sprintf(symbol + strlen(symbol), "S0_IS%c_S%c_E", *step, *step);
	sprintf(symbol + strlen(symbol), "Evv");

	cleanup_free char *name = demangle(symbol);

	assert_contains(name, "f<p<int, int>, p<p<int, int>, p<int, int> >");
	assert_int_equal(strlen(name), MAX_NAME_LENGTH);
}

TEST(deep_nesting_does_not_overflow_the_stack)
{
	for (size_t depth = 1000; depth < 1000000; depth *= 2) {
		cleanup_free char *symbol = must(calloc(1, depth + 16));

		memcpy(memset(stpcpy(symbol, "_Z1fI"), 'P', depth) + depth, "iEvv", sizeof("iEvv"));

		cleanup_free char *name = demangle(symbol);

		assert_in_range(strlen(name), 1, MAX_NAME_LENGTH);
	}
}

RUN_TESTS(cmocka_unit_test(a_plain_name_loses_only_its_version),
	  cmocka_unit_test(cpp_has_its_scope_and_template_arguments),
	  cmocka_unit_test(rust_has_no_hash),
	  cmocka_unit_test(a_symbol_of_two_thousand_bytes_is_demangled),
	  cmocka_unit_test(a_name_that_doubles_at_each_step_is_cut),
	  cmocka_unit_test(deep_nesting_does_not_overflow_the_stack))

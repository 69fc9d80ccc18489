#include <jansson.h>

#include "base/text.h"
#include "tests/unit/unit.h"

TEST(controls_cannot_reach_a_terminal)
{
	assert_made(text_as_printable("a\033[2J\n\t\177b", ""), "a\\x1b[2J\\x0a\\x09\\x7fb");
	/* The one-character escape sequence, a line separator, and right-to-left override. */
	assert_made(text_as_printable("\xc2\x9b", ""), "\\xc2\\x9b");
	assert_made(text_as_printable("\xe2\x80\xa8", ""), "\\xe2\\x80\\xa8");
	assert_made(text_as_printable((char[]){ 0xe2, 0x80, 0xae, 0 }, ""), "\\xe2\\x80\\xae");
}

TEST(any_script_is_kept_and_reserved_characters_are_not)
{
	assert_made(text_as_printable("größe; 大小", ""), "größe; 大小");
	assert_made(text_as_printable("größe; 大小", "; "), "größe\\x3b\\x20大小");
}

TEST(only_broken_utf8_is_escaped_for_json)
{
	assert_made(text_as_utf8("é\n\033"), "é\n\033");
	assert_made(text_as_utf8("cut \xe5\xa4"), "cut \\xe5\\xa4");
	/* An overlong slash, a surrogate, and a value past Unicode's last. */
	assert_made(text_as_utf8("\xc0\xaf"), "\\xc0\\xaf");
	assert_made(text_as_utf8("\xed\xa0\x80"), "\\xed\\xa0\\x80");
	assert_made(text_as_utf8("\xf4\x90\x80\x80"), "\\xf4\\x90\\x80\\x80");
}

TEST(any_bytes_become_valid_and_printable)
{
	for (int round = 0; round < 20000; round++) {
		char bytes[9] = {};

		for (size_t i = 0; i + 1 < sizeof(bytes); i++)
			bytes[i] = random_below(256) | (random_below(2) ? 0x80 : 0);

		cleanup_free char *valid = text_as_utf8(bytes);
		cleanup_free char *printable = text_as_printable(bytes, "");
		json_t *checked = json_string(valid);

		assert_non_null(checked);
		json_decref(checked);
		assert_true(text_width(printable) >= 0);
		assert_made(text_as_printable(printable, ""), printable);
	}
}

TEST(width_counts_columns)
{
	assert_int_equal(text_width("310 µs"), 6);
	assert_int_equal(text_width("大小"), 4);
	assert_int_equal(text_width("e\xcc\x81"), 1);
}

RUN_TESTS(cmocka_unit_test(controls_cannot_reach_a_terminal),
	  cmocka_unit_test(any_script_is_kept_and_reserved_characters_are_not),
	  cmocka_unit_test(only_broken_utf8_is_escaped_for_json),
	  cmocka_unit_test(any_bytes_become_valid_and_printable),
	  cmocka_unit_test(width_counts_columns))

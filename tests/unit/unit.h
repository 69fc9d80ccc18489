/* What every unit test includes. */
#pragma once

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/cleanup.h"
#include "base/memory.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define RUN_TESTS(...)                                             \
	int main(void)                                             \
	{                                                          \
		const struct CMUnitTest tests[] = { __VA_ARGS__ }; \
                                                                   \
		return cmocka_run_group_tests(tests, NULL, NULL);  \
	}

#define assert_contains(text, part)                                  \
	do {                                                         \
		if (!strstr((text), (part)))                         \
			fail_msg("no '%s' in:\n%s", (part), (text)); \
	} while (0)

#define assert_lacks(text, part)                                  \
	do {                                                      \
		if (strstr((text), (part)))                       \
			fail_msg("'%s' in:\n%s", (part), (text)); \
	} while (0)

/* Compares a string that the callee allocated, and frees it. */
#define assert_made(made, expected)                         \
	do {                                                \
		cleanup_free char *made_text = (made);      \
                                                            \
		assert_non_null(made_text);                 \
		assert_string_equal(made_text, (expected)); \
	} while (0)

/* The same sequence in every run, so that a failure comes back. */
static inline uint64_t random_bits(void)
{
	static unsigned short seed[3] = { 1, 2, 3 };
	uint64_t high = (uint32_t)jrand48(seed);

	return high << 32 | (uint32_t)jrand48(seed);
}

static inline uint64_t random_below(uint64_t limit)
{
	return limit ? (random_bits() >> 8) % limit : 0;
}

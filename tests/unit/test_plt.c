#include <elf.h>

#include "symbols/plt.h"
#include "tests/unit/unit.h"

#define BASE 0x10000
#define X86(text) \
	(&(struct plt_code){ EM_X86_64, BASE, (const unsigned char *)(text), sizeof(text) - 1 })

static void assert_slot(const struct plt_code *code, uint64_t from, uint64_t to, uint64_t slot)
{
	for (uint64_t at = from; at < to; at++)
		assert_int_equal(plt_slot_at(code, BASE + at), slot);
}

TEST(a_lazy_stub_has_its_slot_from_end_to_end)
{
	const struct plt_code *code = X86("\xff\x35\0\1\0\0\xff\x25\0\1\0\0\x0f\x1f\x40\0"
					  "\xff\x25\0\x20\0\0\x68\0\0\0\0\xe9\xe0\xff\xff\xff");

	assert_slot(code, 0, 16, 0);
	assert_slot(code, 16, 32, BASE + 22 + 0x2000);
	assert_slot(code, 32, 40, 0);
}

TEST(short_stubs_and_prefixes_are_told_apart)
{
	const struct plt_code *code = X86("\xff\x25\0\x20\0\0\x66\x90"
					  "\xff\x25\0\xf0\xff\xff\x66\x90"
					  "\xf3\x0f\x1e\xfa\xf2\xff\x25\0\x30\0\0\x0f\x1f\x44\0\0"
					  "\xf3\x0f\x1e\xfa\x41\xbb\1\0\0\0\xff\x25\0\x40\0\0"
					  "\xff\x25\0");

	assert_slot(code, 0, 6, BASE + 6 + 0x2000);
	assert_slot(code, 8, 14, BASE + 14 - 0x1000);
	assert_slot(code, 16, 27, BASE + 27 + 0x3000);
	assert_slot(code, 32, 48, BASE + 48 + 0x4000);
	assert_slot(code, 48, 51, 0);
}

TEST(an_arm64_stub_has_its_slot_from_end_to_end)
{
	static const uint32_t words[] = {
		0xd0000010, 0xf9400e11, 0x91006210, 0xd61f0220,		    /* 2 pages on, at 24 */
		0xd503245f, 0xf0fffff0, 0xf9401211, 0x91008210, 0xd61f0220, /* 1 back, at 32 */
		0xd503201f,
	};
	const struct plt_code code = { EM_AARCH64, BASE, (const void *)words, sizeof(words) };

	assert_slot(&code, 0, 16, BASE + 0x2000 + 24);
	assert_slot(&code, 16, 36, BASE - 0x1000 + 32);
	assert_slot(&code, 36, 44, 0);
}

RUN_TESTS(cmocka_unit_test(a_lazy_stub_has_its_slot_from_end_to_end),
	  cmocka_unit_test(short_stubs_and_prefixes_are_told_apart),
	  cmocka_unit_test(an_arm64_stub_has_its_slot_from_end_to_end))

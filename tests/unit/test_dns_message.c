#include <arpa/inet.h>

#include "capture/dns_message.h"
#include "tests/unit/unit.h"

#define ASKING "id\1\0\0\1\0\0\0\0\0\0"
#define REPLY(result, answers) "id\201" result "\0\1\0" answers "\0\0\0\0"
#define TYPE_AND_CLASS "\0\1\0\1"
#define QUESTION "\2dB\7Example\0" TYPE_AND_CLASS
#define ANSWER(type, data) "\300\14\0" type "\0\1\0\0\0\74\0" data
#define A ANSWER("\1", "\4\300\0\2\1")
#define AAAA ANSWER("\34", "\20\40\1\15\270\0\0\0\0\0\0\0\0\0\0\0\1")
#define CNAME ANSWER("\5", "\4\1a\300\17")
#define TEN(text) text text text text text text text text text text

static struct dns_message message;

#define parse(bytes) dns_message_parse(&message, (const uint8_t *)(bytes), sizeof(bytes) - 1)

static const char *address(size_t index)
{
	static char text[INET6_ADDRSTRLEN];

	return inet_ntop(AF_INET6, &message.addresses[index], text, sizeof(text));
}

TEST(a_name_is_printable_and_in_lower_case)
{
	assert_true(parse(ASKING QUESTION) && !message.is_reply && !message.error);
	assert_string_equal(message.name, "db.example");
	assert_true(parse(ASKING "\3\33.\377\0" TYPE_AND_CLASS));
	assert_string_equal(message.name, "\\027\\.\\255");
	assert_true(parse(ASKING "\0" TYPE_AND_CLASS));
	assert_string_equal(message.name, ".");
}

TEST(a_reply_gives_its_addresses_and_no_other_data)
{
	assert_true(parse(REPLY("\200", "\4") QUESTION CNAME A ANSWER("\1", "\2xx") AAAA));
	assert_true(message.is_reply && !message.error);
	assert_int_equal(message.address_count, 2);
	assert_string_equal(address(0), "::ffff:192.0.2.1");
	assert_string_equal(address(1), "2001:db8::1");
	assert_true(parse(REPLY("\200", "\50") QUESTION TEN(A A A A)));
	assert_int_equal(message.address_count, MAX_DNS_ADDRESSES);
}

TEST(an_error_has_a_name)
{
	assert_true(parse(REPLY("\203", "\0") QUESTION));
	assert_string_equal(message.error, "NXDOMAIN");
	assert_true(parse(REPLY("\217", "\0") QUESTION));
	assert_string_equal(message.error, "OTHER");
}

TEST(a_reply_that_is_cut_short_counts_once_its_name_is_whole)
{
	static const uint8_t whole[] = REPLY("\200", "\1") QUESTION A;

	for (size_t size = 0; size < sizeof(whole) - 1; size++) {
		assert_int_equal(dns_message_parse(&message, whole, size),
				 size >= sizeof(ASKING QUESTION) - sizeof(TYPE_AND_CLASS));
		assert_true(size <= NS_HFIXEDSZ || !message.address_count);
	}
}

TEST(what_is_no_query_is_refused)
{
	/* A name that points to itself, one that points outside, no question, and an update. */
	assert_false(parse(ASKING "\300\14" TYPE_AND_CLASS));
	assert_false(parse(ASKING "\377\377" TYPE_AND_CLASS));
	assert_false(parse("id\1\0\0\0\0\0\0\0\0\0" QUESTION));
	assert_false(parse("id\50\0\0\1\0\0\0\0\0\0" QUESTION));
}

RUN_TESTS(cmocka_unit_test(a_name_is_printable_and_in_lower_case),
	  cmocka_unit_test(a_reply_gives_its_addresses_and_no_other_data),
	  cmocka_unit_test(an_error_has_a_name),
	  cmocka_unit_test(a_reply_that_is_cut_short_counts_once_its_name_is_whole),
	  cmocka_unit_test(what_is_no_query_is_refused))

/* A DNS message, as a container sends or receives it. */
#include <ctype.h>

#include "capture/dns_message.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct dns_message message;

	if (!dns_message_parse(&message, data, size))
		return 0;
	assert(*message.name && memchr(message.name, '\0', sizeof(message.name)));
	for (const char *letter = message.name; *letter; letter++)
		assert(isgraph((unsigned char)*letter) && !isupper((unsigned char)*letter));
	touch(message.error);
	assert(message.address_count <= (message.is_reply ? MAX_DNS_ADDRESSES : 0));
	/* No address is made up. */
	for (size_t i = 0; i < message.address_count; i++) {
		const struct in6_addr *address = &message.addresses[i];
		size_t length = IN6_IS_ADDR_V4MAPPED(address) ? NS_INADDRSZ : NS_IN6ADDRSZ;

		assert(memmem(data, size, address->s6_addr + NS_IN6ADDRSZ - length, length));
	}
	return 0;
}

#include "capture/dns_message.h"

#include <ctype.h>
#include <resolv.h>
#include <string.h>

static void read_addresses(struct dns_message *message, const uint8_t *bytes, size_t size)
{
	ns_msg parsed;
	ns_rr answer;

	if (ns_initparse(bytes, size, &parsed) < 0)
		return;
	for (int i = 0; message->address_count < MAX_DNS_ADDRESSES &&
			ns_parserr(&parsed, ns_s_an, i, &answer) == 0;
	     i++) {
		struct in6_addr address = { .s6_addr = { [10] = 0xff, 0xff } };
		size_t length = ns_rr_rdlen(answer);

		if ((ns_rr_type(answer) == ns_t_a && length == NS_INADDRSZ) ||
		    (ns_rr_type(answer) == ns_t_aaaa && length == NS_IN6ADDRSZ)) {
			memcpy(address.s6_addr + sizeof(address) - length, ns_rr_rdata(answer),
			       length);
			message->addresses[message->address_count++] = address;
		}
	}
}

bool dns_message_parse(struct dns_message *message, const uint8_t *bytes, size_t size)
{
	static const char *const errors[] = { [ns_r_formerr] = "FORMERR",
					      [ns_r_servfail] = "SERVFAIL",
					      [ns_r_nxdomain] = "NXDOMAIN",
					      [ns_r_notimpl] = "NOTIMP",
					      [ns_r_refused] = "REFUSED" };
	HEADER header;

	if (size <= NS_HFIXEDSZ)
		return false;
	memcpy(&header, bytes, NS_HFIXEDSZ);
	*message = (struct dns_message){ .id = header.id, .is_reply = header.qr };
	if (header.opcode != ns_o_query || !header.qdcount ||
	    dn_expand(bytes, bytes + size, bytes + NS_HFIXEDSZ, message->name,
		      sizeof(message->name)) < 0)
		return false;
	/* Some resolvers choose the case at random. */
	for (char *letter = message->name; *letter; letter++)
		*letter = tolower((unsigned char)*letter);
	if (!*message->name)
		*message->name = '.';
	message->error = header.rcode <= ns_r_refused ? errors[header.rcode] : "OTHER";
	if (message->is_reply)
		read_addresses(message, bytes, size);
	return true;
}

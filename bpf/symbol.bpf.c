/*
 * Has the kernel name one of its addresses. It knows each symbol's size and the modules and BPF
 * programs of this moment, and asking it is far cheaper than reading /proc/kallsyms.
 */
#include "bpf/ring.h"

SEC("raw_tp")
int symbol_name_address(void *context)
{
	static const char format[] = "%pS";
	__u64 address = live.symbol_address;

	return bpf_snprintf(live.symbol_text, sizeof(live.symbol_text), format, &address,
			    sizeof(address)) < 0;
}

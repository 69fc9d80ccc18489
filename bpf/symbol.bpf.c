/*
 * Has the kernel name one of its addresses. It knows each symbol's size and the modules and BPF
 * programs of this moment, and asking it is far cheaper than reading /proc/kallsyms.
 */
#include "bpf/ring.h"

__u64 symbol_address = 0;
/* "name+0xOFFSET/0xSIZE [module]", or the bare address outside every symbol. */
char symbol_text[KERNEL_SYMBOL_SIZE] = {};

SEC("raw_tp")
int symbol_name_address(void *context)
{
	static const char format[] = "%pS";
	__u64 address = symbol_address;

	return bpf_snprintf(symbol_text, sizeof(symbol_text), format, &address, sizeof(address)) <
	       0;
}

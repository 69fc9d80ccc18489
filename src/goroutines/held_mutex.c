#include "goroutines/held_mutex.h"

#include <fnmatch.h>
#include <string.h>

#include "bpf/stack_types.h"
#include "symbols/elf_sections.h"

#define MAX_FUNCTION_SIZE (256 << 10)
#define X86_CALL 0xe8
#define ARM64_CALL 0x25

/* Where the quick way is inlined, the call of the slow one is left. */
#define LOCKS \
	"?(internal/)sync.@([(]?*(RW)Mutex[)].@(?(R)Lock|lockSlow)|runtime_Semacquire@(Mutex|RWMutexR))"
#define UNLOCKS "?(internal/)sync.[(]?*(RW)Mutex[)].@(?(R)Unlock|unlockSlow|rUnlockSlow)"

#define CALL_SIZE (UNWIND_X86 ? 5 : 4)

/* Or 0. On x86 this may be the middle of an instruction, which will not hit a function's start. */
static uint64_t target_of_call(const uint8_t *bytes, uint64_t address)
{
	int32_t word;

	memcpy(&word, bytes + CALL_SIZE - sizeof(word), sizeof(word));
	if (UNWIND_X86)
		return *bytes == X86_CALL ? address + CALL_SIZE + word : 0;
	return (uint32_t)word >> 26 == ARM64_CALL ? address + ((int32_t)((uint32_t)word << 6) >> 4)
						  : 0;
}

bool go_holds_mutex_at(struct binary *binary, uint64_t address)
{
	const struct go_table *table = binary_go_table(binary);
	struct go_place own, called;
	bool holds = false;

	if (!go_table_find(table, address, &own) || address - own.start > MAX_FUNCTION_SIZE)
		return false;

	size_t size = address - own.start;
	const uint8_t *bytes = elf_bytes_at(binary_elf(binary), own.start, size);

	for (size_t at = 0; bytes && at + CALL_SIZE <= size; at += UNWIND_X86 ? 1 : CALL_SIZE) {
		uint64_t target = target_of_call(bytes + at, own.start + at);

		if (!target || !go_table_find(table, target, &called) || called.start != target)
			continue;
		if (fnmatch(LOCKS, called.function, FNM_EXTMATCH) == 0)
			holds = true;
		else if (fnmatch(UNLOCKS, called.function, FNM_EXTMATCH) == 0)
			holds = false;
	}
	return holds;
}

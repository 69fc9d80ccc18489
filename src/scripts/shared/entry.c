#include "scripts/shared/entry.h"

#include <dwarf.h>

#include "symbols/elf_sections.h"

/* A function that is jumped to this often from inside another is a part of that one. */
#define MIN_JUMPS_TO_PART 4
#define MAX_FUNCTION_SIZE (1 << 20)

typedef ARRAY(uint64_t) address_list;

/* The start of .eh_frame_hdr. A sorted row follows for each function that has unwind data. */
struct function_index {
	uint8_t version, pointer_encoding, count_encoding, row_encoding;
	int32_t pointer;
	uint32_t count;
};

struct function_row {
	int32_t start, rules; /* from the index */
};

/* In addresses, from its start to that of the next. All zeros if it is not known. */
static struct offset_span function_around(Elf *elf, uint64_t address)
{
	GElf_Phdr segment = {};
	struct function_index index;
	struct offset_span span = {};

	for (int i = 0; segment.p_type != PT_GNU_EH_FRAME; i++)
		if (!gelf_getphdr(elf, i, &segment))
			return span;

	const uint8_t *bytes = elf_bytes_at(elf, segment.p_vaddr, segment.p_filesz);

	if (!bytes || segment.p_filesz < sizeof(index))
		return span;
	memcpy(&index, bytes, sizeof(index));
	if (index.row_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return span;
	for (size_t at = sizeof(index); at + sizeof(struct function_row) <= segment.p_filesz;
	     at += sizeof(struct function_row)) {
		struct function_row row;

		memcpy(&row, bytes + at, sizeof(row));
		span = (struct offset_span){ span.end, segment.p_vaddr + row.start };
		if (span.end > address)
			break;
	}
	return span.start && address < span.end && span.end - span.start <= MAX_FUNCTION_SIZE
		       ? span
		       : (struct offset_span){};
}

/* Where a far jump at `at` leads; or 0. On x86 the bytes may be no instruction at all. */
static uint64_t jump_target(const uint8_t *code, size_t at, uint64_t address)
{
	int32_t word;

	memcpy(&word, code + at, sizeof(word));
	if (!UNWIND_X86)
		return at % 4 == 0 && (uint32_t)word >> 26 == 5
			       ? address + at + ((int32_t)((uint32_t)word << 6) >> 4)
			       : 0;
	return at >= 2 && (code[at - 1] == 0xe9 ||
			   (code[at - 2] == 0x0f && (code[at - 1] & 0xf0) == 0x80))
		       ? address + at + sizeof(word) + word
		       : 0;
}

static int compare_addresses(const void *left, const void *right)
{
	return compare_numbers(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Sorted. Bytes that only look like a jump almost never lead to code. */
static address_list jumps_out_of(struct binary *binary, struct offset_span function)
{
	size_t size = function.end - function.start;
	const uint8_t *code = elf_bytes_at(binary_elf(binary), function.start, size);
	address_list targets = {};

	for (size_t at = 0; code && at + sizeof(int32_t) <= size; at++) {
		uint64_t target = jump_target(code, at, function.start), offset;

		if (target && target - function.start >= size &&
		    binary_offset_of(binary, target, &offset))
			*array_add(&targets) = target;
	}
	array_sort(&targets, compare_addresses);
	return targets;
}

/* Compilers move what rarely runs out of a function, and stripping takes that part's name. */
static struct offset_span cold_part_of(struct binary *binary, struct offset_span function)
{
	address_list targets = jumps_out_of(binary, function);
	struct offset_span part = {};
	size_t jumps = 0;

	if (targets.count)
		part = function_around(binary_elf(binary), targets.items[targets.count / 2]);
	array_for_each(target, &targets)
		jumps += *target >= part.start && *target < part.end;
	array_free(&targets);
	return jumps >= MIN_JUMPS_TO_PART ? part : (struct offset_span){};
}

static struct offset_span as_offsets(struct binary *binary, struct offset_span addresses)
{
	uint64_t start;

	if (!addresses.start || !binary_offset_of(binary, addresses.start, &start))
		return (struct offset_span){};
	return (struct offset_span){ start, start + (addresses.end - addresses.start) };
}

void script_set_known_place(struct binary *binary, uint64_t address, struct script_program *program)
{
	if (binary_offset_of(binary, address, &program->known_offset))
		program->known_address = address;
}

void script_set_entry(struct binary *binary, uint64_t address, struct script_program *program)
{
	struct offset_span function = function_around(binary_elf(binary), address);

	script_set_known_place(binary, address, program);
	program->entry[0] = as_offsets(binary, function);
	program->entry[1] = as_offsets(binary, cold_part_of(binary, function));
}

uint64_t script_common_tail_call(struct binary *binary, uint64_t first, uint64_t second)
{
	Elf *elf = binary_elf(binary);
	address_list ours = jumps_out_of(binary, function_around(elf, first));
	address_list theirs = jumps_out_of(binary, function_around(elf, second));
	uint64_t common = 0;

	array_for_each(target, &ours)
		if (theirs.count &&
		    bsearch(target, theirs.items, theirs.count, sizeof(*target), compare_addresses))
			common = *target;
	array_free(&ours);
	array_free(&theirs);
	return common;
}

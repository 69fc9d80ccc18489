/* The table that Go's runtime prints its own stacks with, which stripping leaves. Go 1.18 on. */
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Points into the file, and owns nothing. All zeros has no functions. */
struct go_table {
	const uint8_t *bytes;
	uint64_t size;
	uint64_t text_start;
	uint64_t function_count;
	/* Offsets in `bytes`. */
	uint64_t names, units, files, values, functions;
	uint8_t instruction_size;
	uint8_t flags_at;
};

struct go_place {
	const char *function;
	uint64_t start, end; /* of the function */
	/* Bytes that the function has pushed here, and up to where that holds. */
	int32_t pushed;
	uint64_t pushed_until;
	/* Whether it pushes anything anywhere. */
	bool has_frame;
	bool is_outermost;
	bool switches_stack;
};

/* Returns false if the file has no table. */
bool go_table_from_elf(struct go_table *table, Elf *elf);
bool go_table_from_bytes(struct go_table *table, const void *bytes, size_t size,
			 uint64_t text_start);

/* These return false for an address outside every function. */
bool go_table_find(const struct go_table *table, uint64_t address, struct go_place *place);
/* In inlined code, this is the line of the function that was inlined. */
bool go_table_find_line(const struct go_table *table, uint64_t address, const char **path,
			uint32_t *line);

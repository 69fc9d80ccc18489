/*
 * Source lines and inlined functions, from DWARF. Runs in the worker, whose sandbox keeps libdw
 * from opening the paths that a file names.
 */
#pragma once

#include <libelf.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_SOURCE_LEVELS 64

/* The strings last as long as the lines do. */
struct source_level {
	const char *function;  /* mangled; NULL if unknown, and at the first level */
	const char *path;      /* or NULL */
	const char *directory; /* what a relative path starts from, or NULL */
	uint32_t line;
};

struct lines;

/* `alt` is the file that dwz shares, or NULL. Returns NULL if there is no DWARF. */
struct lines *lines_new(Elf *elf, Elf *alt);
void lines_free(struct lines *lines);

/* The place in the function itself, then in each one inlined there. Returns how many. */
size_t lines_find(struct lines *lines, uint64_t address,
		  struct source_level levels[MAX_SOURCE_LEVELS]);

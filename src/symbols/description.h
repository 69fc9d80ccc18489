/* What tells whether one file holds the debug information of another. */
#pragma once

#include <libelf.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#define MAX_BUILD_ID_SIZE 64
#define BUILD_ID_TEXT_SIZE (MAX_BUILD_ID_SIZE * 2 + 1)

/* Strings are "" where the file says nothing. Build ids are in hexadecimal. */
struct description {
	char build_id[BUILD_ID_TEXT_SIZE];
	uint64_t text_address, text_size;
	uint8_t has_symbols, has_lines;

	/* From .gnu_debuglink. */
	char link[NAME_MAX + 1];
	uint32_t link_crc;

	/* From .gnu_debugaltlink: the file that dwz moved the shared DWARF to. */
	char alt_build_id[BUILD_ID_TEXT_SIZE];
	char alt_path[512];
};

/* In the worker. */
void description_read(struct description *description, Elf *elf);
/* The checksum that a debug link would have for this file. Returns a negative errno. */
int description_crc(int fd, uint32_t *crc);

/* In the tracer: blanks what would not be safe as a part of a path or a URL. */
void description_sanitize(struct description *description);

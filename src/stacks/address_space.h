/* The code mappings of one process. */
#pragma once

#include "base/memory.h"
#include "isolation/protocol.h"

enum mapping_kind {
	MAPPING_FILE,
	MAPPING_VDSO,
	MAPPING_ANONYMOUS,
};

struct mapping {
	struct mapped_range range;
	enum mapping_kind kind;
	/* A .NET assembly. Its precompiled code is like generated code, but has a file. */
	bool is_assembly;
	char *path;
	uint32_t file;	  /* once it has been opened, or tried */
	uint32_t content; /* of that file, once its rules were needed */
};

struct address_space {
	ARRAY(struct mapping) mappings; /* sorted, and apart */
};

/* Replaces whatever it overlaps, as mmap() does. `path` is as the kernel reports it. */
struct mapping *address_space_map(struct address_space *space, const struct mapped_range *range,
				  const char *path);
void address_space_unmap(struct address_space *space, uint64_t start, uint64_t end);
/* For a file that turns out to hold generated code. */
void address_space_make_anonymous(struct address_space *space, struct file_identity identity);
struct mapping *address_space_find(const struct address_space *space, uint64_t address);
/* Lays all of `from` over `to`. */
void address_space_overlay(struct address_space *to, const struct address_space *from);
void address_space_clear(struct address_space *space);

static inline bool mapping_has_no_rules(const struct mapping *mapping)
{
	return mapping->kind == MAPPING_ANONYMOUS || mapping->is_assembly;
}

bool path_is_assembly(const char *path);

static inline uint64_t mapping_offset_of(const struct mapping *mapping, uint64_t address)
{
	return address - mapping->range.start + mapping->range.offset;
}

#include "stacks/address_space.h"

#include <fnmatch.h>

#include "base/parse.h"

#define DELETED_SUFFIX " (deleted)"

static struct mapping *insert_at(struct address_space *space, size_t index, struct mapping mapping)
{
	array_add(&space->mappings);

	struct mapping *slot = space->mappings.items + index;

	memmove(slot + 1, slot, (space->mappings.count - 1 - index) * sizeof(*slot));
	*slot = mapping;
	return slot;
}

/* Makes `address` a boundary. Returns the index of the first mapping at or after it. */
static size_t split_at(struct address_space *space, uint64_t address)
{
	size_t index = array_count_up_to(&space->mappings, range.end, address);

	if (index == space->mappings.count || space->mappings.items[index].range.start >= address)
		return index;

	struct mapping *lower = space->mappings.items + index, upper = *lower;

	upper.range.offset = mapping_offset_of(lower, address);
	upper.range.start = lower->range.end = address;
	upper.path = must_copy_string(lower->path);
	insert_at(space, index + 1, upper);
	return index + 1;
}

void address_space_unmap(struct address_space *space, uint64_t start, uint64_t end)
{
	size_t first = split_at(space, start), after = split_at(space, end);

	if (first >= after)
		return;
	for (size_t i = first; i < after; i++)
		free(space->mappings.items[i].path);
	memmove(space->mappings.items + first, space->mappings.items + after,
		(space->mappings.count - after) * sizeof(struct mapping));
	space->mappings.count -= after - first;
}

static struct mapping *place(struct address_space *space, struct mapping mapping)
{
	address_space_unmap(space, mapping.range.start, mapping.range.end);
	return insert_at(space, split_at(space, mapping.range.start), mapping);
}

/* The kernel makes up a file for memory that is shared or has huge pages. */
static bool is_plain_memory(const char *path)
{
	return strcmp(path, "/dev/zero") == 0 || strcmp(path, "/anon_hugepage") == 0 ||
	       after_prefix(path, "/SYSV");
}

struct mapping *address_space_map(struct address_space *space, const struct mapped_range *range,
				  const char *path)
{
	struct mapping mapping = { .range = *range, .path = must_copy_string(path) };
	size_t length = strlen(path), suffix = strlen(DELETED_SUFFIX);

	if (length > suffix && strcmp(path + length - suffix, DELETED_SUFFIX) == 0)
		mapping.path[length - suffix] = '\0';
	if (strcmp(path, "[vdso]") == 0)
		mapping.kind = MAPPING_VDSO;
	else if (!range->identity.ino || is_plain_memory(mapping.path))
		mapping.kind = MAPPING_ANONYMOUS;
	if (mapping.kind != MAPPING_FILE)
		mapping.range.offset = 0;
	mapping.is_assembly = mapping.kind == MAPPING_FILE && path_is_assembly(mapping.path);
	return place(space, mapping);
}

bool path_is_assembly(const char *path)
{
	return fnmatch("*.dll", path, 0) == 0;
}

void address_space_make_anonymous(struct address_space *space, struct file_identity identity)
{
	array_for_each(mapping, &space->mappings) {
		if (memcmp(&mapping->range.identity, &identity, sizeof(identity)) == 0) {
			mapping->kind = MAPPING_ANONYMOUS;
			mapping->file = 0;
		}
	}
}

struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
	size_t count = array_count_up_to(&space->mappings, range.start, address);

	if (!count || space->mappings.items[count - 1].range.end <= address)
		return NULL;
	return &space->mappings.items[count - 1];
}

void address_space_overlay(struct address_space *to, const struct address_space *from)
{
	array_for_each(mapping, &from->mappings)
		place(to, *mapping)->path = must_copy_string(mapping->path);
}

void address_space_clear(struct address_space *space)
{
	array_for_each(mapping, &space->mappings)
		free(mapping->path);
	array_free(&space->mappings);
}

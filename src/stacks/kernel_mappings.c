#include "stacks/kernel_mappings.h"

#include <bpf/bpf.h>

#define MAX_UNSTEADY_RANGES 64

struct published {
	struct process_key key;		 /* all zeros while the kernel has nothing */
	ARRAY(struct code_range) ranges; /* oldest first */
	bool has_changed;
	/*
	 * Where code was replaced, as by dlclose() and dlopen(). The kernel would hear of the next
	 * time too late again, so stacks through here are always copied.
	 */
	ARRAY(struct code_range) unsteady;
};

static int processes_fd(const struct kernel_mappings *mappings)
{
	return bpf_map__fd(mappings->loader->bpf->maps.stack_processes);
}

struct code_range kernel_range_of(const struct process *process, const struct mapping *mapping,
				  const struct code_file *file)
{
	struct code_range range = { .start = mapping->range.start,
				    .end = mapping->range.end,
				    .jit_row = process->has_frameless_jit
						       ? JIT_ROW_BY_ADDRESS
						       : process->interpreter.jit_row };

	if (file) {
		range.bias = mapping->range.start - mapping->range.offset;
		range.file = file->content.number;
	}
	return range;
}

/* A JIT compiler's code is many small mappings, which count as one. */
static void join_neighbours(struct code_range *range, const struct address_space *space,
			    const struct mapping *mapping)
{
	const struct mapping *first = mapping, *last = mapping;

	while (first > space->mappings.items && mapping_has_no_rules(first - 1))
		first--;
	while (last + 1 < space->mappings.items + space->mappings.count &&
	       mapping_has_no_rules(last + 1))
		last++;
	range->start = first->range.start;
	range->end = last->range.end;
}

static bool overlap(const struct code_range *a, const struct code_range *b)
{
	return a->start < b->end && b->start < a->end;
}

static void remove_range(struct published *published, size_t index)
{
	struct code_range *range = &published->ranges.items[index];

	memmove(range, range + 1, (--published->ranges.count - index) * sizeof(*range));
	published->has_changed = true;
}

static void add_range(struct published *published, const struct code_range *range)
{
	for (size_t i = published->ranges.count; i-- > 0;)
		if (overlap(&published->ranges.items[i], range))
			remove_range(published, i);
	array_for_each(unsteady, &published->unsteady)
		if (overlap(unsteady, range))
			return;
	if (published->ranges.count == PROCESS_RANGES)
		remove_range(published, 0);
	*array_add(&published->ranges) = *range;
	published->has_changed = true;
}

static bool is_published(const struct published *published, const struct code_range *wanted,
			 uint64_t address)
{
	array_for_each(range, &published->ranges)
		if (address >= range->start && address < range->end)
			return range->file == wanted->file && range->bias == wanted->bias;
	return false;
}

static struct published *find(const struct kernel_mappings *mappings, const struct process *process)
{
	return table_find(&mappings->processes, &process->pid, sizeof(process->pid));
}

void kernel_mappings_add(struct kernel_mappings *mappings, const struct process *process,
			 const struct mapping *mapping, struct code_file *file, uint64_t address)
{
	struct published *published = table_find_or_add(&mappings->processes, &process->pid,
							sizeof(process->pid), sizeof(*published));
	struct code_range range = kernel_range_of(process, mapping, file);

	if (is_published(published, &range, address))
		return;
	if (!file)
		join_neighbours(&range, &process->space, mapping);
	add_range(published, &range);
}

static bool is_current(const struct code_range *range, const struct address_space *space)
{
	for (size_t i = array_count_up_to(&space->mappings, range.end, range->start);
	     i < space->mappings.count && space->mappings.items[i].range.start < range->end; i++) {
		const struct mapping *mapping = &space->mappings.items[i];

		if (mapping_has_no_rules(mapping)
			    ? range->file != 0
			    : !range->file || mapping->content != range->file ||
				      mapping->range.start - mapping->range.offset != range->bias)
			return false;
	}
	return true;
}

void kernel_mappings_correct(struct kernel_mappings *mappings, const struct process *process)
{
	struct published *published = find(mappings, process);

	for (size_t i = published ? published->ranges.count : 0; i-- > 0;) {
		const struct code_range *range = &published->ranges.items[i];

		if (is_current(range, &process->space))
			continue;
		if (range->file && published->unsteady.count < MAX_UNSTEADY_RANGES)
			*array_add(&published->unsteady) = *range;
		remove_range(published, i);
	}
}

static int compare_ranges(const void *left, const void *right)
{
	return compare_numbers(((const struct code_range *)left)->start,
			       ((const struct code_range *)right)->start);
}

void kernel_mappings_publish(struct kernel_mappings *mappings, const struct process *process,
			     const struct process_key *key)
{
	struct published *published = find(mappings, process);
	struct process_code code;

	if (!published ||
	    (!published->has_changed && memcmp(&published->key, key, sizeof(*key)) == 0))
		return;
	if (published->key.tgid && memcmp(&published->key, key, sizeof(*key)) != 0)
		bpf_map_delete_elem(processes_fd(mappings), &published->key);
	for (size_t i = 0; i < PROCESS_RANGES; i++)
		code.ranges[i] = i < published->ranges.count
					 ? published->ranges.items[i]
					 : (struct code_range){ .start = UNUSED_RANGE_START };
	qsort(code.ranges, PROCESS_RANGES, sizeof(*code.ranges), compare_ranges);
	published->key = *key;
	/* If the map is full, this process's stacks go on being copied. */
	published->has_changed =
		bpf_map_update_elem(processes_fd(mappings), key, &code, BPF_ANY) < 0;
}

void kernel_mappings_forget_process(struct kernel_mappings *mappings, const struct process *process)
{
	struct published *published = find(mappings, process);

	if (!published)
		return;
	bpf_map_delete_elem(processes_fd(mappings), &published->key);
	array_free(&published->ranges);
	array_free(&published->unsteady);
	table_remove(&mappings->processes, published);
}

#include "goroutines/goroutines.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/table.h"
#include "bpf/go_thread.h"
#include "scripts/shared/memory.h"
#include "stream/records.h"
#include "symbols/elf_sections.h"

#define MAX_VARIABLES_SIZE (16 << 20)
#define MAX_LISTED (1 << 26)
#define MAX_CANDIDATES 20000
#define MAX_STACK_READ (32 << 10)

/* In a `g`. The saved frame pointer is here from Go 1.25, and before that in the next word. */
#define G_SAVED_FRAME_AT 96
#define G_STATUS_FIRST_AT 136
#define G_WORDS 24
#define STATUS_WAITING 4
#define LAST_STATUS 11
#define STATUS_SCANNED 0x1000

/* 2^64 over the golden ratio, whose multiples are spread evenly. */
#define EVEN_STEP UINT64_C(0x9e3779b97f4a7c15)

struct slice {
	uint64_t items, length, capacity;
};

struct g {
	uint64_t words[G_WORDS];
};

struct walked {
	struct parked_stack head;
	uint64_t addresses[MAX_GOROUTINE_DEPTH];
};

struct go_variables goroutines_find_variables(struct binary *binary)
{
	GElf_Shdr section;

	if (!binary_go_table(binary)->function_count ||
	    !elf_section_listed(binary_elf(binary), ".bss", &section))
		return (struct go_variables){};
	return (struct go_variables){ section.sh_addr, section.sh_size };
}

static bool read_exactly(int memory, void *to, size_t size, uint64_t address)
{
	return pread(memory, to, size, address) == (ssize_t)size;
}

static uint64_t field(const struct g *g, size_t at)
{
	return g->words[at / WORD_SIZE];
}

static bool read_g(int memory, struct g *g, uint64_t address)
{
	return may_be_pointer(address) && read_exactly(memory, g, sizeof(*g), address) &&
	       field(g, G_ITSELF_AT) == address;
}

static bool read_listed(int memory, struct g *g, const struct slice *list, uint64_t index)
{
	uint64_t address;

	return read_exactly(memory, &address, sizeof(address), list->items + index * WORD_SIZE) &&
	       read_g(memory, g, address);
}

static bool may_be_list(const struct slice *slice)
{
	return may_be_pointer(slice->items) && slice->length && slice->length <= slice->capacity &&
	       slice->capacity <= MAX_LISTED;
}

/* The first goroutine has the id 1, which follows the status. Returns 0 for any other. */
static uint64_t status_offset_in_first(const struct g *g)
{
	for (size_t at = G_STATUS_FIRST_AT; at + 2 * WORD_SIZE <= sizeof(*g); at += WORD_SIZE)
		if ((field(g, at) & ~STATUS_SCANNED) - 1 < LAST_STATUS &&
		    field(g, at + WORD_SIZE) == 1)
			return at;
	return 0;
}

/* A stripped program has no symbol for the list, but no other slice starts with that goroutine. */
static struct goroutine_layout find_layout(int memory, struct go_variables variables)
{
	size_t count = MIN(variables.size, MAX_VARIABLES_SIZE) / WORD_SIZE, tried = 0;
	cleanup_free uint64_t *words = must(calloc(count + 1, WORD_SIZE));
	struct goroutine_layout layout = {};
	uint64_t longest = 0;
	struct g g;

	if (!read_exactly(memory, words, count * WORD_SIZE, variables.address))
		return layout;
	for (size_t i = 0; i + 3 <= count && tried < MAX_CANDIDATES; i++) {
		struct slice slice = { words[i], words[i + 1], words[i + 2] };

		if (!may_be_list(&slice) || slice.length <= longest)
			continue;
		tried++;
		if (!read_listed(memory, &g, &slice, slice.length - 1) ||
		    !read_listed(memory, &g, &slice, 0) || !status_offset_in_first(&g))
			continue;
		layout = (struct goroutine_layout){ variables.address + i * WORD_SIZE,
						    status_offset_in_first(&g) };
		longest = slice.length;
	}
	return layout;
}

static bool is_parked(const struct g *g, const struct goroutine_layout *layout)
{
	return ((uint32_t)field(g, layout->status_at) & ~STATUS_SCANNED) == STATUS_WAITING;
}

/* Go keeps frame pointers on both architectures. Each is followed by a return address. */
static void walk(int memory, const struct g *g, struct walked *walked)
{
	static uint64_t stack[MAX_STACK_READ / WORD_SIZE];
	uint64_t high = field(g, G_STACK_HIGH_AT), low = field(g, G_STACK_LOW_AT);
	uint64_t frame = field(g, G_SAVED_FRAME_AT), start = 0, size = 0;

	if (frame < low || frame >= high)
		frame = field(g, G_SAVED_FRAME_AT + WORD_SIZE);
	walked->head = (struct parked_stack){ .depth = 1, .end = STACK_UNREADABLE };
	walked->addresses[0] = field(g, G_SAVED_IP_AT);
	while (frame >= low && frame < high && high - frame >= 2 * WORD_SIZE &&
	       !(frame % WORD_SIZE)) {
		if (walked->head.depth == MAX_GOROUTINE_DEPTH) {
			walked->head.end = STACK_TOO_DEEP;
			return;
		}
		if (frame + 2 * WORD_SIZE > start + size) {
			start = frame;
			size = MIN(high - frame, sizeof(stack));
			if (!read_exactly(memory, stack, size, start))
				return;
		}

		const uint64_t *saved = &stack[(frame - start) / WORD_SIZE];

		if (saved[1])
			walked->addresses[walked->head.depth++] = saved[1];
		low = frame + WORD_SIZE;
		frame = saved[0];
	}
	if (!frame)
		walked->head.end = STACK_WHOLE;
}

/* One that has moved on while it was read was about to be woken, and does not count. */
static bool read_parked(int memory, const struct goroutine_layout *layout, uint64_t address,
			struct walked *walked)
{
	struct g g, after;

	if (!read_g(memory, &g, address) || !is_parked(&g, layout))
		return false;
	walk(memory, &g, walked);
	return read_g(memory, &after, address) && is_parked(&after, layout) &&
	       field(&after, G_SAVED_SP_AT) == field(&g, G_SAVED_SP_AT);
}

/* One of each stretch of the list, and another in each round. */
static uint64_t choose(uint64_t length, uint64_t count, uint64_t index, uint64_t round)
{
	uint64_t from = length * index / count, to = length * (index + 1) / count;
	uint64_t fraction = (round + index * index) * EVEN_STEP;

	return from + (uint64_t)((unsigned __int128)(to - from) * fraction >> 64);
}

size_t goroutines_sample(int memory, const struct goroutine_query *query, void *answer,
			 size_t capacity)
{
	cleanup_free struct script_memory *blocks = must_new(struct script_memory);
	cleanup(table_clear) struct table places = {}; /* by stack, its place in the answer */
	struct goroutine_answer head = {
		.layout = query->layout.list ? query->layout : find_layout(memory, query->variables)
	};
	size_t size = sizeof(head);
	struct slice list;

	blocks->fd = memory;
	if (head.layout.list && head.layout.status_at < sizeof(struct g) &&
	    read_exactly(memory, &list, sizeof(list), head.layout.list) && may_be_list(&list))
		head.listed = list.length;

	uint64_t count = MIN(head.listed, MAX_SAMPLED_GOROUTINES);

	for (; head.looked_at < count && size + sizeof(struct walked) <= capacity;
	     head.looked_at++) {
		uint64_t index = choose(head.listed, count, head.looked_at, query->round);
		uint64_t address =
			script_memory_read(blocks, list.items + index * WORD_SIZE, WORD_SIZE);
		struct walked walked;

		if (!read_parked(memory, &head.layout, address, &walked))
			continue;

		size_t walked_size = parked_stack_size(walked.head.depth);
		struct parked_stack **place =
			table_find_or_add(&places, &walked, walked_size, sizeof(*place));

		if (!*place) {
			*place = memcpy((char *)answer + size, &walked, walked_size);
			size += walked_size;
		}
		(*place)->samples++;
	}
	memcpy(answer, &head, sizeof(head));
	return size;
}

#include "unwind/flow_rules.h"

#include <sys/param.h>

#include "symbols/elf_sections.h"

/* Code is followed in blocks of this size, with as much again on each side for its functions. */
#define BLOCK_SIZE 65536
#define FIRST_PROBE 16
/* Enough for about 40 MB of code. Beyond that, blocks are followed again. */
#define MAX_KEPT_SIZE (32 << 20)

struct piece {
	struct binary *binary;
	uint64_t start;
	bool starts_function, ignores_symbols;
};

static bool has_symbol(void *context, uint32_t offset)
{
	const struct piece *piece = context;
	const struct symbol *symbol =
		piece->ignores_symbols ? NULL
				       : binary_symbol_at(piece->binary, piece->start + offset);

	/* The cold part of a function is entered with the frame already made. */
	return (piece->starts_function && !offset) ||
	       (symbol && symbol->start == piece->start + offset && !strstr(symbol->name, ".cold"));
}

static flow_rows follow(struct piece piece, uint64_t end)
{
	struct flow_code code = { elf_bytes_at(binary_elf(piece.binary), piece.start,
					       end - piece.start),
				  end - piece.start, has_symbol, &piece };

	return code.bytes ? flow_follow(UNWIND_X86 ? &x86_machine : &arm64_machine, &code)
			  : (flow_rows){};
}

static uint64_t rule_in(const struct flow_span *span, uint64_t address, struct rule *rule)
{
	size_t count = array_count_up_to(&span->rows, offset, address - span->origin);
	const struct flow_frame *frame = count ? &span->rows.items[count - 1].frame : NULL;

	rule->kind = frame && frame->is_first ? RULE_FIRST_FRAME : RULE_NONE;
	rule->count = 0;
	if (frame && !frame->is_first && flow_frame_is_known(frame)) {
		bool by_sp = frame->sp != FLOW_UNKNOWN;

		rule_set_simple(rule, by_sp ? REGISTER_SP : REGISTER_FP,
				by_sp ? frame->sp : frame->fp, -frame->saved_fp,
				-frame->saved_return);
	}
	return count < span->rows.count
		       ? MIN(span->origin + span->rows.items[count].offset, span->end)
		       : span->end;
}

uint64_t flow_rules_find_in(struct binary *binary, uint64_t start, uint64_t end, uint64_t address,
			    struct rule *rule)
{
	if (end - start > BLOCK_SIZE)
		return 0;

	struct flow_span span = { start, end, start,
				  follow((struct piece){ binary, start, true, false }, end) };

	end = rule_in(&span, address, rule);
	array_free(&span.rows);
	return end;
}

/* Most gaps in the tables are only the padding between two functions, and must cost little. */
static uint64_t start_of_gap(const struct flow_rules *rules, uint64_t address, uint64_t lowest)
{
	for (uint64_t distance = 1; distance <= address - lowest; distance *= 2) {
		uint64_t end = rules->end_of_known(rules->context, address - distance);

		if (end > address - distance && end <= address)
			return end;
	}
	return lowest;
}

static uint64_t end_of_gap(const struct flow_rules *rules, uint64_t address, uint64_t highest)
{
	for (uint64_t distance = FIRST_PROBE; distance < highest - address; distance *= 2)
		if (rules->end_of_known(rules->context, address + distance))
			return address + distance;
	return highest;
}

static struct flow_span follow_around(const struct flow_rules *rules, uint64_t address)
{
	struct code_segment segment = { .address = address, .size = 1 };
	uint64_t block = address - address % BLOCK_SIZE, offset;

	if (binary_offset_of(rules->binary, address, &offset))
		binary_segment_at(rules->binary, offset, &segment);

	uint64_t lowest = MAX(segment.address, MAX(block, BLOCK_SIZE) - BLOCK_SIZE);
	uint64_t highest = address + MIN(segment.address + segment.size - address,
					 block + 2 * (uint64_t)BLOCK_SIZE - address);
	uint64_t start = start_of_gap(rules, address, MIN(lowest, address));
	uint64_t end = end_of_gap(rules, address, highest);

	return (struct flow_span){
		MAX(start, block), MIN(end, block + BLOCK_SIZE), start,
		follow((struct piece){ rules->binary, start, false, rules->ignores_symbols }, end)
	};
}

static void keep(struct flow_rules *rules, struct flow_span span, uint64_t address)
{
	if (rules->size > MAX_KEPT_SIZE)
		flow_rules_release(rules);

	size_t index = array_count_up_to(&rules->spans, start, address);
	struct flow_span *spans = (array_add(&rules->spans), rules->spans.items);

	memmove(spans + index + 1, spans + index, (rules->spans.count - index - 1) * sizeof(span));
	if (index)
		span.start = MAX(span.start, spans[index - 1].end);
	if (index + 1 < rules->spans.count)
		span.end = MIN(span.end, spans[index + 1].start);
	spans[index] = span;
	rules->size += span.rows.capacity * sizeof(*span.rows.items);
}

static bool holds(const struct flow_span *span, uint64_t address)
{
	return address >= span->start && address < span->end;
}

void flow_rules_find(struct flow_rules *rules, uint64_t address, struct rule *rule)
{
	size_t count = array_count_up_to(&rules->spans, start, address);
	const struct flow_span *known = count && holds(&rules->spans.items[count - 1], address)
						? &rules->spans.items[count - 1]
						: &rules->last_small;

	if (holds(known, address)) {
		rule_in(known, address, rule);
		return;
	}

	struct flow_span span = follow_around(rules, address);

	rule_in(&span, address, rule);
	if (span.end - span.origin >= CODE_PAGE_SIZE) {
		keep(rules, span, address);
	} else {
		array_free(&rules->last_small.rows);
		rules->last_small = span;
	}
}

void flow_rules_release(struct flow_rules *rules)
{
	array_for_each(span, &rules->spans)
		array_free(&span->rows);
	array_free(&rules->spans);
	array_free(&rules->last_small.rows);
	rules->last_small = (struct flow_span){};
	rules->size = 0;
}

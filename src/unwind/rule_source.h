/* The unwind rules of one file, found as they are asked for. Runs in the worker. */
#pragma once

#include "symbols/binary.h"
#include "unwind/rule.h"

struct rule_source;

/* `binary` must outlive it. */
struct rule_source *rule_source_new(struct binary *binary);
void rule_source_free(struct rule_source *source);

/* Offsets are in the file. */
void rule_source_find(struct rule_source *source, uint64_t offset, struct rule *rule);
void rule_source_fill_page(struct rule_source *source, uint64_t page_offset,
			   struct unwind_row rows[PAGE_ROWS]);

#include <sys/param.h>

#include "diagnosis/frame_names.h"
#include "diagnosis/rule.h"

#define MIN_PERCENT_OF_LIMIT 25
#define MIN_PERCENT_OF_READS 30

static bool is_reading(const struct facts *facts, const struct stack_count *stack)
{
	return in_kernel(&facts->trace->code, stack,
			 NAMES("filemap_fault", "filemap_get_pages", "filemap_update_page",
			       "page_cache_*sync_ra", "page_cache_ra_*", "read_pages"));
}

/* Reclaim on the CPU is not in the running time. */
static bool is_reading_itself(const struct facts *facts, const struct stack_count *stack)
{
	return is_reading(facts, stack) && !is_reclaiming(&facts->trace->code, stack);
}

static bool waits_for_pages(const struct facts *facts, const struct stack_count *stack)
{
	enum part part = wait_cause(&facts->trace->code, stack);

	return part == PART_DISK &&
	       (is_reading(facts, stack) ||
		in_kernel(&facts->trace->code, stack, NAMES("filemap_read", "*_read_iter")));
}

static uint64_t bytes_read(const struct block *block)
{
	uint64_t bytes = 0;

	table_for_each(struct block_summary, io, &block->summaries)
		bytes += io->op == BLOCK_READ ? io->bytes : 0;
	return bytes;
}

static bool find(const struct facts *facts, struct finding *finding)
{
	const struct limit *limit = limits_tightest(target_limits(facts->target), LIMIT_MEMORY);

	if (!limit ||
	    !reaches(limit->facts.reread_bytes, limit->facts.amount, MIN_PERCENT_OF_LIMIT) ||
	    !reaches(limit->facts.reread_bytes, bytes_read(&facts->target->block),
		     MIN_PERCENT_OF_READS))
		return false;
	finding->limit = limit;
	finding->total_ns = facts->threads.parts_ns[PART_MEMORY];
	finding->requests_ns = facts->requests.parts_ns[PART_MEMORY];
	finding_add_waits(facts, finding, waits_for_pages);
	finding_add_samples(facts, finding, is_reading_itself);
	finding->stack = finding->stack ?: facts->threads.waits[PART_MEMORY].stack;
	return delay_stands_out(facts, finding);
}

static void word(const struct wording *wording)
{
	say_spending(wording);
	say(wording, " reading files again that were dropped from the page cache because of ");
	say_memory_limit(wording);
	say(wording, ": %s were read again",
	    format_size(wording->finding->limit->facts.reread_bytes).text);
	say_site(wording, ", most in ", wording->finding->stack);
	say(wording, ".");
}

const struct rule page_cache_rule = {
	.name = "page_cache",
	.cause = CAUSE_MEMORY,
	.meaning =
		"The files that it uses do not fit its memory limit, so it reads them again and again.",
	.find = find,
	.word = word,
	.remedy = "raise the limit",
	.command = "block-latency",
	.refines = RULES(&memory_rule, &memory_high_rule, &disk_rule, &cpu_rule),
};

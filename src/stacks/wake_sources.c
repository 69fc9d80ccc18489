#include "stacks/wake_sources.h"

#include <fnmatch.h>

#include "bpf/sched_types.h"

/* The names are followed by an offset, and perhaps by a compiler's suffix before that. */
#define FUNCTIONS(names) "*(_)@(" names ")[+.]*"

static enum party_kind source_of_name(const char *name)
{
	static const char *const patterns[PARTY_KIND_COUNT] = {
		[PARTY_TIMER] = FUNCTIONS("hrtimer_wakeup|hrtimer_run_queues|hrtimer_interrupt|"
					  "call_timer_fn|process_timeout|run_timer_softirq"),
		[PARTY_DISK] = FUNCTIONS("bio_endio|blk_update_request|blk_mq_*|*end_bio|*end_io*|"
					 "*_end_writeback*|end_page_writeback|iomap_dio_*|jbd2_*|"
					 "xlog_*|wbt_*|loop_*|lo_complete_rq"),
		[PARTY_NETWORK] = FUNCTIONS("net_rx_action|net_tx_action|napi_*|netif_*|tcp_*|udp*|"
					    "sk_stream_write_space|sock_wfree"),
		[PARTY_INTERRUPT] = FUNCTIONS("?(asm_)common_interrupt|?(asm_|fred_)sysvec_*|"
					      "el[01]_interrupt|handle_softirqs|do_softirq"),
	};

	for (enum party_kind kind = 0; kind < PARTY_KIND_COUNT; kind++)
		if (patterns[kind] && fnmatch(patterns[kind], name, FNM_EXTMATCH) == 0)
			return kind;
	return PARTY_OWN;
}

static enum party_kind source_at(struct wake_sources *sources, uint64_t address)
{
	enum party_kind *known = table_find(&sources->by_address, &address, sizeof(address));

	if (known)
		return *known;
	known = table_add(&sources->by_address, &address, sizeof(address), sizeof(*known));
	sources->loader->live->symbol_address = address;
	if (program_run(sources->loader->bpf->progs.symbol_name_address, &(struct error){}) == 0)
		*known = source_of_name(sources->loader->live->symbol_text);
	return *known;
}

enum party_kind wake_source_of(struct wake_sources *sources, const struct stack_event *event)
{
	const __u64 *addresses = (const void *)(event + 1);
	enum wake_context context = event->wait.facts;

	if (context == WAKE_IN_CALL || context == WAKE_BY_OUTSIDER)
		return PARTY_OWN;
	/* The innermost decides: a timer of TCP's belongs to the network. */
	for (size_t i = 0; i < event->kernel_frames && addresses[i]; i++) {
		enum party_kind kind = source_at(sources, addresses[i] - 1);

		if (kind != PARTY_OWN)
			return kind;
	}
	return context == WAKE_IN_INTERRUPT	  ? PARTY_INTERRUPT
	       : context == WAKE_BY_KERNEL_THREAD ? PARTY_KERNEL_THREAD
						  : PARTY_OWN;
}

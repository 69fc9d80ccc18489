#include "diagnosis/rule.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"

#define MIN_PERCENT_OF_REQUESTS 15
/* A delay of threads stands out if it is this much of the interval, and of all work and waiting. */
#define MIN_PERCENT_OF_INTERVAL 5
#define MIN_PERCENT_OF_BUSY 10
/* Where requests are answered well enough, it takes more. */
#define MIN_PERCENT_BESIDE_REQUESTS 50

const struct rule *const rules[] = {
	&frozen_rule,
	&cpu_rule,
	&neighbour_rule,
	&quota_rule,
	&disk_rule,
	&lock_rule,
	&memory_rule,
	&slow_peer_rule,
	&nagle_rule,
	&retransmits_rule,
	&dns_rule,
	&connect_rule,
	&ports_rule,
	&listen_queue_rule,
	&network_rule,
	&stalled_rule,
	&unexplained_rule,
	&nothing_rule,
	NULL,
};

static bool has_share(const struct facts *facts, const struct finding *finding)
{
	return reaches(finding->requests_ns, facts->requests.total_ns, MIN_PERCENT_OF_REQUESTS);
}

bool delays_requests(const struct facts *facts, struct finding *finding)
{
	if (!facts->requests.are_slow || !has_share(facts, finding))
		return false;
	finding->rank = RANK_REQUESTS;
	return true;
}

bool delay_stands_out(const struct facts *facts, struct finding *finding)
{
	enum cause cause = finding->rule->cause;
	/* The freezer of cgroup v1 leaves a sleeping thread in its wait, which then grows. */
	bool is_wait = cause != CAUSE_NEIGHBOUR && cause != CAUSE_THROTTLED && cause != CAUSE_CPU;
	uint64_t excused_ns = is_wait ? facts->threads.frozen_ns * facts->target->runq.threads : 0;
	bool is_limit = cause == CAUSE_THROTTLED || cause == CAUSE_MEMORY;

	if (delays_requests(facts, finding))
		return true;
	/* Quick requests that are many enough to be always waiting are under pressure too. */
	if (has_share(facts, finding) &&
	    reaches(facts->requests.total_ns, facts->interval_ns, MIN_PERCENT_BESIDE_REQUESTS))
		finding->rank = RANK_REQUESTS;
	return finding->stuck_threads ||
	       (reaches(less(finding->total_ns, excused_ns), facts->interval_ns,
			facts->requests.count && !is_limit ? MIN_PERCENT_BESIDE_REQUESTS
							   : MIN_PERCENT_OF_INTERVAL) &&
		reaches(finding->total_ns, thread_time_busy_ns(&facts->threads),
			MIN_PERCENT_OF_BUSY));
}

bool part_stands_out(const struct facts *facts, struct finding *finding, enum part part)
{
	finding->total_ns = facts->threads.parts_ns[part];
	finding->requests_ns = facts->requests.parts_ns[part];
	finding->stack = facts->threads.waits[part].stack;
	finding->stuck_threads = facts->threads.waits[part].stuck_threads;
	return delay_stands_out(facts, finding);
}

bool say_share(const struct wording *wording)
{
	uint64_t total_ns = wording->facts->requests.total_ns;

	if (wording->finding->rank < RANK_REQUESTS || !wording->finding->requests_ns)
		return false;
	say(wording, "Requests spend %.0f%% of their time",
	    100.0 * MIN(wording->finding->requests_ns, total_ns) / MAX(total_ns, 1));
	return true;
}

void say_script_frame(const struct wording *wording, const char *before, const struct frame *frame)
{
	struct source_line source = frame_level(frame, 0);

	say(wording, "%s%s (%s", before, source.function, basename(source.path ?: ""));
	if (source.line)
		say(wording, ":%u", source.line);
	say(wording, ")");
}

void say_top_function(const struct wording *wording)
{
	const struct hot_spot *spot = &wording->facts->threads.hot_spot;

	if (!spot->frame)
		return;

	const struct code_source *file = code_file_of(&wording->facts->trace->code, spot->frame);
	struct short_text share =
		format_percent(spot->samples, wording->facts->target->profile.samples);
	const struct frame *script = stack_script_frame(&wording->facts->trace->code, spot->stack);

	if (script == spot->frame) {
		say_script_frame(wording, " Its top function is ", script);
		say(wording, ", with %s of its CPU time.", share.text);
		return;
	}
	if (spot->function)
		say(wording, " Its top function is %s (%s%s).", spot->function, share.text,
		    spot->frame->kind == FRAME_KERNEL ? ", in the kernel" : "");
	else if (file && spot->frame->kind == FRAME_USER)
		say(wording,
		    " Its top function is not known: %s of its CPU time is in functions of %s that have no symbols.",
		    share.text, basename(file->path));
	else
		say(wording,
		    " Its top function is not known: %s of its CPU time is in code that has no name.",
		    share.text);
	if (script) {
		say_script_frame(wording, " That is reached most from ", script);
		say(wording, ".");
	}
}

void say_whose_limit(const struct wording *wording, const char *what)
{
	const struct limit *limit = wording->finding->limit;

	if (limit->facts.is_own)
		say(wording, "its own %s limit", what);
	else
		say(wording, "the %s limit of %s, a cgroup above it", what, limit->cgroup);
}

void say_stuck(const struct wording *wording, const char *comment)
{
	uint64_t threads = wording->finding->stuck_threads;

	if (threads)
		say(wording, " %s thread%s stuck there the whole time%s.",
		    format_count(threads).text, threads == 1 ? " was" : "s were", comment);
}

void say_open_requests(const struct wording *wording)
{
	const struct request_time *requests = &wording->facts->requests;

	if (wording->finding->rank == RANK_REQUESTS && !requests->parked &&
	    requests->oldest_ns >= MIN(NS_PER_SECOND, wording->facts->interval_ns / 2))
		say(wording, " %s request%s open, the oldest for %s%s.",
		    format_count(requests->open).text, requests->open == 1 ? " is" : "s are",
		    duration(wording, requests->oldest_ns),
		    requests->busiest->id.protocol == PROTOCOL_UNIX &&
				    requests->oldest_ns >= wording->facts->trace->to_ns
			    ? " or more"
			    : "");
}

void say_endpoint(const struct wording *wording)
{
	cleanup_free char *title = endpoint_title(wording->finding->endpoint);

	fputs(title, wording->file);
}

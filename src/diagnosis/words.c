/* The phrases that rules share. */
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "diagnosis/rule.h"
#include "diagnosis/wait_site.h"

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

void say_spending(const struct wording *wording)
{
	if (!say_share(wording))
		say(wording, "Its threads spend %s", duration(wording, wording->finding->total_ns));
}

bool say_site(const struct wording *wording, const char *before, const struct stack_count *stack)
{
	const struct code *code = &wording->facts->trace->code;
	const struct frame *script = stack ? stack_script_frame(code, stack) : NULL;
	const char *name = stack ? wait_site_name(code, stack) : NULL;

	if (script)
		say_script_frame(wording, before, script);
	else if (name)
		say(wording, "%s%s", before, name);
	return script || name;
}

void say_memory_limit(const struct wording *wording)
{
	const struct limit_record *limit = &wording->finding->limit->facts;

	say_whose_limit(wording, limit->is_high ? "memory.high" : "memory");
	say(wording, " (%g MiB)", limit->amount / 1048576.0);
}

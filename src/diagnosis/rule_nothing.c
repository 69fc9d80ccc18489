#include "diagnosis/rule.h"

static bool find(const struct facts *facts, struct finding *finding)
{
	(void)facts;
	(void)finding;
	return true;
}

static void word(const struct wording *wording)
{
	const struct request_time *requests = &wording->facts->requests;

	if (table_count(&wording->facts->trace->lost))
		say(wording, "Nothing stands out in what was counted, but events were lost.");
	else if (requests->parked)
		say(wording,
		    "No fault was seen, but %s request%s had no answer for up to %s. That is usual for long polls and idle HTTP/2 connections; otherwise, %s.",
		    format_count(requests->parked).text, requests->parked == 1 ? " has" : "s have",
		    duration(wording, requests->oldest_ns),
		    requests->parked == 1 ? "it hangs" : "they hang");
	else if (requests->is_lower_bound)
		say(wording,
		    "No fault was seen, but its connections are multiplexed, pipelined or streamed, so requests may take longer than is shown.");
	else if (wording->facts->threads.news_ns)
		say(wording,
		    "No fault was seen, but it spent %s reading from peers that owe it no answer. That is usual for a subscriber; otherwise, an answer has broken off.",
		    duration(wording, wording->facts->threads.news_ns));
	else
		say(wording, "Nothing stands out.");
}

const struct rule nothing_rule = {
	.name = "nothing",
	.cause = CAUSE_IDLE,
	.meaning = "No other rule applies.",
	.find = find,
	.word = word,
	.command = "syscall-latency",
};

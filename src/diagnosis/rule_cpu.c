#include "diagnosis/rule.h"

/* Using the CPU is no fault. By the threads' time, it stands out only where it is most of that. */
#define MIN_PERCENT_OF_INTERVAL 50
#define MIN_PERCENT_OF_BUSY 60
#define UNREAD_PERCENT 20

/* Waiting behind its own threads is more of its own demand for the CPU. */
static bool find(const struct facts *facts, struct finding *finding)
{
	const struct thread_time *threads = &facts->threads;
	const uint64_t *requests_ns = facts->requests.parts_ns;

	finding->total_ns = threads->parts_ns[PART_RUNNING] + threads->behind_own_ns;
	finding->requests_ns = requests_ns[PART_RUNNING] + scaled(requests_ns[PART_RUNQUEUE],
								  threads->behind_own_ns,
								  threads->parts_ns[PART_RUNQUEUE]);
	finding->stack = threads->hot_spot.stack;
	return delays_requests(facts, finding) ||
	       (reaches(threads->parts_ns[PART_RUNNING], facts->interval_ns,
			MIN_PERCENT_OF_INTERVAL) &&
		reaches(finding->total_ns, thread_time_busy_ns(threads), MIN_PERCENT_OF_BUSY) &&
		delay_stands_out(facts, finding));
}

static void word(const struct wording *wording)
{
	const struct facts *facts = wording->facts;
	const struct thread_time *threads = &facts->threads;
	bool is_of_requests = say_share(wording);

	say(wording, "%s: it kept %.1f CPU busy",
	    is_of_requests ? " on its own code" : "Bound by its own work",
	    (double)threads->parts_ns[PART_RUNNING] / facts->interval_ns);
	if (threads->behind_own_ns * 10 > wording->finding->total_ns)
		say(wording, ", and its threads waited %s behind each other",
		    duration(wording, threads->behind_own_ns));
	say(wording, ".");
	if (is_of_requests &&
	    reaches(facts->requests.unread_ns, facts->requests.total_ns, UNREAD_PERCENT))
		say(wording,
		    " While that ran, what had arrived lay unread for %s, as behind a blocked event loop.",
		    duration(wording, facts->requests.unread_ns));
	say_top_function(wording);
}

const struct rule cpu_rule = {
	.name = "cpu_bound",
	.cause = CAUSE_CPU,
	.meaning = "Its own code runs for long, or keeps a CPU busy.",
	.find = find,
	.word = word,
	.command = "profile",
};

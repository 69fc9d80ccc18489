#include "view/findings.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "view/labels.h"
#include "view/text.h"

const char *const part_names[PART_COUNT] = {
	[PART_RUNNING] = "running", [PART_RUNQUEUE] = "runqueue", [PART_THROTTLED] = "throttled",
	[PART_DISK] = "disk",	    [PART_LOCK] = "lock",	  [PART_NETWORK] = "network",
	[PART_MEMORY] = "memory",   [PART_IDLE] = "idle",
};

const char *const cause_names[CAUSE_COUNT] = {
	[CAUSE_CPU] = "cpu",	   [CAUSE_NEIGHBOUR] = "neighbour", [CAUSE_THROTTLED] = "throttled",
	[CAUSE_DISK] = "disk",	   [CAUSE_LOCK] = "lock",	    [CAUSE_NETWORK] = "network",
	[CAUSE_MEMORY] = "memory", [CAUSE_FROZEN] = "frozen",	    [CAUSE_IDLE] = "idle",
};

struct wording {
	FILE *file;
	const struct trace *trace;
	const struct diagnosis *diagnosis;
	const struct finding *finding;
	bool unicode;
};

#define duration(wording, time_ns) format_duration(time_ns, (wording)->unicode).text

static void say_top_function(const struct wording *wording)
{
	const struct hot_spot *spot = &wording->diagnosis->hot_spot;

	if (!spot->frame)
		return;

	const struct code_source *file = code_file_of(&wording->trace->code, spot->frame);
	struct short_text share =
		format_percent(spot->samples, wording->diagnosis->target->profile.samples);

	if (spot->function)
		fprintf(wording->file, " Its top function is %s%s (%s).", spot->function,
			label_suffix(spot->frame->kind), share.text);
	else if (file && spot->frame->kind == FRAME_USER)
		fprintf(wording->file,
			" Its top function is not known: %s of its CPU time is in functions of %s that have no symbols.",
			share.text, basename(file->path));
	else
		fprintf(wording->file,
			" Its top function is not known: %s of its CPU time is in code that has no name.",
			share.text);
}

static void say_whose_limit(const struct wording *wording, const char *what)
{
	const struct limit *limit = wording->finding->limit;

	if (limit->facts.is_own)
		fprintf(wording->file, "its own %s limit", what);
	else
		fprintf(wording->file, "the %s limit of %s, a cgroup above it", what,
			limit->cgroup);
}

static void say_cpu(const struct wording *wording)
{
	const struct diagnosis *diagnosis = wording->diagnosis;

	fprintf(wording->file, "Bound by its own work: it kept %.1f CPU busy",
		(double)diagnosis->time_ns[PART_RUNNING] /
			(wording->trace->to_ns - wording->trace->from_ns));
	if (diagnosis->behind_own_ns * 10 > wording->finding->total_ns)
		fprintf(wording->file, ", and its threads waited %s behind each other",
			duration(wording, diagnosis->behind_own_ns));
	fputc('.', wording->file);
	say_top_function(wording);
}

static void say_neighbour(const struct wording *wording)
{
	const struct delayer *neighbour = &wording->finding->neighbour;
	uint64_t waited_ns = MAX(wording->diagnosis->time_ns[PART_RUNQUEUE], neighbour->total_ns);

	fprintf(wording->file, "Waited %s for a CPU, %s of that behind %s",
		duration(wording, waited_ns), format_percent(neighbour->total_ns, waited_ns).text,
		neighbour->kind == DELAYER_HOST	     ? "the host's processes"
		: neighbour->kind == DELAYER_UNKNOWN ? "cgroups that have gone"
						     : neighbour->name);
	if (*neighbour->detail)
		fprintf(wording->file, " (%s%s)",
			neighbour->kind == DELAYER_HOST ? "most in cgroup " : "",
			neighbour->detail);
	fputc('.', wording->file);
}

static void say_throttled(const struct wording *wording)
{
	const struct limit *limit = wording->finding->limit;

	fprintf(wording->file, "Held back for %s by ",
		duration(wording, wording->finding->total_ns));
	if (limit) {
		say_whose_limit(wording, "CPU");
		fprintf(wording->file, " (%g CPU), in %s of %s periods.", limit->facts.amount / 1e6,
			format_count(limit->facts.hits).text,
			format_count(limit->facts.periods).text);
	} else {
		fputs("a CPU limit whose cgroup cannot be read from here.", wording->file);
	}
	say_top_function(wording);
}

static void say_disk(const struct wording *wording)
{
	const struct block_summary *device = wording->finding->device;

	fprintf(wording->file, "Waited %s for the disk.",
		duration(wording, wording->finding->total_ns));
	if (device)
		fprintf(wording->file,
			" %s took %s at the median and %s at worst for its %s %s request%s.",
			device->device,
			duration(wording, histogram_percentile(&device->latency, 50)),
			duration(wording, device->latency.max_ns),
			format_count(device->latency.count).text, block_op_names[device->op],
			plural(device->latency.count));
	if (wording->diagnosis->target->block.throttled)
		fputs(" An I/O limit held requests back before they reached the device.",
		      wording->file);
}

static void say_lock(const struct wording *wording)
{
	fprintf(wording->file, "Waited %s for locks.",
		duration(wording, wording->finding->total_ns));
}

static void say_network(const struct wording *wording)
{
	fprintf(wording->file,
		"Waited %s for the other end of a connection or pipe, to answer or to read.",
		duration(wording, wording->finding->total_ns));
}

static void say_memory(const struct wording *wording)
{
	const struct limit *limit = wording->finding->limit;

	fprintf(wording->file, "Lost %s to freeing memory and reading pages in.",
		duration(wording, wording->finding->total_ns));
	if (!limit)
		return;
	fprintf(wording->file, " It reached ");
	say_whose_limit(wording, "memory");
	fprintf(wording->file, " (%g MiB) %s time%s.", limit->facts.amount / 1048576.0,
		format_count(limit->facts.hits).text, plural(limit->facts.hits));
}

static void say_frozen(const struct wording *wording)
{
	const struct diagnosis *diagnosis = wording->diagnosis;
	bool is_frozen_now = diagnosis->target->state == TARGET_FROZEN;

	if (diagnosis->frozen_ns)
		fprintf(wording->file,
			"It was frozen for %s of %s%s: something paused it, or the cgroup above it.",
			duration(wording, diagnosis->frozen_ns),
			duration(wording, wording->trace->to_ns - wording->trace->from_ns),
			is_frozen_now ? ", and still is" : "");
	else
		fprintf(wording->file, "Threads in it were %s, for %s in all.",
			!diagnosis->stopped_threads_ns	? "frozen, in a cgroup that was paused"
			: !diagnosis->frozen_threads_ns ? "stopped by a signal such as SIGSTOP"
							: "frozen, or stopped by a signal",
			duration(wording, wording->finding->total_ns));
}

static void say_idle(const struct wording *wording)
{
	if (table_count(&wording->trace->lost))
		fputs("Nothing stands out in what was counted, but events were lost.",
		      wording->file);
	else
		fputs("Nothing stands out.", wording->file);
}

char *finding_summary(const struct trace *trace, const struct diagnosis *diagnosis,
		      const struct finding *finding, bool unicode)
{
	static void (*const say[CAUSE_COUNT])(const struct wording *) = {
		[CAUSE_CPU] = say_cpu,
		[CAUSE_NEIGHBOUR] = say_neighbour,
		[CAUSE_THROTTLED] = say_throttled,
		[CAUSE_DISK] = say_disk,
		[CAUSE_LOCK] = say_lock,
		[CAUSE_NETWORK] = say_network,
		[CAUSE_MEMORY] = say_memory,
		[CAUSE_FROZEN] = say_frozen,
		[CAUSE_IDLE] = say_idle,
	};
	char *text;
	size_t size;
	struct wording wording = { must(open_memstream(&text, &size)), trace, diagnosis, finding,
				   unicode };

	say[finding->cause](&wording);
	if (finding->stuck_threads)
		fprintf(wording.file, " %s thread%s stuck there the whole time%s.",
			format_count(finding->stuck_threads).text,
			finding->stuck_threads == 1 ? " was" : "s were",
			finding->cause == CAUSE_LOCK
				? ": a deadlock, or a holder that does not let go"
			: finding->cause == CAUSE_NETWORK
				? ", which looks the same as waiting to be sent work"
				: "");
	fclose(wording.file);
	return text;
}

/* A container chooses its name, and this may be pasted into a shell. */
static void put_word(FILE *file, const char *option, const char *word)
{
	fprintf(file, " %s ", option);
	if (*word && text_is_plain_word(word)) {
		fputs(word, file);
		return;
	}
	fputc('\'', file);
	for (; *word; word++)
		fputs(*word == '\'' ? "'\\''" : (char[]){ *word, '\0' }, file);
	fputc('\'', file);
}

static void put_scope(FILE *file, const struct traced_target *target)
{
	char *const *strings = target->strings;
	cleanup_free char *pid = must_format("%u", target->facts.pid);

	if (target->container || strcmp(strings[TARGET_ID], pid) == 0) {
		put_word(file, "--pid", pid);
	} else if (*strings[TARGET_RUNTIME]) {
		if (*strings[TARGET_POD])
			put_word(file, "--pod", strings[TARGET_POD]);
		if (strcmp(strings[TARGET_POD], strings[TARGET_NAME]) != 0)
			put_word(file, "-c", strings[TARGET_NAME]);
	} else if (*strings[TARGET_NAME] == '/') {
		put_word(file, "--cgroup",
			 strncmp(strings[TARGET_ID], "0::", 3) == 0 ? strings[TARGET_NAME]
								    : strings[TARGET_ID]);
	} else if (strstr(strings[TARGET_NAME], ":[")) {
		put_word(file, "--ns", strings[TARGET_NAME]);
	} else if (!target->facts.cgroup_id && strcmp(strings[TARGET_ID], "host") == 0) {
		fputs(" --host", file);
	} else if (strcmp(basename(strings[TARGET_ID]), strings[TARGET_NAME]) == 0) {
		put_word(file, "--", strings[TARGET_ID]);
	}
}

char *finding_next(const struct diagnosis *diagnosis, const struct finding *finding)
{
	static const char *const commands[CAUSE_COUNT] = {
		[CAUSE_CPU] = "profile",
		[CAUSE_NEIGHBOUR] = "runq-latency",
		[CAUSE_THROTTLED] = "profile",
		[CAUSE_DISK] = "block-latency",
		[CAUSE_LOCK] = "offcpu",
		[CAUSE_NETWORK] = "syscall-latency --slower-than 10ms",
		[CAUSE_MEMORY] = "offcpu --state disk",
		[CAUSE_FROZEN] = "offcpu --by process",
		[CAUSE_IDLE] = "syscall-latency",
	};
	char *text;
	size_t size;
	FILE *file = must(open_memstream(&text, &size));

	fprintf(file, "ctbpf %s",
		finding->cause == CAUSE_DISK && !finding->device ? "offcpu --state disk"
								 : commands[finding->cause]);
	put_scope(file, diagnosis->target);
	fclose(file);
	return text;
}

char *diagnosis_caveat(const struct diagnosis *diagnosis, bool unicode)
{
	cleanup_free char *unclear =
		must_format("%s in waits where work and a lock look the same",
			    format_duration(diagnosis->unclear_ns, unicode).text);
	cleanup_free char *loops =
		must_format("%s in event loops, where a request and a slow reply look the same",
			    format_duration(diagnosis->event_loop_ns, unicode).text);

	if (!diagnosis->unclear_ns && !diagnosis->event_loop_ns)
		return NULL;
	return must_format("Idle time includes %s%s%s.", diagnosis->unclear_ns ? unclear : "",
			   diagnosis->unclear_ns && diagnosis->event_loop_ns ? ", and " : "",
			   diagnosis->event_loop_ns ? loops : "");
}

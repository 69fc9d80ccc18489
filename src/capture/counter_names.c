#include "capture/counter_names.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <strings.h>

#include "base/cleanup.h"
#include "base/text.h"

#define MAX_SUGGESTED_DISTANCE 3
#define MAX_RAW_DIGITS 16

#define HARDWARE(event) SOURCE_PERF_EVENT, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event
#define SOFTWARE(event) SOURCE_PERF_EVENT, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##event

static const struct plain_event {
	const char *name, *alias;
	enum counter_source source;
	uint32_t type;
	uint64_t config;
} plain_events[] = {
	{ "task-clock", "", SOURCE_CLOCK, 0, 0 },
	{ "cpu-clock", "", SOURCE_CLOCK, 0, 0 },
	{ "context-switches", "cs", SOURCE_SWITCHES, 0, 0 },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS) },
	{ "minor-faults", "", SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", "", SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "alignment-faults", "", SOFTWARE(ALIGNMENT_FAULTS) },
	{ "emulation-faults", "", SOFTWARE(EMULATION_FAULTS) },
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES) },
	{ "instructions", "", HARDWARE(INSTRUCTIONS) },
	{ "cache-references", "", HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", "", HARDWARE(CACHE_MISSES) },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-misses", "", HARDWARE(BRANCH_MISSES) },
	{ "bus-cycles", "", HARDWARE(BUS_CYCLES) },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "ref-cycles", "", HARDWARE(REF_CPU_CYCLES) },
};

static const char *const caches[] = {
	[PERF_COUNT_HW_CACHE_L1D] = "L1-dcache", [PERF_COUNT_HW_CACHE_L1I] = "L1-icache",
	[PERF_COUNT_HW_CACHE_LL] = "LLC",	 [PERF_COUNT_HW_CACHE_DTLB] = "dTLB",
	[PERF_COUNT_HW_CACHE_ITLB] = "iTLB",	 [PERF_COUNT_HW_CACHE_BPU] = "branch",
	[PERF_COUNT_HW_CACHE_NODE] = "node",
};

/* For each operation: its accesses, then its misses. */
static const char *const cache_results[][2] = {
	[PERF_COUNT_HW_CACHE_OP_READ] = { "loads", "load-misses" },
	[PERF_COUNT_HW_CACHE_OP_WRITE] = { "stores", "store-misses" },
	[PERF_COUNT_HW_CACHE_OP_PREFETCH] = { "prefetches", "prefetch-misses" },
};

struct search {
	const char *typed;
	struct counter_choice nearest;
	size_t distance;
};

static void consider(struct search *search, const char *spelling,
		     const struct counter_choice *choice)
{
	size_t distance = text_edit_distance(search->typed, spelling);

	if (*spelling && distance < search->distance) {
		search->distance = distance;
		search->nearest = *choice;
	}
}

static void search_plain_events(struct search *search)
{
	for (size_t i = 0; i < COUNT_OF(plain_events); i++) {
		const struct plain_event *event = &plain_events[i];
		struct counter_choice choice = { .source = event->source,
						 .type = event->type,
						 .config = event->config };

		snprintf(choice.name, sizeof(choice.name), "%s", event->name);
		consider(search, event->name, &choice);
		consider(search, event->alias, &choice);
	}
}

static void search_cache(struct search *search, uint64_t cache)
{
	for (uint64_t operation = 0; operation < COUNT_OF(cache_results); operation++) {
		for (uint64_t result = 0; result < COUNT_OF(*cache_results); result++) {
			struct counter_choice choice = { .source = SOURCE_PERF_EVENT,
							 .type = PERF_TYPE_HW_CACHE,
							 .config = cache | operation << 8 |
								   result << 16 };

			snprintf(choice.name, sizeof(choice.name), "%s-%s", caches[cache],
				 cache_results[operation][result]);
			consider(search, choice.name, &choice);
		}
	}
}

static bool is_raw(const char *name)
{
	size_t digits = *name == 'r' ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;

	return digits && digits <= MAX_RAW_DIGITS && !name[1 + digits];
}

static int find_event(const char *name, struct counter_choice *choice, struct error *err)
{
	struct search search = { .typed = name, .distance = MAX_SUGGESTED_DISTANCE + 1 };

	if (is_raw(name)) {
		*choice = (struct counter_choice){ .source = SOURCE_PERF_EVENT,
						   .type = PERF_TYPE_RAW,
						   .config = strtoull(name + 1, NULL, 16) };
		snprintf(choice->name, sizeof(choice->name), "%s", name);
		return 0;
	}
	search_plain_events(&search);
	for (size_t cache = 0; cache < COUNT_OF(caches); cache++)
		search_cache(&search, cache);
	*choice = search.nearest;
	if (!search.distance)
		return 0;
	if (search.distance <= MAX_SUGGESTED_DISTANCE && search.distance < strlen(name))
		return error_set(err, -EINVAL, "unknown event '%s'; did you mean %s?", name,
				 choice->name);
	error_format(err, "unknown event '%s'; the events are:", name);
	for (size_t i = 0; i < COUNT_OF(plain_events); i++)
		error_append(err, " %s,", plain_events[i].name);
	error_append(err, " cache events such as LLC-load-misses, and raw ones such as r01c2");
	return -EINVAL;
}

static int apply_modifier(struct counter_choice *choice, const char *modifier, struct error *err)
{
	size_t length = strlen(choice->name);

	choice->user_only = strcasecmp(modifier, "u") == 0;
	choice->kernel_only = strcasecmp(modifier, "k") == 0;
	if (!choice->user_only && !choice->kernel_only)
		return error_set(err, -EINVAL, "expected :u or :k after %s", choice->name);
	if (choice->source != SOURCE_PERF_EVENT)
		return error_set(err, -EINVAL,
				 "%s cannot be split into user and kernel; leave out :%s",
				 choice->name, modifier);
	snprintf(choice->name + length, sizeof(choice->name) - length, ":%c",
		 choice->user_only ? 'u' : 'k');
	return 0;
}

int counters_choose(struct counter_choices *choices, const char *typed, struct error *err)
{
	cleanup_free char *name = must_copy_string(typed);
	char *modifier = name;
	struct counter_choice choice;

	strsep(&modifier, ":");
	if (find_event(name, &choice, err) < 0 ||
	    (modifier && apply_modifier(&choice, modifier, err) < 0))
		return -EINVAL;
	for (size_t i = 0; i < choices->count; i++)
		if (strcmp(choices->items[i].name, choice.name) == 0)
			return 0;
	if (choices->count == MAX_COUNTERS)
		return error_set(err, -E2BIG, "at most %d events can be counted at once",
				 MAX_COUNTERS);
	choices->items[choices->count++] = choice;
	return 0;
}

struct counter_choices counters_by_default(void)
{
	static const char *const names[] = { "task-clock",  "context-switches", "cpu-migrations",
					     "page-faults", "cycles",		"instructions" };
	struct counter_choices choices = {};
	struct error unused;

	for (size_t i = 0; i < COUNT_OF(names); i++)
		counters_choose(&choices, names[i], &unused);
	return choices;
}

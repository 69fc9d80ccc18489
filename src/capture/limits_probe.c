/* Reads the CPU and memory limits over each target from its cgroups' files. It needs no BPF. */
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/parse.h"
#include "capture/target_table.h"

/* v1 spells "no limit" as a number near 2^63. */
#define NO_MEMORY_LIMIT (UINT64_C(1) << 62)

/* Among many targets, one that has no limit of a kind is looked at only in each such round. */
#define MANY_TARGETS 16
#define ROUNDS_WITHOUT_LIMIT 5

struct counts {
	uint64_t periods, hits, reread_bytes;
	uint64_t read_in_round;
};

struct limits_state {
	struct tracer *tracer;
	struct table last; /* by tag, kind and cgroup */
	uint64_t round;
	/* From a directory to its limit, in this round: many targets have the same cgroups above
	 * them. */
	struct table read[LIMIT_KIND_COUNT];
	struct table unlimited; /* a set of tags and kinds */
};

static int configure(void *context, struct tracer *tracer, struct error *err)
{
	(void)err;
	((struct limits_state *)context)->tracer = tracer;
	return 0;
}

/* The number after `key` at the start of a line; with no key, the first. 0 for "max" and -1. */
static uint64_t read_number(const char *directory, const char *name, const char *key)
{
	cleanup_free char *text = file_read("%s/%s", directory, name);

	for (char *rest = text, *line; (line = next_line(&rest));) {
		const char *value = after_prefix(line, key);

		if (value)
			return *value == '-' ? 0 : strtoull(value, NULL, 10);
	}
	return 0;
}

static struct limit_record read_cpu(const char *directory, bool is_v2)
{
	uint64_t quota_us = read_number(directory, is_v2 ? "cpu.max" : "cpu.cfs_quota_us", "");

	if (!quota_us)
		return (struct limit_record){};

	cleanup_free char *quota = must_format("%llu ", (unsigned long long)quota_us);
	uint64_t period_us = is_v2 ? read_number(directory, "cpu.max", quota)
				   : read_number(directory, "cpu.cfs_period_us", "");

	return (struct limit_record){ .amount = period_us ? quota_us * 1000000 / period_us : 0,
				      .periods = read_number(directory, "cpu.stat", "nr_periods "),
				      .hits = read_number(directory, "cpu.stat", "nr_throttled "),
				      .period_ns = period_us * NS_PER_US };
}

static struct limit_record read_memory(const char *directory, bool is_v2)
{
	uint64_t max = read_number(directory, is_v2 ? "memory.max" : "memory.limit_in_bytes", "");
	uint64_t high = is_v2 ? read_number(directory, "memory.high", "") : 0;
	bool is_high = high && (!max || high < max);

	if (!is_high && (!max || max >= NO_MEMORY_LIMIT))
		return (struct limit_record){};
	return (struct limit_record){
		.amount = is_high ? high : max,
		.hits = is_v2 ? read_number(directory, "memory.events.local",
					    is_high ? "high " : "max ")
			      : read_number(directory, "memory.failcnt", "") +
					read_number(directory, "memory.memsw.failcnt", ""),
		.reread_bytes =
			getpagesize() * read_number(directory, "memory.stat",
						    is_v2 ? "workingset_refault_file "
							  : "total_workingset_refault_file "),
		.is_high = is_high
	};
}

static void put_change(struct limits_state *state, struct limit_record now, const char *path)
{
	cleanup_free char *key = must_format("%u %u %s", now.target, now.kind, path);
	struct counts *last = table_find_or_add(&state->last, key, strlen(key), sizeof(*last));
	struct limit_record change = now;

	change.periods -= last->periods;
	change.hits -= last->hits;
	change.reread_bytes -= MIN(last->reread_bytes, now.reread_bytes);
	/* Its size is given even so: a container that is killed for memory may leave no count. */
	if (!last->read_in_round || now.hits < last->hits || now.periods < last->periods)
		change.periods = change.hits = change.reread_bytes = 0;
	if (change.periods || change.hits || now.kind == LIMIT_MEMORY)
		stream_put(state->tracer->stream, RECORD_LIMIT, trace_now(state->tracer), &change,
			   path);
	*last = (struct counts){ now.periods, now.hits, now.reread_bytes, state->round + 1 };
}

static void read_kind(struct limits_state *state, const struct target_entry *entry,
		      enum limit_kind kind)
{
	const struct cgroup_mount *mount = cgroup_layout_with(&state->tracer->scope->layout,
							      kind == LIMIT_CPU ? "cpu" : "memory");
	const uint32_t key[] = { entry->tag, kind };

	if (table_find(&state->unlimited, key, sizeof(key)))
		return;

	cleanup_free char *path = target_path_in(&entry->target, mount);
	bool has_limit = false;

	for (bool is_own = true; path && *path; is_own = false) {
		cleanup_free char *directory = cgroup_mount_directory(mount, path);

		if (!directory)
			break;

		struct limit_record *known =
			table_find(&state->read[kind], directory, strlen(directory));
		struct limit_record limit =
			known ? *known
			      : (kind == LIMIT_CPU ? read_cpu : read_memory)(
					directory, mount->hierarchy == HIERARCHY_V2);

		if (!known)
			*(struct limit_record *)table_add(&state->read[kind], directory,
							  strlen(directory), sizeof(limit)) = limit;
		has_limit |= limit.amount != 0;
		limit.target = entry->tag;
		limit.kind = kind;
		limit.is_own = is_own;
		if (limit.amount)
			put_change(state, limit, path);
		*(strrchr(path, '/') ?: path) = '\0';
	}
	if (!has_limit && state->tracer->targets->selected_count > MANY_TARGETS)
		table_add(&state->unlimited, key, sizeof(key), 0);
}

static void read_target(struct limits_state *state, const struct target_entry *entry)
{
	for (enum limit_kind kind = 0; kind < LIMIT_KIND_COUNT; kind++)
		read_kind(state, entry, kind);
}

static void end_reading(struct limits_state *state)
{
	for (enum limit_kind kind = 0; kind < LIMIT_KIND_COUNT; kind++)
		table_clear(&state->read[kind]);
}

static void meet(void *context, const struct target_entry *entry)
{
	read_target(context, entry);
	end_reading(context);
}

/* Each second, since a container takes its files with it when it ends. */
static int flush(void *context, struct error *err)
{
	struct limits_state *state = context;

	(void)err;
	if (++state->round % ROUNDS_WITHOUT_LIMIT == 0)
		table_clear(&state->unlimited);
	table_for_each(struct target_entry, entry, &state->tracer->targets->entries)
		if (entry->number != ROUTE_NOWHERE)
			read_target(state, entry);
	end_reading(state);
	table_for_each(struct counts, last, &state->last)
		if (last->read_in_round <= state->round)
			table_remove(&state->last, last);
	return 0;
}

static void release(void *context)
{
	struct limits_state *state = context;

	table_clear(&state->last);
	table_clear(&state->unlimited);
}

const struct probe limits_probe = {
	.state_size = sizeof(struct limits_state),
	.configure = configure,
	.meet = meet,
	.flush = flush,
	.release = release,
};

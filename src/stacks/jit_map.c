#include "stacks/jit_map.h"

#include <sys/param.h>

#include "base/proc.h"
#include "stacks/jit_runtimes.h"
#include "symbols/stamp.h"

/* Samples of different CPUs arrive a little out of order. */
#define REORDER_SLACK_NS (100 * NS_PER_MS)
/* A writer that pauses for this long has finished its line. */
#define REST_NS (200 * NS_PER_MS)

static int64_t started_ns(const struct process *process, const struct proc_stat *stat)
{
	int64_t exec_ns = INT64_MAX;

	array_for_each(mapping, &process->space.mappings)
		exec_ns = MIN(exec_ns, mapping->range.not_before_ns);
	/* A forked child has mappings that are older than itself. */
	return MAX(exec_ns, MIN(proc_started_ns(stat), proc_first_seen_ns(process->pid)));
}

void jit_map_init(struct jit_map *map, struct code_files *files, const struct process *process,
		  bool is_dump, uint64_t time_ns)
{
	struct proc_stat stat;

	*map = (struct jit_map){ files, process, .number = ++files->last_number,
				 .is_dump = is_dump };
	/* Now, since the map may appear only when the process is gone. */
	if (credentials_read(process->pid, &map->credentials) &&
	    proc_read_stat(process->pid, &stat) &&
	    proc_started_ns(&stat) <= loader_wall_time_ns(files->loader, time_ns + STAMP_LAG_NS)) {
		map->started_ns = started_ns(process, &stat);
		map->first_seen_ns = proc_first_seen_ns(process->pid);
	} else {
		map->failure = -ESRCH;
		map->has_given_up = true;
	}
}

void jit_map_release(struct jit_map *map)
{
	if (map->stamp.ino)
		symbolizer_ask(map->files->symbolizer, WORK_DROP, map->number, 0, NULL);
	array_free(&map->doubts);
}

static bool is_from_before_start(const struct jit_map *map)
{
	int64_t future_ns = (int64_t)clock_read_ns(CLOCK_REALTIME) + CLOCK_SKEW_NS;

	/* Whatever the wall clock does from then on. */
	if (map->own_ino && map->own_ino == map->stamp.ino)
		return false;
	/* It was written before the clock was set back, and the process is not known to be as old.
	 */
	if (map->stamp.modified_ns > future_ns && map->first_seen_ns <= future_ns)
		return true;
	return map->stamp.modified_ns < map->started_ns - (int64_t)STAMP_LAG_NS;
}

/* The pid may have had another process before this one, and may have another by now. */
static bool is_stale(const struct jit_map *map)
{
	uint64_t exited_ns = map->process->exited_ns;

	return is_from_before_start(map) ||
	       (exited_ns &&
		map->stamp.modified_ns >
			loader_wall_time_ns(map->files->loader, exited_ns + STAMP_LAG_NS));
}

static enum perf_map_state state_of(const struct jit_map *map)
{
	const struct loader *loader = map->files->loader;

	if (is_stale(map))
		return PERF_MAP_STALE;
	return map->process->exited_ns ||
			       map->stamp.changed_ns <
				       loader_wall_time_ns(loader, loader_now_ns(loader) - REST_NS)
		       ? PERF_MAP_AT_REST
		       : PERF_MAP_GROWING;
}

static int read_if_changed(struct jit_map *map, struct perf_map_changes *changes)
{
	struct open_request request = { .kind = OPEN_AS_USER,
					.file = map->number,
					.credentials = map->credentials,
					.known = map->stamp };
	const char *dump = map->is_dump ? jit_dump_of_process(map->process) : NULL;
	const void *answer;

	if (map->awaits_rest && state_of(map) == PERF_MAP_AT_REST)
		request.known = (struct file_stamp){};
	if (map->is_dump && !dump)
		return -ENOENT;
	if (dump)
		snprintf(request.path, sizeof(request.path), "%s", dump);
	else
		snprintf(request.path, sizeof(request.path), "/tmp/perf-%u.map",
			 map->process->container_pid);

	int result = code_files_hand_over(map->files, map->process->root, &request, &map->stamp);

	if (result != 0)
		return result;
	result = symbolizer_ask(map->files->symbolizer, WORK_READ_MAP, map->number, state_of(map),
				&answer);
	if (result < 0)
		return result;
	if (result != sizeof(*changes))
		return -EPROTO;
	memcpy(changes, answer, sizeof(*changes));
	if (MAX(MAX(changes->added.count, changes->reused.count), changes->contradicted.count) >
	    MAX_CHANGED_RANGES)
		return -EPROTO;
	map->is_too_large = changes->is_too_large;
	map->awaits_rest = changes->awaits_rest;
	return 0;
}

static void add_doubt(struct jit_map *map, const struct range_set *ranges, uint64_t until_ns)
{
	if (ranges->count)
		*array_add(&map->doubts) = (struct jit_doubt){ until_ns, *ranges };
}

static void drop_doubts(struct jit_map *map, uint64_t time_ns)
{
	size_t kept = 0;

	array_for_each(doubt, &map->doubts)
		if (doubt->until_ns + REORDER_SLACK_NS > time_ns)
			map->doubts.items[kept++] = *doubt;
	map->doubts.count = kept;
}

bool jit_map_refresh(struct jit_map *map, uint64_t time_ns, struct perf_map_changes *changes)
{
	if (map->has_given_up)
		return false;
	map->read_ns = loader_now_ns(map->files->loader);
	drop_doubts(map, time_ns);

	int result = read_if_changed(map, changes);

	if (result == 0 || result == -EALREADY)
		map->failure = is_stale(map) ? -ESTALE : 0;
	else
		map->failure = result;
	if (!map->failure)
		map->own_ino = map->stamp.ino;
	map->has_given_up = result == -ETIMEDOUT || result == -EPIPE || result == -EPROTO;
	if (result < 0)
		return false;

	uint64_t now_ns = loader_now_ns(map->files->loader);
	int64_t age_ns = loader_wall_time_ns(map->files->loader, now_ns - STAMP_LAG_NS) -
			 changes->written_ns;

	map->written_ns = now_ns - MIN((uint64_t)MAX(age_ns, 0), now_ns);
	add_doubt(map, &changes->reused, map->written_ns);
	add_doubt(map, &changes->contradicted, map->written_ns);
	/* Samples that have waited for long may have run code that the map never listed. */
	if (map->written_ns > time_ns + JIT_CODE_LIFE_NS)
		add_doubt(map, &changes->added, map->written_ns - JIT_CODE_LIFE_NS);
	return true;
}

bool jit_map_is_in_doubt(const struct jit_map *map, uint64_t address, uint64_t time_ns)
{
	array_for_each(doubt, &map->doubts)
		if (time_ns < doubt->until_ns && range_set_has(&doubt->ranges, address))
			return true;
	return false;
}

const char *jit_map_name(struct jit_map *map, uint64_t address, uint64_t *offset)
{
	const void *answer;

	if (map->failure)
		return NULL;

	int size = symbolizer_ask(map->files->symbolizer, WORK_JIT_NAME, map->number, address,
				  &answer);

	/* The worker was replaced, so the next refresh has to read it all again. */
	if (size < 0)
		map->stamp = (struct file_stamp){};
	if (size <= (int)sizeof(*offset))
		return NULL;
	memcpy(offset, answer, sizeof(*offset));
	return (const char *)answer + sizeof(*offset);
}

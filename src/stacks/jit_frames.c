/*
 * An address that the map lacks gets a frame all the same, since the name may come later: a JVM
 * can write its map as it exits. By then other code may be at that address. So the bytes there
 * are watched, and a frame whose bytes have changed stays unnamed.
 */
#include <sys/param.h>
#include <zlib.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "stacks/frame_type.h"
#include "stacks/jit_map.h"
#include "stacks/jit_runtimes.h"

#define MAX_WATCHED 65536
#define WATCH_NS (200 * NS_PER_MS)
/* Holds watching to about 1% of a CPU. */
#define WATCH_NS_PER_ADDRESS (50 * NS_PER_US)

struct named_place {
	uint32_t frame;
	uint32_t name_crc;
	uint32_t stand_in; /* that the name was last held against */
	/* The map has been rewritten since, so the name needs to be confirmed. */
	bool is_outdated;
};

struct watched_place {
	uint32_t frame;
	uint32_t fingerprint; /* 0 until it has been taken */
	uint32_t stand_in;
};

struct jit_process {
	const struct process *process;
	struct jit_map map;	     /* all zeros until it is sampled in code of its own */
	struct jit_map dump;	     /* for what the map lacks */
	struct table named, watched; /* by address */
	bool has_new_watched;
	uint64_t watched_ns; /* when all were last seen to be unchanged */
	bool is_gone;
	uint64_t first_sample_ns;
	bool is_in_interval;
	bool has_late_samples;
};

struct jit_frames {
	struct frame_writer *writer;
	struct code_files *files;
	struct table processes; /* by pid */
	uint32_t unknown_dispatch;
};

static void init(void *state, struct frame_writer *writer, struct code_files *files)
{
	*(struct jit_frames *)state = (struct jit_frames){ .writer = writer, .files = files };
}

static uint64_t address_of(const void *place)
{
	return *(const uint64_t *)table_key(place);
}

static const char *name_at(struct jit_process *jit, uint64_t address, uint64_t *offset)
{
	return jit_map_name(&jit->map, address, offset)
		       ?: jit_map_name(&jit->dump, address, offset);
}

static uint32_t crc_of(const char *name)
{
	return crc32(0, (const unsigned char *)name, strlen(name));
}

static void stop_watching(struct jit_frames *frames, struct jit_process *jit,
			  struct watched_place *place)
{
	frame_writer_retire_one(frames->writer, place->frame);
	table_remove(&jit->watched, place);
}

static void compare_fingerprints(struct jit_frames *frames, struct jit_process *jit,
				 struct fingerprint_request *request)
{
	struct fingerprint_reply reply = {};

	if (!request->count)
		return;
	if (!jit->map.has_given_up &&
	    symbolizer_fingerprint(jit->map.files->symbolizer, request, &reply) < 0) {
		jit->map.failure = -ETIMEDOUT;
		jit->map.has_given_up = true;
	}
	jit->is_gone = reply.is_gone;
	for (size_t i = 0; i < request->count && !reply.is_gone; i++) {
		struct watched_place *place =
			table_find(&jit->watched, &request->addresses[i], sizeof(uint64_t));

		place->fingerprint = place->fingerprint ?: reply.fingerprints[i];
		if (!reply.fingerprints[i] || reply.fingerprints[i] != place->fingerprint)
			stop_watching(frames, jit, place);
	}
	request->count = 0;
}

/* Looks at the places in `ranges`, or if that is NULL, at the new ones. */
static void watch(struct jit_frames *frames, struct jit_process *jit,
		  const struct range_set *ranges)
{
	struct fingerprint_request request = { .kind = OPEN_FINGERPRINTS,
					       .pid = jit->process->pid };

	jit->is_gone = jit->process->exited_ns != 0;
	if (jit->is_gone)
		return;
	table_for_each(struct watched_place, place, &jit->watched) {
		if (ranges ? range_set_has(ranges, address_of(place)) : !place->fingerprint)
			request.addresses[request.count++] = address_of(place);
		if (request.count == MAX_FINGERPRINTS)
			compare_fingerprints(frames, jit, &request);
	}
	compare_fingerprints(frames, jit, &request);
}

static struct named_place *add_named(struct jit_process *jit, uint64_t address, uint32_t frame,
				     const char *name)
{
	struct named_place *place =
		table_find_or_add(&jit->named, &address, sizeof(address), sizeof(*place));

	*place = (struct named_place){ .frame = frame, .name_crc = crc_of(name) };
	return place;
}

static void rename_continued(struct jit_frames *frames, struct jit_process *jit,
			     struct address_range range)
{
	table_for_each(struct named_place, place, &jit->named) {
		uint64_t address = address_of(place), offset;

		/* An outdated name is that of earlier code. */
		if (address < range.start || address >= range.end || place->is_outdated)
			continue;

		const char *name = name_at(jit, address, &offset);

		frame_writer_name(frames->writer, place->frame, name);
		place->name_crc = crc_of(name ?: "");
	}
}

static void review_named(struct jit_frames *frames, struct jit_process *jit,
			 const struct perf_map_changes *changes)
{
	table_for_each(struct named_place, place, &jit->named) {
		uint64_t address = address_of(place), offset;
		bool is_contradicted = range_set_has(&changes->contradicted, address);
		const char *name = is_contradicted ? name_at(jit, address, &offset) : NULL;

		place->is_outdated |= changes->is_first || changes->is_rewritten ||
				      is_contradicted || range_set_has(&changes->reused, address);
		/* The code was replaced between two snapshots, and nothing tells when. */
		if (name && crc_of(name) != place->name_crc) {
			frame_writer_name(frames->writer, place->frame, NULL);
			table_remove(&jit->named, place);
		}
	}
}

static uint64_t watch_period_ns(const struct jit_process *jit)
{
	return MAX(WATCH_NS, table_count(&jit->watched) * WATCH_NS_PER_ADDRESS);
}

static void name_watched(struct jit_frames *frames, struct jit_process *jit,
			 const struct perf_map_changes *changes)
{
	watch(frames, jit, &changes->added);
	if (jit->is_gone && MAX(jit->map.written_ns, jit->dump.written_ns) >
				    jit->watched_ns + watch_period_ns(jit) + JIT_CODE_LIFE_NS)
		table_clear(&jit->watched);
	table_for_each(struct watched_place, place, &jit->watched) {
		uint64_t address = address_of(place), offset;
		bool is_reused = range_set_has(&changes->reused, address);
		const char *name = !is_reused && range_set_has(&changes->added, address)
					   ? name_at(jit, address, &offset)
					   : NULL;

		if (name) {
			frame_writer_name(frames->writer, place->frame, name);
			add_named(jit, address, place->frame, name);
		}
		if (name || is_reused)
			table_remove(&jit->watched, place);
	}
}

static void refresh(struct jit_frames *frames, struct jit_process *jit, uint64_t time_ns)
{
	struct jit_map *const maps[] = { &jit->map, &jit->dump };
	struct perf_map_changes changes;

	for (size_t i = 0; i < COUNT_OF(maps); i++) {
		if (!maps[i]->number || !jit_map_refresh(maps[i], time_ns, &changes))
			continue;
		review_named(frames, jit, &changes);
		if (changes.continued.end)
			rename_continued(frames, jit, changes.continued);
		name_watched(frames, jit, &changes);
	}
}

static struct jit_process *meet(struct jit_frames *frames, const struct process *process)
{
	struct jit_process *jit = table_find_or_add(&frames->processes, &process->pid,
						    sizeof(process->pid), sizeof(*jit));

	jit->process = process;
	jit->is_in_interval = true;
	return jit;
}

static uint32_t define(struct jit_frames *frames, const struct place *place, uint64_t offset,
		       const char *name)
{
	if (!name && place->stand_in)
		return frame_writer_define_script(frames->writer, place->stand_in);
	return frame_writer_define_in(
		frames->writer, place->language,
		(struct frame_record){ .kind = FRAME_JIT, .offset = offset, .role = place->role },
		name);
}

static uint32_t stand_in_of(const struct place *place)
{
	return place->stand_in ? place->stand_in->frame : 0;
}

static uint32_t unknown(struct jit_frames *frames, const struct place *place)
{
	if (!place->role)
		return stand_in_of(place) ?: frame_writer_unknown(frames->writer, FRAME_JIT);
	return frames->unknown_dispatch =
		       frames->unknown_dispatch ?: define(frames, place, 0, NULL);
}

static uint32_t add_watched(struct jit_frames *frames, struct jit_process *jit,
			    const struct place *place)
{
	uint64_t address = place->position, time_ns = place->event->time_ns;
	bool is_late = time_ns + JIT_CODE_LIFE_NS < loader_now_ns(frames->files->loader);

	jit->has_late_samples |= is_late && !place->stand_in;
	if (jit->map.has_given_up || is_late || table_count(&jit->watched) >= MAX_WATCHED)
		return unknown(frames, place);
	if (!table_count(&jit->watched))
		jit->watched_ns = time_ns;

	struct watched_place *watched =
		table_add(&jit->watched, &address, sizeof(address), sizeof(*watched));

	jit->has_new_watched = true;
	watched->stand_in = stand_in_of(place);
	return watched->frame = define(frames, place, 0, NULL);
}

/* A map can be out of date, and the runtime's own memory cannot. */
static bool is_of_other_function(const char *name, const struct place *place)
{
	const struct script_look *look = place->stand_in;

	if (!look || look->role != FRAME_IS_SCRIPT || *look->name == '<')
		return false;
	return !strstr(name, strrchr(look->name, '.') ? strrchr(look->name, '.') + 1 : look->name);
}

static uint32_t frame_at(struct jit_frames *frames, const struct place *place)
{
	const struct process *process = place->process;
	uint64_t address = place->position, time_ns = place->event->time_ns;
	struct jit_process *jit = meet(frames, process);

	if (!jit->map.number) {
		jit_map_init(&jit->map, frames->files, process, false, time_ns);
		jit_map_init(&jit->dump, frames->files, process, true, time_ns);
		jit->first_sample_ns = time_ns;
	}
	if (time_ns > jit->map.read_ns)
		refresh(frames, jit, time_ns);
	if (jit_map_is_in_doubt(&jit->map, address, time_ns) ||
	    jit_map_is_in_doubt(&jit->dump, address, time_ns))
		return unknown(frames, place);

	struct watched_place *watched = table_find(&jit->watched, &address, sizeof(address));
	struct named_place *named = table_find(&jit->named, &address, sizeof(address));
	uint64_t offset;

	if (watched && watched->stand_in == stand_in_of(place))
		return watched->frame;
	if (watched)
		stop_watching(frames, jit, watched);
	if (named && !named->is_outdated && named->stand_in == stand_in_of(place) &&
	    !(jit->map.failure && jit->dump.failure))
		return named->frame;

	const char *name = name_at(jit, address, &offset);

	if (!name || is_of_other_function(name, place))
		return add_watched(frames, jit, place);
	named = add_named(jit, address,
			  named && named->name_crc == crc_of(name)
				  ? named->frame
				  : define(frames, place, offset, name),
			  name);
	named->stand_in = stand_in_of(place);
	return named->frame;
}

static struct found_frame find(void *state, const struct place *place)
{
	return (struct found_frame){ .number = frame_at(state, place) };
}

static void end_batch(void *state, uint64_t batch_ns)
{
	struct jit_frames *frames = state;
	static const struct range_set everywhere = { 1, { { 0, UINT64_MAX } } };

	table_for_each(struct jit_process, jit, &frames->processes) {
		if (table_count(&jit->watched) &&
		    batch_ns >= jit->watched_ns + watch_period_ns(jit)) {
			refresh(frames, jit, batch_ns);
			watch(frames, jit, &everywhere);
			if (!jit->is_gone)
				jit->watched_ns = batch_ns;
		} else if (jit->has_new_watched) {
			watch(frames, jit, NULL);
		}
		jit->has_new_watched = false;
	}
}

static const char *explain(int failure)
{
	switch (failure) {
	case -ESTALE:
		return "it was written by another process with that pid";
	case -EACCES:
		return "the process itself may not read it";
	case -EPERM:
		return "it belongs to another user";
	case -ESRCH:
		return "the process was gone before it could be looked at";
	default:
		return code_files_explain(failure);
	}
}

static void say(struct jit_frames *frames, const struct process *process, const char *sentence)
{
	struct advice_record record = { process->target, ADVICE_ON_PROCESS,
					process->container_pid };

	stream_put(frames->writer->context->stream, RECORD_ADVICE,
		   stack_context_now(frames->writer->context), &record, sentence);
}

static void say_too_large(struct jit_frames *frames, const struct process *process)
{
	cleanup_free char *why = must_format(
		"Some JIT frames have no name because /tmp/perf-%u.map is too large: ctbpf reads "
		"only its last %d MiB, and less if the lines are short. Restart the program, or have it write the map anew.",
		process->container_pid, MAX_PERF_MAP_READ >> 20);

	say(frames, process, why);
}

static void advise(struct jit_frames *frames, struct jit_process *jit)
{
	const struct process *process = jit->process;
	int failure = jit->map.failure;

	if (!jit->is_in_interval)
		return;
	jit->is_in_interval = false;

	const struct jit_runtime *runtime = jit_runtime_of_process(&process->space);

	say(frames, process, "");
	/* Its script frames say what runs there. */
	if (process->interpreter.jit_rows[0].kind ||
	    (process->interpreter.runtime && process->interpreter.runtime->shares_stack))
		return;
	if (failure && failure != -ENOENT) {
		cleanup_free char *why = must_format("No names from /tmp/perf-%u.map: %s.",
						     process->container_pid, explain(failure));

		say(frames, process, why);
	}
	if (jit->dump.failure && jit->dump.failure != -ENOENT && jit->dump.failure != failure) {
		cleanup_free char *why =
			must_format("No names from jit-%u.dump: %s.", process->container_pid,
				    explain(jit->dump.failure));

		say(frames, process, why);
	}
	if ((failure == -ENOENT || failure == -ESTALE) && jit->dump.failure)
		say(frames, process, runtime->advice);
	else if (!failure && runtime->snapshot_advice && jit->map.written_ns < jit->first_sample_ns)
		say(frames, process, runtime->snapshot_advice);
	/* Reading that much is also what makes ctbpf fall behind. */
	if (!failure && jit->map.is_too_large &&
	    (jit->has_late_samples || table_count(&jit->watched)))
		say_too_large(frames, process);
	else if (!failure && jit->has_late_samples)
		say(frames, process,
		    "Some JIT frames have no name because ctbpf fell behind, and their code may "
		    "have been replaced by then. Trace for longer, or give ctbpf more CPU.");
	jit->has_late_samples = false;
}

static void end_interval(void *state, bool is_last)
{
	struct jit_frames *frames = state;

	(void)is_last;
	table_for_each(struct jit_process, jit, &frames->processes) {
		if (jit->is_in_interval)
			refresh(frames, jit, jit->map.read_ns);
		advise(frames, jit);
	}
}

static void forget_process(void *state, const struct process *process)
{
	struct jit_frames *frames = state;
	struct jit_process *jit =
		table_find(&frames->processes, &process->pid, sizeof(process->pid));

	if (!jit)
		return;
	/* After an exec, the map would be the next program's. */
	if (process->exited_ns && jit->is_in_interval)
		refresh(frames, jit, jit->map.read_ns);
	advise(frames, jit);
	jit_map_release(&jit->map);
	jit_map_release(&jit->dump);
	frame_writer_retire(frames->writer, 0, &jit->named);
	frame_writer_retire(frames->writer, 0, &jit->watched);
	table_clear(&jit->named);
	table_clear(&jit->watched);
	table_remove(&frames->processes, jit);
}

const struct frame_type jit_frame_type = {
	.state_size = sizeof(struct jit_frames),
	.init = init,
	.find = find,
	.end_batch = end_batch,
	.end_interval = end_interval,
	.forget_process = forget_process,
};

#include "model/target.h"

#include <sys/param.h>

#include "base/parse.h"
#include "stream/reader.h"

static bool add_move(struct traced_target *target, const struct record *record)
{
	struct move move = { *(const struct move_record *)record_body(record), record->time_ns };

	move.facts.thread.comm[sizeof(move.facts.thread.comm) - 1] = '\0';
	if (move.facts.kind >= MOVE_KIND_COUNT)
		return false;
	if (target->moves.count < MAX_MOVES)
		*array_add(&target->moves) = move;
	else
		target->moves_omitted++;
	return true;
}

bool target_add_record(struct traced_target *target, struct code *code, const struct record *record)
{
	target->has_records = true;
	if (record_traits_of(record->type)->probes == PROBE_BIT(PROBE_NET))
		return net_add(&target->net, record);
	switch (record->type) {
	case RECORD_MOVE:
		return add_move(target, record);
	case RECORD_BLOCK_IO:
		return block_add_io(&target->block, record);
	case RECORD_OPEN_REQUEST:
		return block_add_open_request(&target->block, record);
	case RECORD_COUNT:
		return counts_add(&target->counts, record);
	case RECORD_TIME:
		return runq_add(&target->runq, record);
	case RECORD_BEHIND_OWN:
		target->runq.behind_own_ns +=
			((const struct behind_own_record *)record_body(record))->total_ns;
		return true;
	case RECORD_CALLS:
		syscalls_add_calls(&target->syscalls, record);
		return true;
	case RECORD_OPEN_CALL:
		syscalls_add_open_call(&target->syscalls, record);
		return true;
	case RECORD_EXITS:
	case RECORD_BAD_CLOSE:
		return exits_add(&target->exits, record);
	case RECORD_WAKE:
	case RECORD_LOCK_OWNER:
		return code_use_frames(code, record) &&
		       links_add(&target->links, &target->waits, record);
	default:
		if (!code_use_frames(code, record))
			return false;
		if (record->type == RECORD_SLOW_CALL)
			slow_calls_add(&target->slow_calls, record);
		else if (record->type == RECORD_WAIT)
			profile_add_wait(&target->waits, record);
		else if (record->type == RECORD_GOROUTINES)
			profile_add_goroutines(&target->goroutines, record);
		else
			profile_add_sample(&target->profile, record);
		return true;
	}
}

void target_set_string(struct traced_target *target, enum target_string which, const char *text)
{
	free(target->strings[which]);
	target->strings[which] = must_copy_string(text);
}

void target_copy_identity(struct traced_target *to, const struct traced_target *from)
{
	for (size_t i = 0; i < TARGET_STRING_COUNT; i++)
		target_set_string(to, i, from->strings[i]);
	free(to->copied_container);
	to->container = to->copied_container =
		from->container ? must_copy_string(from->container) : NULL;
	to->facts = from->facts;
	to->task = from->task;
	to->state = from->state;
	to->state_ns = from->state_ns;
	to->restarts = from->restarts;
}

char *target_key(const struct traced_target *target)
{
	return must_format("%s\n%s\n%s\n%s", target->strings[TARGET_RUNTIME],
			   target->strings[TARGET_POD], target->container ?: "",
			   target->strings[TARGET_NAME]);
}

char *target_full_name(const struct traced_target *target)
{
	const char *name = target->strings[TARGET_NAME], *pod = target->strings[TARGET_POD];

	if (target->container)
		return must_format("%s (%u in %s)", name, target->task.container_pid,
				   target->container);
	return *pod && strcmp(pod, name) != 0 ? must_format("%s (%s)", name, pod)
					      : must_copy_string(name);
}

void target_set_state(struct traced_target *target, enum target_state state, uint64_t time_ns)
{
	time_ns = MAX(time_ns, target->state_ns);
	if (target->state == TARGET_FROZEN)
		target->frozen_ns += time_ns - target->state_ns;
	if (target->state != TARGET_ENDED)
		target->alive_ns += time_ns - target->state_ns;
	target->state = state;
	target->state_ns = time_ns;
}

const char *target_advice(const struct traced_target *target, const char *start)
{
	table_for_each(uint64_t, sentence, &target->advice)
		if (after_prefix(table_key(sentence), start))
			return table_key(sentence);
	return NULL;
}

void target_finish(struct traced_target *target, uint64_t from_ns, uint64_t to_ns)
{
	profile_count_stuck(&target->waits, to_ns - from_ns);
	links_finish(&target->waits);
	syscalls_finish(&target->syscalls);
	slow_calls_finish(&target->slow_calls);
	net_finish(&target->net);
}

void target_clear_results(struct traced_target *target)
{
	target->has_records = false;
	target->restarts_before_interval = target->restarts;
	target->frozen_ns = target->alive_ns = 0;
	target->moves_omitted = 0;
	table_clear(&target->advice);
	array_free(&target->moves);
	block_clear(&target->block);
	array_free(&target->counts);
	syscalls_clear(&target->syscalls);
	slow_calls_clear(&target->slow_calls);
	profile_clear(&target->profile);
	profile_clear(&target->waits);
	links_clear(&target->links);
	profile_clear(&target->goroutines);
	exits_clear(&target->exits);
	runq_clear(&target->runq);
	limits_clear(&target->limits);
	net_clear(&target->net);
}

void target_release_all(struct traced_target *target)
{
	target_clear_results(target);
	for (size_t i = 0; i < TARGET_STRING_COUNT; i++)
		free(target->strings[i]);
	free(target->copied_container);
}

#include "serve/redact.h"

#include <stdio.h>

#include "serve/confine.h"
#include "stream/reader.h"

static void know(struct redactor *redactor, const char *name)
{
	table_find_or_add(&redactor->known_names, name, strlen(name), 0);
}

static void put_target(struct redactor *redactor, const struct record *record)
{
	struct target_record facts = *(const struct target_record *)record_body(record);
	size_t size, index = 0;
	const char *strings = record_tail(record, &size),
		   *cgroup = record_string(record, TARGET_CGROUP);

	facts.pid = facts.pid ? peer_pid_of(redactor->peer, facts.pid) : 0;
	if (redactor->hides_strangers)
		know(redactor, record_string(record, TARGET_NAME));
	stream_begin(redactor->outlet, RECORD_TARGET, record->time_ns, &facts, sizeof(facts));
	for (const char *string = strings; string < strings + size;
	     string += strlen(string) + 1, index++) {
		/* A container that vanished before it was named goes by its cgroup. */
		bool is_path = *cgroup && strcmp(string, cgroup) == 0 && index <= TARGET_CGROUP;
		const char *shown = is_path ? confine_cgroup_path(redactor->peer, string) : string;

		stream_add_string(redactor->outlet,
				  *shown || !is_path || index == TARGET_CGROUP ? shown : "unnamed");
	}
	stream_end(redactor->outlet);
}

static void put_time(struct redactor *redactor, const struct record *record)
{
	const struct time_record *time = record_body(record);
	const char *name = record_string(record, 0);

	if (time->kind != TIME_BEHIND_CONTAINER)
		name = "";
	else if (!table_find(&redactor->known_names, name, strlen(name)))
		name = "another container";
	stream_put_with(redactor->outlet, record_extras(record), RECORD_TIME, record->time_ns, time,
			name, "");
}

static void put_limit(struct redactor *redactor, const struct record *record)
{
	const struct limit_record *limit = record_body(record);
	const char *path = record_string(record, 0),
		   *shown = confine_cgroup_path(redactor->peer, path);
	/* Limits are told apart by this text. */
	char hidden[32];
	int depth = 0;

	for (; *path; path++)
		depth += *path == '/';
	snprintf(hidden, sizeof(hidden), "level %d", depth);
	stream_put(redactor->outlet, RECORD_LIMIT, record->time_ns, limit, *shown ? shown : hidden);
}

static void redact(void *context, const struct record *record)
{
	struct redactor *redactor = context;
	const struct time_record *time = record_body(record);

	/* With no default, a new type of record does not compile until it is decided on here. */
	switch ((enum record_type)record->type) {
	case RECORD_TARGET:
		put_target(redactor, record);
		return;
	case RECORD_LIMIT:
		put_limit(redactor, record);
		return;
	case RECORD_TIME:
		if (!redactor->hides_strangers &&
		    (time->kind != TIME_BEHIND_HOST || !redactor->peer->container))
			break;
		put_time(redactor, record);
		return;
	case RECORD_STORED:
	case RECORD_COMMAND_LINE:
	case RECORD_CONTENTS:
	case RECORD_TYPE_END:
		return;
	/* The capture has made these for this client: see struct capture_options. */
	case RECORD_ADVICE:
	case RECORD_FILE:
	case RECORD_FRAME:
	case RECORD_NAME:
	case RECORD_SOURCE:
	/* These have only numbers, and the names of calls, devices and the targets' threads. */
	case RECORD_START:
	case RECORD_TARGET_STATE:
	case RECORD_INTERVAL:
	case RECORD_LOST:
	case RECORD_CALLS:
	case RECORD_OPEN_CALL:
	case RECORD_SAMPLE:
	case RECORD_SAMPLES_TAKEN:
	case RECORD_SLOW_CALL:
	case RECORD_MOVE:
	case RECORD_BLOCK_IO:
	case RECORD_OPEN_REQUEST:
	case RECORD_COUNTER:
	case RECORD_COUNT:
	case RECORD_WAIT:
	case RECORD_BEHIND_OWN:
	case RECORD_CODE_ENDED:
		break;
	}
	redactor->outlet->consume(redactor->outlet->consumer, record);
}

void redactor_init(struct redactor *redactor, struct stream *outlet, const struct peer *peer,
		   bool hides_strangers)
{
	*redactor = (struct redactor){ .inlet = { .consume = redact, .consumer = redactor },
				       .outlet = outlet,
				       .peer = peer,
				       .hides_strangers = hides_strangers };
	if (peer->container)
		know(redactor, peer->container->name);
}

void redactor_release(struct redactor *redactor)
{
	stream_release(&redactor->inlet);
	table_clear(&redactor->known_names);
}

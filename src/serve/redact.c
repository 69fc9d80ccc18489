#include "serve/redact.h"

#include <stdio.h>

#include "serve/confine.h"
#include "stream/reader.h"

#define ANOTHER_CONTAINER "another container"

static void know(struct redactor *redactor, const char *name)
{
	table_find_or_add(&redactor->known_names, name, strlen(name), 0);
}

static void put_as_it_is(struct redactor *redactor, const struct record *record)
{
	redactor->outlet->consume(redactor->outlet->consumer, record);
}

static void put_target(struct redactor *redactor, const struct record *record)
{
	struct target_record facts = *(const struct target_record *)record_body(record);
	size_t size, index = 0;
	const char *strings = record_tail(record, &size),
		   *cgroup = record_string(record, TARGET_CGROUP);

	facts.pid = facts.pid ? caller_pid_of(redactor->caller, facts.pid) : 0;
	if (redactor->hides_strangers)
		know(redactor, record_string(record, TARGET_NAME));
	stream_begin(redactor->outlet, RECORD_TARGET, record->time_ns, &facts, sizeof(facts));
	for (const char *string = strings; string < strings + size;
	     string += strlen(string) + 1, index++) {
		/* A container that vanished before it was named goes by its cgroup. */
		bool is_path = *cgroup && strcmp(string, cgroup) == 0 && index <= TARGET_CGROUP;
		const char *shown =
			is_path ? confine_cgroup_path(redactor->caller, string) : string;

		stream_add_string(redactor->outlet,
				  *shown || !is_path || index == TARGET_CGROUP ? shown : "unnamed");
	}
	stream_end(redactor->outlet);
}

static void put_time(struct redactor *redactor, const struct record *record)
{
	const struct time_record *time = record_body(record);
	const char *name = record_string(record, 0);

	if (!redactor->hides_strangers &&
	    (time->kind != TIME_BEHIND_HOST || !redactor->caller->container)) {
		put_as_it_is(redactor, record);
		return;
	}
	if (time->kind != TIME_BEHIND_CONTAINER)
		name = "";
	else if (!table_find(&redactor->known_names, name, strlen(name)))
		name = ANOTHER_CONTAINER;
	stream_put_with(redactor->outlet, record_extras(record), RECORD_TIME, record->time_ns, time,
			name, "");
}

static void put_limit(struct redactor *redactor, const struct record *record)
{
	const struct limit_record *limit = record_body(record);
	const char *path = record_string(record, 0),
		   *shown = confine_cgroup_path(redactor->caller, path);
	/* Limits are told apart by this text. */
	char hidden[32];
	int depth = 0;

	for (; *path; path++)
		depth += *path == '/';
	snprintf(hidden, sizeof(hidden), "level %d", depth);
	stream_put(redactor->outlet, RECORD_LIMIT, record->time_ns, limit, *shown ? shown : hidden);
}

/* The address is what the client could ask its own socket for. Whose that is, is not. */
static void put_endpoint(struct redactor *redactor, const struct record *record)
{
	const char *container = record_string(record, ENDPOINT_CONTAINER);
	bool is_hidden = redactor->hides_strangers &&
			 !table_find(&redactor->known_names, container, strlen(container));

	stream_begin_with(redactor->outlet, record_extras(record), record->type, record->time_ns,
			  record_body(record), record_own_size(record));
	for (int i = 0; i < ENDPOINT_STRING_COUNT; i++)
		stream_add_string(redactor->outlet,
				  (i == ENDPOINT_CONTAINER && is_hidden) ||
						  (i == ENDPOINT_POD && redactor->hides_strangers)
					  ? ""
					  : record_string(record, i));
	stream_end(redactor->outlet);
}

static void put_link(struct redactor *redactor, const struct record *record)
{
	struct link_record link = *(const struct link_record *)record_body(record);
	struct record_party *party = &link.party;
	bool is_stranger =
		party->kind == PARTY_HOST || party->kind == PARTY_KERNEL_THREAD ||
		(party->kind == PARTY_CONTAINER &&
		 !table_find(&redactor->known_names, party->container, strlen(party->container)));
	size_t size;
	const void *frames = record_tail(record, &size);

	if (is_stranger && redactor->hides_strangers) {
		*party = (struct record_party){ .kind = party->kind };
		if (party->kind == PARTY_CONTAINER)
			strcpy(party->container, ANOTHER_CONTAINER);
		link.party_depth = link.meanwhile_ns = link.meanwhile_facts = link.meanwhile_peer =
			0;
		size = link.waiter_depth * sizeof(uint32_t);
	}
	stream_begin_with(redactor->outlet, record_extras(record), record->type, record->time_ns,
			  &link, sizeof(link));
	stream_add_bytes(redactor->outlet, frames, size);
	stream_end(redactor->outlet);
}

/* Names of code and advice pass, since the capture has made them for this client. */
static void redact(void *redactor, const struct record *record)
{
	static void (*const rules[REDACTION_COUNT])(struct redactor *, const struct record *) = {
		[REDACT_NOTHING] = put_as_it_is, [REDACT_TARGET] = put_target,
		[REDACT_NEIGHBOUR] = put_time,	 [REDACT_CGROUP_PATH] = put_limit,
		[REDACT_PEER] = put_endpoint,	 [REDACT_PARTY] = put_link,
	};
	enum redaction redaction = record_traits_of(record->type)->redaction;

	if (rules[redaction])
		rules[redaction](redactor, record);
}

void redactor_init(struct redactor *redactor, struct stream *outlet, const struct caller *caller,
		   bool hides_strangers)
{
	*redactor = (struct redactor){ .inlet = { .consume = redact, .consumer = redactor },
				       .outlet = outlet,
				       .caller = caller,
				       .hides_strangers = hides_strangers };
	if (caller->container)
		know(redactor, caller->container->name);
}

void redactor_release(struct redactor *redactor)
{
	stream_release(&redactor->inlet);
	table_clear(&redactor->known_names);
}

#include "stream/reader.h"

#include <string.h>
#include <sys/param.h>

const char *const namespace_names[NAMESPACE_COUNT] = {
	[NAMESPACE_PID] = "pid",   [NAMESPACE_CGROUP] = "cgroup", [NAMESPACE_MNT] = "mnt",
	[NAMESPACE_NET] = "net",   [NAMESPACE_IPC] = "ipc",	  [NAMESPACE_UTS] = "uts",
	[NAMESPACE_USER] = "user", [NAMESPACE_TIME] = "time",
};

static size_t first_body_size(const struct record *record)
{
	const struct record_traits *traits = record_traits_of(record->type);

	return traits->first_body_size ?: traits->body_size;
}

/* The first release wrote none. */
static bool has_extras(const struct record *record)
{
	return record_has_thread(record) && record->body_size > first_body_size(record);
}

static uint64_t extras_size(const struct record *record)
{
	return ((const uint64_t *)record_body(record))[record->body_size / sizeof(uint64_t) - 1];
}

size_t record_own_size(const struct record *record)
{
	return record->body_size -
	       (has_extras(record) ? extras_size(record) + sizeof(uint64_t) : 0);
}

struct record_extras record_extras(const struct record *record)
{
	struct record_extras extras = {};

	if (has_extras(record))
		memcpy(&extras, (const char *)record_body(record) + record_own_size(record),
		       MIN(extras_size(record), sizeof(extras)));
	return extras;
}

bool record_is_sound(const struct record *record)
{
	if (record->size > RECORD_MAX_SIZE || record->size < sizeof(*record) + record->body_size ||
	    record->body_size % sizeof(uint64_t))
		return false;
	if (record->type < RECORD_START || record->type >= RECORD_TYPE_END)
		return true;

	size_t size;
	const char *tail = record_tail(record, &size);

	if (record->body_size < first_body_size(record) ||
	    (has_extras(record) &&
	     extras_size(record) > record->body_size - first_body_size(record) - sizeof(uint64_t)))
		return false;
	if (record_has_frames(record))
		return size % sizeof(uint32_t) == 0;
	return !size || tail[size - 1] == '\0';
}

const void *record_tail(const struct record *record, size_t *size)
{
	*size = record->size - sizeof(*record) - record->body_size;
	return (const char *)record_body(record) + record->body_size;
}

const char *record_string(const struct record *record, size_t index)
{
	size_t size;
	const char *string = record_tail(record, &size), *end = string + size;

	for (; index && string < end; index--)
		string += strlen(string) + 1;
	return string < end ? string : "";
}

enum record_role record_role(const struct record *record)
{
	const struct record_traits *traits = record_traits_of(record->type);

	return traits->role_of ? traits->role_of(record_body(record)) : traits->role;
}

bool record_outlast_interval(struct record *record)
{
	const struct record_traits *traits = record_traits_of(record->type);

	return record_role(record) != ROLE_SNAPSHOT &&
	       (!traits->drop_snapshot || traits->drop_snapshot(record + 1));
}

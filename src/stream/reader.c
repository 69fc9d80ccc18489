#include "stream/reader.h"

#include <string.h>

const char *const namespace_names[NAMESPACE_COUNT] = {
	[NAMESPACE_PID] = "pid",   [NAMESPACE_CGROUP] = "cgroup", [NAMESPACE_MNT] = "mnt",
	[NAMESPACE_NET] = "net",   [NAMESPACE_IPC] = "ipc",	  [NAMESPACE_UTS] = "uts",
	[NAMESPACE_USER] = "user", [NAMESPACE_TIME] = "time",
};

static const struct layout {
	size_t body_size;
	enum {
		TAIL_STRINGS,
		TAIL_FRAMES
	} tail;
} layouts[RECORD_TYPE_END] = {
	[RECORD_START] = { sizeof(struct start_record), TAIL_STRINGS },
	[RECORD_TARGET] = { sizeof(struct target_record), TAIL_STRINGS },
	[RECORD_TARGET_STATE] = { sizeof(struct target_state_record), TAIL_STRINGS },
	[RECORD_INTERVAL] = { sizeof(struct interval_record), TAIL_STRINGS },
	[RECORD_LOST] = { sizeof(struct lost_record), TAIL_STRINGS },
	[RECORD_ADVICE] = { sizeof(struct advice_record), TAIL_STRINGS },
	[RECORD_CALLS] = { sizeof(struct calls_record), TAIL_STRINGS },
	[RECORD_OPEN_CALL] = { sizeof(struct open_call_record), TAIL_STRINGS },
	[RECORD_COUNTER] = { sizeof(struct counter_record), TAIL_STRINGS },
	[RECORD_COUNT] = { sizeof(struct count_record), TAIL_STRINGS },
	[RECORD_FILE] = { sizeof(struct file_record), TAIL_STRINGS },
	[RECORD_FRAME] = { sizeof(struct frame_record), TAIL_STRINGS },
	[RECORD_NAME] = { sizeof(struct name_record), TAIL_STRINGS },
	[RECORD_SAMPLE] = { sizeof(struct sample_record), TAIL_FRAMES },
	[RECORD_SAMPLES_TAKEN] = { sizeof(struct samples_taken_record), TAIL_STRINGS },
	[RECORD_SOURCE] = { sizeof(struct source_record), TAIL_STRINGS },
	[RECORD_SLOW_CALL] = { sizeof(struct slow_call_record), TAIL_FRAMES },
	[RECORD_MOVE] = { sizeof(struct move_record), TAIL_STRINGS },
	[RECORD_BLOCK_IO] = { sizeof(struct block_io_record), TAIL_STRINGS },
	[RECORD_OPEN_REQUEST] = { sizeof(struct open_request_record), TAIL_STRINGS },
	[RECORD_WAIT] = { sizeof(struct wait_record), TAIL_FRAMES },
	[RECORD_TIME] = { sizeof(struct time_record), TAIL_STRINGS },
	[RECORD_LIMIT] = { sizeof(struct limit_record), TAIL_STRINGS },
	[RECORD_CONTENTS] = { sizeof(struct contents_record), TAIL_STRINGS },
	[RECORD_STORED] = { sizeof(struct stored_record), TAIL_STRINGS },
	[RECORD_CODE_ENDED] = { sizeof(struct code_ended_record), TAIL_FRAMES },
};

bool record_is_sound(const struct record *record)
{
	if (record->size > RECORD_MAX_SIZE || record->size < sizeof(*record) + record->body_size ||
	    record->body_size % sizeof(uint64_t))
		return false;
	if (record->type < RECORD_START || record->type >= RECORD_TYPE_END)
		return true;

	const struct layout *layout = &layouts[record->type];
	size_t size;
	const char *tail = record_tail(record, &size);

	if (record->body_size < layout->body_size)
		return false;
	if (layout->tail == TAIL_FRAMES)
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

bool record_has_thread(const struct record *record)
{
	switch (record->type) {
	case RECORD_CALLS:
	case RECORD_COUNT:
	case RECORD_OPEN_CALL:
	case RECORD_BLOCK_IO:
	case RECORD_OPEN_REQUEST:
	case RECORD_SAMPLE:
	case RECORD_SLOW_CALL:
	case RECORD_MOVE:
	case RECORD_WAIT:
	case RECORD_TIME:
		return true;
	default:
		return false;
	}
}

bool record_has_target(const struct record *record)
{
	return record_has_thread(record) || record->type == RECORD_TARGET_STATE ||
	       record->type == RECORD_ADVICE || record->type == RECORD_LIMIT;
}

bool record_has_frames(const struct record *record)
{
	return record->type < RECORD_TYPE_END && layouts[record->type].tail == TAIL_FRAMES;
}

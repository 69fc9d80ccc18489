#include "recording/definitions.h"

#include <sys/param.h>

struct defined *definitions_find(const struct definitions *definitions, enum record_subject subject,
				 uint32_t number)
{
	return table_find(&definitions->by_number[subject], &number, sizeof(number));
}

static void note_use(struct defined *defined, uint64_t time_ns, bool is_end)
{
	if (!defined)
		return;
	defined->used_ns = MAX(defined->used_ns, time_ns);
	defined->has_ended |= is_end;
}

/* A thread can sleep on in code whose file has been let go. */
static void note_uses(const struct definitions *definitions, const struct record *record)
{
	bool is_end = record->type == RECORD_CODE_ENDED;
	size_t size;
	const uint32_t *frames = record_tail(record, &size);

	if (is_end)
		note_use(definitions_find(definitions, SUBJECT_FILE, *record_subject(record)),
			 record->time_ns, true);
	for (size_t i = 0; i < size / sizeof(*frames); i++)
		note_use(definitions_find(definitions, SUBJECT_FRAME, frames[i]), record->time_ns,
			 is_end);
}

/* Since the target's last start, before which nothing is kept for long. */
static bool has_said(const byte_list *records, const struct record *record)
{
	bool is_said = false;

	records_for_each(earlier, records) is_said =
		earlier->type != RECORD_TARGET &&
		(is_said || (earlier->size == record->size && earlier->type == record->type &&
			     memcmp(earlier + 1, record + 1, record->size - sizeof(*record)) == 0));
	return is_said;
}

static void note(struct definitions *definitions, const struct record *record)
{
	const struct record_traits *traits = record_traits_of(record->type);
	const struct target_state_record *change = record_body(record);
	const struct frame_record *frame = record_body(record);

	if (record_has_frames(record))
		note_uses(definitions, record);
	if (record_role(record) != ROLE_DEFINITION)
		return;
	if (traits->subject == SUBJECT_NONE) {
		format_add_record(&definitions->general, record);
		return;
	}

	struct defined *defined =
		traits->introduces
			? table_find_or_add(&definitions->by_number[traits->subject],
					    record_subject(record), sizeof(uint32_t),
					    sizeof(*defined))
			: definitions_find(definitions, traits->subject, *record_subject(record));
	struct defined *file = record->type == RECORD_FRAME
				       ? definitions_find(definitions, SUBJECT_FILE, frame->file)
				       : NULL;

	if (!defined || (record->type == RECORD_ADVICE && has_said(&defined->records, record)))
		return;
	/* Most have one or two short records, and there may be millions. */
	if (!defined->records.capacity)
		defined->records = (byte_list){ must(malloc(record_padded_size(record))), 0,
						record_padded_size(record) };
	format_add_record(&defined->records, record);
	if (file) {
		defined->file = frame->file;
		file->frame_count++;
	}
	if (record->type == RECORD_TARGET_STATE && change->state == TARGET_FORGOTTEN)
		note_use(defined, record->time_ns, true);
}

void definitions_take(struct definitions *definitions, const struct step_records *step)
{
	records_for_each(record, &step->definitions) note(definitions, record);
	records_for_each(record, &step->events) note(definitions, record);
}

/* Of its earlier starts and states only the last matter, and the advice on its last start. */
static void shorten_history(struct defined *target, uint64_t time_ns)
{
	const struct record *start = NULL, *state = NULL;
	byte_list kept = {};

	records_for_each(record, &target->records)
	{
		if (record->time_ns < time_ns && record->type == RECORD_TARGET)
			start = record;
		if (record->time_ns < time_ns && record->type == RECORD_TARGET_STATE &&
		    ((const struct target_state_record *)record_body(record))->state !=
			    TARGET_FORGOTTEN)
			state = record;
	}
	records_for_each(record,
			 &target->records) if (!start || (record >= start &&
							  (!state || record >= state ||
							   record->type != RECORD_TARGET_STATE)))
		format_add_record(&kept, record);
	array_free(&target->records);
	target->records = kept;
}

void definitions_forget_before(struct definitions *definitions, uint64_t time_ns)
{
	for (enum record_subject subject = SUBJECT_FRAME; subject != SUBJECT_NONE; subject--) {
		table_for_each(struct defined, defined, &definitions->by_number[subject]) {
			if (subject == SUBJECT_TARGET)
				shorten_history(defined, time_ns);
			if (!defined->has_ended || defined->frame_count ||
			    defined->used_ns + LATE_USE_NS >= time_ns)
				continue;

			struct defined *file =
				definitions_find(definitions, SUBJECT_FILE, defined->file);

			if (file)
				file->frame_count--;
			array_free(&defined->records);
			table_remove(&definitions->by_number[subject], defined);
		}
	}
}

void definitions_release(struct definitions *definitions)
{
	for (size_t subject = 0; subject < COUNT_OF(definitions->by_number); subject++) {
		table_for_each(struct defined, defined, &definitions->by_number[subject])
			array_free(&defined->records);
		table_clear(&definitions->by_number[subject]);
	}
	array_free(&definitions->general);
}

#include "recording/code_merge.h"

#include "stream/reader.h"

/* Returns whether it is new. */
static bool find_number(struct table *table, const void *key, size_t size, uint32_t *number)
{
	uint32_t *known = table_find_or_add(table, key, size, sizeof(*known));
	bool is_new = !*known;

	*number = *known = *known ?: table_count(table);
	return is_new;
}

static void add_on_file(struct code_merge *merge, struct record *record, struct stream *stream)
{
	uint32_t *number = record_subject(record), own = *number;
	bool is_new = true;

	*number = 0;
	if (record->type == RECORD_FILE)
		is_new = find_number(&merge->files, record, record->size,
				     array_add(&merge->file_numbers));
	*number = merge->file_numbers.items[own - 1];
	if (is_new)
		stream_pass_on(stream, record);
}

void code_merge_add(struct code_merge *merge, struct record *record, struct stream *stream)
{
	struct frame_record *frame = (void *)(record + 1);
	uint32_t own = *record_subject(record);

	record->time_ns = 0;
	if (record_traits_of(record->type)->subject == SUBJECT_FILE) {
		add_on_file(merge, record, stream);
		return;
	}
	if (record->type == RECORD_FRAME) {
		array_add(&merge->frame_records);
		frame->file = frame->file ? merge->file_numbers.items[frame->file - 1] : 0;
	}
	*record_subject(record) = 0;
	format_add_record(&merge->frame_records.items[own - 1], record);
}

static void forget_part(struct code_merge *merge)
{
	array_for_each(records, &merge->frame_records)
		array_free(records);
	array_free(&merge->frame_records);
	array_free(&merge->file_numbers);
}

number_list code_merge_end_part(struct code_merge *merge, struct stream *stream)
{
	number_list numbers = {};

	array_for_each(records, &merge->frame_records) {
		uint32_t *number = array_add(&numbers);

		if (!find_number(&merge->frames, records->items, records->count, number))
			continue;
		records_for_each(record, records)
		{
			*record_subject(record) = *number;
			stream_pass_on(stream, record);
		}
	}
	forget_part(merge);
	return numbers;
}

void code_merge_release(struct code_merge *merge)
{
	forget_part(merge);
	table_clear(&merge->files);
	table_clear(&merge->frames);
}

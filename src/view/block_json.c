#include "view/json.h"

static json_t *append_kind(json_t *array, const char *device, enum block_op op, uint64_t bytes)
{
	json_t *object = json_append_object(array);

	json_add(object, "device", json_text(device));
	json_add(object, "op", json_text(block_op_names[op]));
	json_add_number(object, "bytes", bytes);
	return object;
}

static json_t *json_io(const struct block *block)
{
	block_list list = block_sorted(block);
	json_t *array = json_array();

	array_for_each(item, &list) {
		const struct block_summary *io = *item;
		json_t *object = append_kind(array, io->device, io->op, io->bytes);

		json_add_number(object, "errors", io->errors);
		json_add_number(object, "throttled", io->throttled);
		json_add_histogram(object, &io->latency);
	}
	array_free(&list);
	return array;
}

static json_t *json_backlogs(const struct block *block)
{
	json_t *array = json_array();

	table_for_each(struct block_backlog, backlog, &block->backlogs) {
		json_t *object = append_kind(array, backlog->device, backlog->op, backlog->bytes);

		json_add_number(object, "count", backlog->count);
		json_add_number(object, "age_ns", backlog->oldest_ns);
	}
	return array;
}

void view_block_json(const struct trace *trace, const struct output *output)
{
	struct json_writer writer = json_begin_result(trace, output);

	trace_for_each_target(target, trace) {
		const struct block *block = &target->block;
		bool is_empty = !block->count && !table_count(&block->backlogs);
		json_t *object = json_target(trace, target, is_empty);

		if (is_empty && !table_count(&trace->lost) &&
		    target_advice(target, ADVICE_NO_WRITEBACK))
			json_add(object, "empty", json_text("unsupported"));
		json_add(object, "io", json_io(block));
		json_add(object, "in_flight", json_backlogs(block));
		json_write(&writer, object);
	}
	json_end_result(&writer, NULL);
}

#include "view/diff_view.h"

static json_t *json_change(const struct change *change)
{
	json_t *object = json_object();

	json_add(object, "view", json_text(measure_words[change->measure->kind].view));
	json_add(object, "name", json_text(change->measure->name));
	for (enum when when = 0; when < WHEN_COUNT; when++)
		json_add(object, when_names[when], json_real(change->values[when]));
	json_add(object, "unit", json_text(change->measure->is_count ? "count" : "ns"));
	json_add(object, "per", json_text(basis_names[change->basis]));
	json_add(object, "before_per_second", json_real(change->per_second[BEFORE]));
	json_add(object, "after_per_second", json_real(change->per_second[AFTER]));
	json_add(object, "clear", json_boolean(change->is_clear));
	return object;
}

static json_t *json_side_of_pair(const struct pair *pair, enum when when)
{
	const struct measured *side = &pair->sides[when];
	json_t *object = json_object();

	json_add(object, "name", json_text(side->identity.strings[TARGET_NAME]));
	json_add_number(object, "targets", pair->counts[when]);
	json_add_number(object, "duration_ns", series_total(&side->seconds) * 1e9);
	json_add_number(object, "requests", series_total(&side->requests));
	json_add_number(object, "requests_ns", series_total(&side->requests_ns));
	return object;
}

static json_t *json_side(const struct shown_diff *shown, enum when when, uint32_t probes)
{
	json_t *object = json_object();

	json_add(object, "path", json_text(shown->paths[when]));
	json_add_interval(object, shown->wholes[when], probes);

	json_t *unmatched = json_add(object, "unmatched", json_array());

	table_for_each(struct measured, measured, &shown->diff->sides[when].targets)
		if (!diff_pair_of(shown->diff, when, &measured->identity))
			json_array_append_new(unmatched,
					      json_text(measured->identity.strings[TARGET_NAME]));
	return object;
}

void view_diff_json(const struct shown_diff *shown, const struct output *output)
{
	struct json_writer writer = json_begin_result(shown->wholes[AFTER], output);
	json_t *sides = json_object();

	array_for_each(pair, &shown->diff->pairs) {
		json_t *object =
			json_target(shown->wholes[AFTER], &(*pair)->sides[AFTER].identity, false);

		for (enum when when = 0; when < WHEN_COUNT; when++)
			json_add(object, when_names[when], json_side_of_pair(*pair, when));
		json_open_object(&writer, object);
		json_open_array(&writer, "changes");
		array_for_each(change, &(*pair)->changes)
			json_write(&writer, json_change(change));
		json_close_array(&writer);
		json_close_object(&writer, NULL);
	}
	for (enum when when = 0; when < WHEN_COUNT; when++)
		json_add(sides, when_names[when], json_side(shown, when, output->probes));
	json_end_result(&writer, sides);
}

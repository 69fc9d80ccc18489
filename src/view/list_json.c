#include "base/cleanup.h"
#include "base/text.h"
#include "view/json.h"

static json_t *json_labels(const struct listed_container *listed)
{
	json_t *labels = json_object();

	for (size_t i = 0; i < listed->labels.count; i++) {
		cleanup_free char *key = text_as_utf8(listed->labels.items[i]);
		char *value = key;

		strsep(&value, "=");
		json_add(labels, key, json_string(value ?: ""));
	}
	return labels;
}

static const char *why_empty(const struct listing *listing)
{
	if (listing->trouble)
		return "unreadable";
	return listing->stopped_count ? "stopped" : "none";
}

void view_list_json(const struct listing *listing, const struct output *output)
{
	struct trace moment = { .start.realtime_ns = listing->realtime_ns };
	struct json_writer writer = json_begin_result(&moment, output);
	json_t *result = json_object();

	array_for_each(listed, &listing->containers) {
		json_t *object = json_target(&moment, &listed->target, false);

		json_add_number(object, "pid", listed->target.facts.pid);
		json_add(object, "labels", json_labels(listed));
		json_write(&writer, object);
	}
	json_add(result, "trouble", json_text(listing->trouble));
	if (!listing->containers.count)
		json_add(result, "empty", json_text(why_empty(listing)));
	json_end_result(&writer, result);
}

#include "model/filters.h"

#include "base/cleanup.h"

void filters_add(struct filters *filters, const struct record *record)
{
	const struct filters_record *body = record_body(record);

	filters->are_known = true;
	if (*record_string(record, 0))
		*array_add(&filters->given) =
			(struct filter){ must_copy_string(record_string(record, 0)),
					 must_copy_string(record_string(record, 1)), body->probes };
}

char *filters_text(const struct filters *filters, uint32_t probes)
{
	struct error text = {};

	array_for_each(filter, &filters->given)
		if (filter_narrows(filter, probes))
			error_append(&text, "%s--%s%s%s", *text.message ? " " : "", filter->option,
				     *filter->value ? " " : "", filter->value);
	return must_copy_string(text.message);
}

static bool has_all_of(const struct filters *filters, const struct filters *wanted, uint32_t probes)
{
	array_for_each(filter, &wanted->given) {
		bool is_there = !filter_narrows(filter, probes);

		array_for_each(other, &filters->given)
			is_there |= strcmp(other->option, filter->option) == 0 &&
				    strcmp(other->value, filter->value) == 0;
		if (!is_there)
			return false;
	}
	return true;
}

bool filters_are_same(const struct filters *a, const struct filters *b, uint32_t probes)
{
	return has_all_of(a, b, probes) && has_all_of(b, a, probes);
}

void filters_release(struct filters *filters)
{
	array_for_each(filter, &filters->given) {
		free(filter->option);
		free(filter->value);
	}
	array_free(&filters->given);
}

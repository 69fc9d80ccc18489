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

void filters_release(struct filters *filters)
{
	array_for_each(filter, &filters->given) {
		free(filter->option);
		free(filter->value);
	}
	array_free(&filters->given);
}

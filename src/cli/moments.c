#include "cli/moments.h"

#include <errno.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/parse.h"

#define WRONG_ORDER "--to must be later than --from"

static bool is_offset(const char *text, uint64_t *offset_ns)
{
	return text && parse_duration(text + (*text == '-'), offset_ns);
}

int moment_set(char **moment, const char *text, bool is_end, struct error *err)
{
	uint64_t offset_ns;

	if (is_offset(text, &offset_ns) ? is_end && !offset_ns && *text != '-'
					: !is_clock_time(text))
		return error_set(
			err, -EINVAL,
			"expected a time%s from the start, such as 90 or 2m; before the end, such as -10m; or by the clock, such as 03:09 or '2026-12-29 03:09:03'",
			is_end ? " above zero" : "");
	free(*moment);
	*moment = must_copy_string(text);
	return 0;
}

int moments_set(struct moments *moments, char *text, struct error *err)
{
	char *dots = strstr(text, "..");

	if (!dots)
		return error_set(err, -EINVAL,
				 "expected FROM..TO, such as 03:00..03:05, ..30 or -5m..");
	*dots = '\0';

	const char *from = trim(text), *to = trim(dots + strlen(".."));

	return (*from ? moment_set(&moments->from, from, false, err) : 0)
		       ?: (*to ? moment_set(&moments->to, to, true, err) : 0) ?: moments_check_order(moments, err);
}

int moments_check_order(const struct moments *moments, struct error *err)
{
	uint64_t from_ns, to_ns;

	if (is_offset(moments->from, &from_ns) && is_offset(moments->to, &to_ns) &&
	    (*moments->from == '-') == (*moments->to == '-') &&
	    (*moments->from == '-' ? to_ns >= from_ns : to_ns <= from_ns))
		return error_set(err, -EINVAL, WRONG_ORDER);
	return 0;
}

static int find(const char *text, struct time_range span, uint64_t after_ns, uint64_t *time_ns,
		struct error *err)
{
	uint64_t offset_ns;

	if (!is_offset(text, &offset_ns))
		return text ? clock_time_find(text, span, after_ns, time_ns, err) : 0;
	*time_ns = *text == '-' ? span.to_ns - MIN(offset_ns, span.to_ns - span.from_ns)
				: span.from_ns + MIN(offset_ns, UINT64_MAX - span.from_ns);
	return 0;
}

int moments_find(const struct moments *moments, struct time_range span, struct time_range *range,
		 struct error *err)
{
	*range = (struct time_range){ 0, UINT64_MAX };

	int result = find(moments->from, span, 0, &range->from_ns, err)
			     ?: find(moments->to, span, range->from_ns, &range->to_ns, err);

	if (result == 0 && range->to_ns <= range->from_ns && moments->from)
		return error_set(err, -EINVAL, WRONG_ORDER ", and that is %s",
				 format_range(*range).text);
	return result;
}

void moments_release(struct moments *moments)
{
	free(moments->from);
	free(moments->to);
}

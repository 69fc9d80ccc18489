#include "scope/comm_filter.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "base/memory.h"

/* The length of the part that stands for one byte. */
static size_t token_length(const char *pattern)
{
	if (*pattern == '\\' && pattern[1])
		return 2;
	if (*pattern != '[')
		return 1;

	const char *at = pattern + 1 + (pattern[1] == '!' || pattern[1] == '^');

	for (at += *at == ']'; *at && *at != ']'; at++)
		if (at[0] == '[' && at[1] == ':' && strstr(at, ":]"))
			at = strstr(at, ":]") + 1;
	return *at ? (size_t)(at + 1 - pattern) : 1;
}

int comm_filter_add(struct comm_filter *filter, const char *pattern, struct error *err)
{
	/* Each pattern takes the bits after the last one's end. */
	uint64_t position =
		filter->ends ? UINT64_C(1) << 63 >> __builtin_clzll(filter->ends) << 1 : 1;

	filter->starts |= position;
	/* The kernel cuts a name short, so the rest of a longer one cannot be compared. */
	for (size_t bytes = 0; *pattern && position && bytes < COMM_SIZE - 1;
	     pattern += token_length(pattern)) {
		cleanup_free char *token = must(strndup(pattern, token_length(pattern)));

		if (*token == '*') {
			filter->stars |= position;
			continue;
		}
		position <<= 1;
		bytes++;
		for (int byte = 1; byte < 256; byte++)
			if (fnmatch(token, (char[]){ byte, '\0' }, 0) == 0)
				filter->accepts[byte] |= position;
	}
	filter->ends |= position;
	return position
		       ? 0
		       : error_set(
				 err, -E2BIG,
				 "the patterns of --comm may have 63 characters in all; shorten them with *");
}

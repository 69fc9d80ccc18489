#include "scope/name_lists.h"

/* Blanks too, as in "$(docker ps -q)". */
#define SEPARATORS ", \t\r\n"

typedef ARRAY(char *) name_list;

bool name_is_pattern(const char *text)
{
	return strpbrk(text, "*?[");
}

/* The comma of "web-[1,2]" is part of a pattern. */
static size_t item_length(const char *text)
{
	const char *at = text;

	for (; *at && !strchr(SEPARATORS, *at); at++) {
		const char *closing = *at == '[' ? at + 1 + strcspn(at + 1, "[]") : at;

		if (*closing == ']')
			at = closing;
	}
	return at - text;
}

static name_list items_of(const char *text)
{
	name_list items = {};

	while (*(text += strspn(text, SEPARATORS))) {
		size_t length = item_length(text);

		*array_add(&items) = must(strndup(text, length));
		text += length;
	}
	return items;
}

static bool is_exact(const char *text, const struct container *known, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (selection_names_exactly(text, &known[i]))
			return true;
	return false;
}

/* Takes over `text`. With `keeps_whole`, a later container may still have all of it as its name. */
static name_list split(char *text, const struct container *known, size_t count, bool keeps_whole)
{
	name_list items = is_exact(text, known, count) ? (name_list){} : items_of(text);

	if (!items.count || (items.count > 1 && keeps_whole))
		*array_add(&items) = text;
	else
		free(text);
	return items;
}

void name_lists_split(struct selection *selection, const struct container *known, size_t count)
{
	typeof(selection->selectors) selectors = {};
	typeof(selection->excluded) excluded = {};

	array_for_each(selector, &selection->selectors) {
		if (selector->kind != SELECT_CONTAINER) {
			*array_add(&selectors) = *selector;
			continue;
		}

		name_list items = split(selector->text, known, count, selection->wait);

		array_for_each(item, &items) {
			selection->has_name_pattern |=
				name_is_pattern(*item) && !is_exact(*item, known, count);
			*array_add(&selectors) = (struct selector){ SELECT_CONTAINER, *item };
		}
		array_free(&items);
	}
	array_for_each(text, &selection->excluded) {
		name_list items = split(*text, known, count, true);

		array_for_each(item, &items)
			*array_add(&excluded) = *item;
		array_free(&items);
	}
	array_free(&selection->selectors);
	array_free(&selection->excluded);
	selection->selectors = selectors;
	selection->excluded = excluded;
}

size_t name_lists_count_selectors(const struct selection *selection)
{
	size_t count = 0;

	array_for_each(selector, &selection->selectors) {
		name_list items =
			items_of(selector->kind == SELECT_CONTAINER ? selector->text : "");

		count += items.count ?: 1;
		array_for_each(item, &items)
			free(*item);
		array_free(&items);
	}
	return count;
}

bool name_lists_may_have_pattern(const struct selection *selection)
{
	array_for_each(selector, &selection->selectors)
		if (selector->kind == SELECT_CONTAINER && name_is_pattern(selector->text))
			return true;
	return false;
}

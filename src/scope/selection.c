#include "scope/selection.h"

#include <fnmatch.h>
#include <strings.h>

#include "base/cleanup.h"

/* A shorter prefix, such as "db", would sooner or later fit a stranger's random id. */
#define MIN_LATER_PREFIX 12

bool selection_has(const struct selection *selection, enum selector_kind kind)
{
	array_for_each(selector, &selection->selectors)
		if (selector->kind == kind)
			return true;
	return false;
}

bool selection_has_patterns(const struct selection *selection)
{
	return selection_has(selection, SELECT_POD) || selection_has(selection, SELECT_LABEL) ||
	       selection_has(selection, SELECT_IMAGE) || selection->has_name_pattern;
}

bool selection_waits(const struct selection *selection)
{
	return selection->wait || selection->all || selection->host;
}

bool selection_watches(const struct selection *selection)
{
	return selection->all || selection->host || selection->excluded.count ||
	       selection_has_patterns(selection) ||
	       (selection->wait && (selection_has(selection, SELECT_CONTAINER) ||
				    selection_has(selection, SELECT_CGROUP)));
}

static bool matches(const char *pattern, const char *text)
{
	return text && (strcmp(pattern, text) == 0 || fnmatch(pattern, text, 0) == 0);
}

static const char *without_prefix(const char *text)
{
	const char *scheme_end = strstr(text, "://");

	return scheme_end ? scheme_end + strlen("://") : text + (*text == '/');
}

bool selection_names_exactly(const char *text, const struct container *container)
{
	const char *wanted = without_prefix(text);

	/* In a recording, a target may be named by its cgroup's path. */
	return strcmp(text, container->name) == 0 || strcmp(wanted, container->name) == 0 ||
	       strcmp(wanted, container->id) == 0;
}

bool selection_names(const char *text, const struct container *container)
{
	const char *wanted = without_prefix(text);
	size_t length = strlen(wanted);

	return selection_names_exactly(text, container) || matches(wanted, container->name) ||
	       (length >= MIN_LATER_PREFIX && strspn(wanted, "0123456789abcdefABCDEF") == length &&
		strncasecmp(wanted, container->id, length) == 0);
}

static bool is_in_pod(const char *pattern, const struct container *container)
{
	const char *slash = container->pod ? strchr(container->pod, '/') : NULL;

	return matches(pattern, slash && !strchr(pattern, '/') ? slash + 1 : container->pod);
}

/* "nginx" is "HOST/library/nginx:1.27" too. */
static bool has_image(const char *pattern, const struct container *container)
{
	cleanup_free char *image = must_copy_string(container->image ?: "");
	char *last_part = strrchr(image, '/') ?: image;

	for (const char *cut = "@:"; *image; *strchrnul(last_part, *cut++) = '\0') {
		for (const char *part = image; *part; part++)
			if ((part == image || part[-1] == '/') && matches(pattern, part))
				return true;
		if (!*cut)
			break;
	}
	return false;
}

/* KEY alone asks only that the label is there. */
static bool has_label(const char *pattern, const struct container *container)
{
	cleanup_free char *whole = must_format("%s%s", pattern, strchr(pattern, '=') ? "" : "=*");

	array_for_each(label, &container->labels)
		if (matches(whole, *label))
			return true;
	return false;
}

static bool selector_matches(const struct selector *selector, const struct container *container)
{
	switch (selector->kind) {
	case SELECT_CONTAINER:
		return selection_names(selector->text, container);
	case SELECT_POD:
		return is_in_pod(selector->text, container);
	case SELECT_IMAGE:
		return has_image(selector->text, container);
	default:
		return has_label(selector->text, container);
	}
}

/* Two of a kind add up; so do two values of one label. */
static bool are_alternatives(const struct selector *a, const struct selector *b)
{
	size_t key_length = strcspn(a->text, "=");

	return a->kind == b->kind &&
	       (a->kind != SELECT_LABEL || (key_length == strcspn(b->text, "=") &&
					    strncmp(a->text, b->text, key_length) == 0));
}

static bool is_selected(const struct selection *selection, const struct container *container)
{
	bool has_any = false, is_name_met = false;

	array_for_each(selector, &selection->selectors) {
		if (selector->kind != SELECT_CONTAINER && selector->kind < SELECT_POD)
			continue;

		bool is_met = selector->kind == SELECT_CONTAINER && is_name_met;

		array_for_each(other, &selection->selectors)
			is_met = is_met || (are_alternatives(selector, other) &&
					    selector_matches(other, container));
		if (!is_met)
			return false;
		is_name_met |= selector->kind == SELECT_CONTAINER;
		has_any = true;
	}
	return has_any;
}

enum choice selection_choose(const struct selection *selection, const struct container *container)
{
	bool wants_all = selection->all || selection->host;

	array_for_each(pattern, &selection->excluded)
		if (selection_names(*pattern, container))
			return CHOICE_EXCLUDED;
	if (container->is_pause)
		return wants_all ? CHOICE_EXCLUDED : CHOICE_NOT_SELECTED;
	return wants_all || is_selected(selection, container) ? CHOICE_SELECTED
							      : CHOICE_NOT_SELECTED;
}

void selection_release(struct selection *selection)
{
	array_for_each(selector, &selection->selectors)
		free(selector->text);
	array_free(&selection->selectors);
	array_for_each(pattern, &selection->excluded)
		free(*pattern);
	array_free(&selection->excluded);
	free(selection->under);
}

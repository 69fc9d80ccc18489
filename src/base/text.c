#include "base/text.h"

#include <ctype.h>
#include <limits.h>
#include <locale.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/param.h>
#include <wchar.h>
#include <wctype.h>

#include "base/memory.h"

#define MAX_COMPARED_LENGTH 40

/* Output is UTF-8 whatever the user's locale. Returns the locale to go back to. */
static locale_t use_utf8(void)
{
	static locale_t utf8;

	if (!utf8)
		utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
	return uselocale(utf8);
}

/* Printable to the C library, but they turn the rest of the line around. */
static bool changes_direction(wchar_t character)
{
	return (character >= 0x202a && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069);
}

static bool is_kept(wchar_t character, const char *reserved)
{
	if (!reserved)
		return character <= 0x10ffff;
	if (character < 0x80 && strchr(reserved, character))
		return false;
	return iswprint(character) && !changes_direction(character);
}

static char *escape(const char *bytes, const char *reserved)
{
	size_t left = strlen(bytes);
	char *text = must(malloc(left * 4 + 1)), *end = text;
	locale_t previous = use_utf8();

	while (left) {
		mbstate_t state = {};
		wchar_t character;
		size_t length = mbrtowc(&character, bytes, left, &state);

		if (length <= left && is_kept(character, reserved)) {
			end = mempcpy(end, bytes, length);
		} else {
			length = 1;
			end += sprintf(end, "\\x%02x", (unsigned char)*bytes);
		}
		bytes += length;
		left -= length;
	}
	*end = '\0';
	uselocale(previous);
	return text;
}

char *text_as_utf8(const char *bytes)
{
	return escape(bytes, NULL);
}

char *text_as_printable(const char *bytes, const char *reserved)
{
	return escape(bytes, reserved);
}

int text_width(const char *text)
{
	size_t capacity = strlen(text) + 1;
	wchar_t *wide = must(calloc(capacity, sizeof(*wide)));
	locale_t previous = use_utf8();

	mbstowcs(wide, text, capacity);

	int width = wcswidth(wide, capacity);

	uselocale(previous);
	free(wide);
	return width;
}

size_t text_fitting(const char *text, int columns)
{
	locale_t previous = use_utf8();
	size_t size = 0;
	wchar_t character;

	for (ssize_t length;
	     (length = mbrtowc(&character, text + size, MB_LEN_MAX, &(mbstate_t){})) > 0 &&
	     (columns -= wcwidth(character)) >= 0;)
		size += length;
	uselocale(previous);
	return size;
}

size_t text_edit_distance(const char *typed, const char *name)
{
	size_t length = strnlen(typed, MAX_COMPARED_LENGTH), row[MAX_COMPARED_LENGTH + 1];

	for (size_t i = 0; i <= length; i++)
		row[i] = i;
	for (; *name; name++) {
		size_t diagonal = row[0]++;

		for (size_t i = 1; i <= length; i++) {
			size_t replaced = diagonal + (tolower((unsigned char)typed[i - 1]) !=
						      tolower((unsigned char)*name));

			diagonal = row[i];
			row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
		}
	}
	return row[length];
}

bool text_is_plain_word(const char *text)
{
	return !text[strspn(
		text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:=")];
}

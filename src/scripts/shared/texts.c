#include "scripts/shared/texts.h"

#include <stdint.h>
#include <sys/param.h>

#include "base/memory.h"

#define MAX_CHARACTER 0x10ffff
#define MAX_BYTES_PER_CHARACTER 4

/* iconv() would have to load a module, which the worker cannot. */
static char *put_utf8(char *end, uint32_t character)
{
	int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

	*end++ = more ? 0xff80 >> more | character >> 6 * more : character;
	while (more--)
		*end++ = 0x80 | (character >> 6 * more & 0x3f);
	return end;
}

char *script_text(const struct script_code *code, enum script_part part)
{
	const struct script_text *text = &code->texts[part];
	const char *bytes = (const char *)text->words, *cut = text->is_cut ? "..." : "";
	size_t size = MIN(text->size, SCRIPT_TEXT_SIZE), width = MIN(text->width, sizeof(uint32_t));
	char spelled[SCRIPT_TEXT_SIZE * MAX_BYTES_PER_CHARACTER + 1], *end = spelled;

	if (!width)
		end = mempcpy(end, bytes, size);
	for (size_t at = 0; width && at + width <= size; at += width) {
		uint32_t character = 0;

		memcpy(&character, bytes + at, width);
		end = put_utf8(end, MIN(character, MAX_CHARACTER));
	}
	*end = '\0';
	return part == SCRIPT_FILE ? must_format("%s%s", cut, spelled)
				   : must_format("%s%s", spelled, cut);
}

#include "isolation/parsed_file.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "base/table.h"
#include "symbols/elf_sections.h"

/* It is kept for so long after its last use, or for so many times as long as it took. */
#define MIN_KEPT_NS (10 * NS_PER_SECOND)
#define KEPT_FACTOR 200

static struct table all;

struct parsed_file *parsed_file_join(uint64_t number)
{
	struct parsed_file *parsed =
		table_find_or_add(&all, &number, sizeof(number), sizeof(*parsed));

	parsed->users++;
	return parsed;
}

static void forget(struct parsed_file *parsed)
{
	free(parsed->program);
	rule_source_free(parsed->rules);
	binary_free(parsed->binary);
	*parsed = (struct parsed_file){ .users = parsed->users };
}

void parsed_file_leave(struct parsed_file *parsed, int fd)
{
	if (!parsed)
		return;
	if (!--parsed->users || parsed->fd == fd)
		forget(parsed);
	if (!parsed->users)
		table_remove(&all, parsed);
}

bool parsed_file_open(struct parsed_file *parsed, Elf *elf, int fd)
{
	parsed->used_ns = monotonic_ns();
	if (parsed->binary || elf_is_hollow(elf, fd)) {
		elf_end(elf);
	} else {
		parsed->binary = binary_new(elf);
		parsed->fd = fd;
	}
	return parsed->binary;
}

bool parsed_file_rest(struct parsed_file *parsed)
{
	if (!parsed->binary ||
	    monotonic_ns() - parsed->used_ns < MAX(MIN_KEPT_NS, parsed->work_ns * KEPT_FACTOR))
		return false;
	forget(parsed);
	return true;
}

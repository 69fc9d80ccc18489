#include <inttypes.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "view/text.h"

#define RANDOM_ID_LENGTH 64
/* One long name does not push the other rows off the screen. */
#define MAX_ALIGNED_WIDTH 48
#define MAX_COLUMNS (NAMESPACE_COUNT + 2)

/* The first row is the heading. A column with only empty cells below it is left out. */
struct row {
	char *cells[MAX_COLUMNS];
	size_t count;
};

typedef ARRAY(struct row) row_array;

static void add_cell(struct row *row, const char *bytes)
{
	row->cells[row->count++] = text_as_printable(bytes, "");
}

static void add_number(struct row *row, uint64_t number)
{
	row->cells[row->count++] = number ? must_format("%" PRIu64, number) : must_copy_string("");
}

static void print_and_release(row_array *rows, const struct output *output)
{
	int widths[MAX_COLUMNS] = {};
	size_t last = 0;

	for (size_t column = 0; column < rows->items->count; column++) {
		for (size_t i = 1; i < rows->count; i++)
			widths[column] =
				MAX(widths[column], MIN(text_width(rows->items[i].cells[column]),
							MAX_ALIGNED_WIDTH));
		if (widths[column]) {
			widths[column] =
				MAX(widths[column], text_width(rows->items->cells[column]));
			last = column;
		}
	}
	array_for_each(row, rows) {
		for (size_t column = 0; column < row->count; column++) {
			if (widths[column]) {
				print_padded(output, *row->cells[column] ? row->cells[column] : "-",
					     column == last ? 0 : -widths[column]);
				fputs(column == last ? "\n" : "  ", output->file);
			}
			free(row->cells[column]);
		}
	}
	array_free(rows);
}

static void add_identity(struct row *row, char *const *strings)
{
	const char *id = strings[TARGET_ID];
	cleanup_free char *shown = must(
		strndup(id, strspn(id, "0123456789abcdef") == RANDOM_ID_LENGTH ? SHORT_ID_LENGTH
									       : strlen(id)));

	add_cell(row, shown);
	add_cell(row, strings[TARGET_NAME]);
}

static void print_containers(const struct listing *listing, const struct output *output)
{
	static const char *const headings[] = { "ID",	 "NAME", "RUNTIME", "POD",
						"IMAGE", "PID",	 "CGROUP" };
	row_array rows = {};
	struct row *row = array_add(&rows);

	for (size_t i = 0; i < COUNT_OF(headings); i++)
		add_cell(row, headings[i]);
	array_for_each(listed, &listing->containers) {
		char *const *strings = listed->target.strings;

		row = array_add(&rows);
		add_identity(row, strings);
		add_cell(row, strings[TARGET_RUNTIME]);
		add_cell(row, strings[TARGET_POD]);
		add_cell(row, strings[TARGET_IMAGE]);
		add_number(row, listed->target.facts.pid);
		add_cell(row, strings[TARGET_CGROUP]);
	}
	print_and_release(&rows, output);
}

/* All namespaces are files of one file system. 0 if none could be read. */
static uint64_t namespace_device(const struct listing *listing)
{
	array_for_each(listed, &listing->containers)
		if (listed->target.facts.namespaces[NAMESPACE_PID].ino)
			return listed->target.facts.namespaces[NAMESPACE_PID].dev;
	return 0;
}

static void print_namespaces(const struct listing *listing, const struct output *output)
{
	uint64_t device = namespace_device(listing);
	row_array rows = {};

	if (!device)
		return;
	fprintf(output->file, "\nNamespace inodes, on device %" PRIu64 ":\n", device);

	struct row *row = array_add(&rows);

	add_cell(row, "ID");
	add_cell(row, "NAME");
	for (int kind = 0; kind < NAMESPACE_COUNT; kind++)
		add_cell(row, namespace_names[kind]);
	array_for_each(listed, &listing->containers) {
		row = array_add(&rows);
		add_identity(row, listed->target.strings);
		for (int kind = 0; kind < NAMESPACE_COUNT; kind++)
			add_number(row, listed->target.facts.namespaces[kind].ino);
	}
	print_and_release(&rows, output);
}

void view_list_text(const struct listing *listing, const struct output *output)
{
	if (listing->containers.count) {
		print_containers(listing, output);
		print_namespaces(listing, output);
	} else if (listing->trouble) {
		fputs("No running container can be seen from here.\n", output->file);
	} else if (listing->stopped_count) {
		fprintf(output->file, "No container is running; %s %s stopped.\n",
			format_count(listing->stopped_count).text,
			listing->stopped_count == 1 ? "is" : "are");
	} else {
		fputs("No container is known to Docker, podman, containerd, CRI-O, runc, crun, LXC or systemd-nspawn.\n",
		      output->file);
	}
}

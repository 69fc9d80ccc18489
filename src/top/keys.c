#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "top/screen.h"

#define ESCAPE 27
#define DELETE 127
#define CONTROL(letter) ((letter)&0x1f)
#define FAR 1000000

const struct key_help key_helps[] = {
	{ "Up Down j k", "move; so do PgUp, PgDn, Home and End" },
	{ "Enter", "open a container; there, fold or unfold a call" },
	{ "Esc", "go back, or clear the filter" },
	{ "o", "sort: worst, CPU, requests, p99, name" },
	{ "/", "filter by name, image or finding; in a container, search its calls" },
	{ "n", "the next call that matches" },
	{ "Left Right", "fold and unfold a call" },
	{ "Tab", "the next part of a container" },
	{ "w", "calls by CPU time, or by blocked time" },
	{ "p Space", "pause the screen, and go on" },
	{ "s", "save the last minute as a recording, in this folder" },
	{ "?", "show or hide this" },
	{ "q", "quit" },
	{},
};

static void save(struct screen *screen)
{
	struct board *board = screen->board;

	if (!board->history.count) {
		error_format(&screen->message, "There is nothing to save yet.");
		return;
	}

	struct clock_text name =
		format_clock("ctbpf-top-%Y%m%d-%H%M%S.rec", trace_range(&board->trace).to_ns);

	error_format(&screen->message, "Saving %s", name.text);
	screen_draw(screen);

	cleanup_fd int fd = file_open(O_WRONLY | O_CREAT | O_EXCL, "%s", name.text);
	int result = fd < 0 ? -errno : board_save(board, fd);

	if (result < 0 && fd >= 0)
		unlink(name.text);
	if (result < 0)
		error_format(&screen->message, "Cannot save %s: %s", name.text, strerror(-result));
	else
		error_format(
			&screen->message, "Saved %s. To see it: ctbpf report %s",
			format_duration(board->trace.to_ns - board->history.items->from_ns, false)
				.text,
			name.text);
}

static void find_next(struct screen *screen)
{
	size_t found = *screen->search
			       ? outline_find(&screen->outline, screen->line, screen->search)
			       : screen->line;

	if (found == SIZE_MAX)
		error_format(&screen->message, "No call matches '%s'.", screen->search);
	else
		screen->line = found;
}

static void type(struct screen *screen, int key)
{
	char *text = screen->typing;
	size_t length = strlen(text);

	if (key == KEY_BACKSPACE || key == DELETE || key == CONTROL('h')) {
		/* All the bytes of the last character. */
		while (length && (text[--length] & 0xc0) == 0x80)
			;
		text[length] = '\0';
	} else if (key == ESCAPE || key == CONTROL('u')) {
		*text = '\0';
	} else if (key >= ' ' && key <= UINT8_MAX && length + 1 < MAX_TYPED) {
		text[length] = (char)key;
		text[length + 1] = '\0';
	}
	if (key == ESCAPE || key == '\n' || key == KEY_ENTER)
		screen->typing = NULL;
	if (!screen->is_opened)
		screen_update(screen);
	else if (!screen->typing)
		find_next(screen);
}

static void choose_row(struct screen *screen, long index)
{
	if (!screen->listed.count)
		return;
	screen->row = MIN(MAX(index, 0), (long)screen->listed.count - 1);
	free(screen->chosen_key);
	screen->chosen_key = must_copy_string(screen->listed.items[screen->row]->key);
}

static void move_by(struct screen *screen, int distance)
{
	const struct outline *outline = &screen->outline;
	int step = distance < 0 ? -1 : 1;

	if (!screen->is_opened)
		choose_row(screen, (long)screen->row + distance);
	for (size_t at = screen->line + step;
	     screen->is_opened && distance && at < outline->lines.count; at += step) {
		if (outline->lines.items[at].is_shown) {
			screen->line = at;
			distance -= step;
		}
	}
}

/* How far it moves the cursor. */
static int distance_of(int key)
{
	int page = MAX(LINES - 4, 1);

	return key == KEY_UP || key == 'k'     ? -1
	       : key == KEY_DOWN || key == 'j' ? 1
	       : key == KEY_PPAGE	       ? -page
	       : key == KEY_NPAGE	       ? page
	       : key == KEY_HOME	       ? -FAR
	       : key == KEY_END		       ? FAR
					       : 0;
}

static void press_in_list(struct screen *screen, int key)
{
	if (key == 'o') {
		screen->order = (screen->order + 1) % ORDER_COUNT;
	} else if (key == ESCAPE) {
		*screen->filter = '\0';
		free(take_pointer(screen->chosen_key));
	} else if ((key == '\n' || key == KEY_ENTER || key == KEY_RIGHT) && screen->listed.count) {
		choose_row(screen, screen->row);
		outline_release(&screen->outline);
		screen->is_opened = true;
		screen->line = screen->first_line = 0;
	}
	screen_update(screen);
}

static void go_to_next_part(struct screen *screen)
{
	const struct outline *outline = &screen->outline;

	do
		screen->line = (screen->line + 1) % outline->lines.count;
	while (screen->line && outline->lines.items[screen->line].kind != LINE_HEADING);
	/* So that what is below the heading shows. */
	screen->first_line = screen->line;
}

static void press_in_outline(struct screen *screen, int key)
{
	struct outline *outline = &screen->outline;
	const struct line *line = &outline->lines.items[screen->line];
	bool folds = line_has_callees(outline, line);

	if (key == ESCAPE || key == KEY_BACKSPACE) {
		screen->is_opened = false;
	} else if (key == 'w') {
		outline->shows_waits = !outline->shows_waits;
		screen_update(screen);
	} else if (key == 'n') {
		find_next(screen);
	} else if (key == '\t') {
		go_to_next_part(screen);
	} else if (key == KEY_LEFT && !(folds && line->is_open)) {
		screen->line = line->caller == SIZE_MAX ? screen->line : line->caller;
	} else if (folds &&
		   (key == KEY_LEFT || key == KEY_RIGHT || key == '\n' || key == KEY_ENTER)) {
		outline_set_open(outline, screen->line, key == KEY_RIGHT || !line->is_open);
	}
}

void screen_press(struct screen *screen, int key)
{
	if (key == KEY_RESIZE)
		return;
	*screen->message.message = '\0';
	if (screen->typing) {
		type(screen, key);
	} else if (key == 'q' || key == 'Q') {
		screen->wants_end = true;
	} else if (screen->shows_help || key == '?') {
		screen->shows_help = !screen->shows_help;
	} else if (key == CONTROL('l')) {
		clearok(curscr, true);
	} else if (key == 'p' || key == ' ') {
		screen->is_paused = !screen->is_paused;
	} else if (key == 's') {
		save(screen);
	} else if (key == '/') {
		screen->typing = screen->is_opened ? screen->search : screen->filter;
		*screen->search = '\0';
	} else if (distance_of(key)) {
		move_by(screen, distance_of(key));
	} else {
		(screen->is_opened ? press_in_outline : press_in_list)(screen, key);
	}
}

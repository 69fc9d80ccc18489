#include <curses.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "top/screen.h"
#include "top/table.h"
#include "view/findings.h"

#define SUMMARY_ROWS 3

static const short part_colours[PART_IDLE] = {
	[PART_RUNNING] = COLOR_GREEN,	 [PART_RUNQUEUE] = COLOR_YELLOW,
	[PART_THROTTLED] = COLOR_YELLOW, [PART_DISK] = COLOR_MAGENTA,
	[PART_LOCK] = COLOR_RED,	 [PART_NETWORK] = COLOR_CYAN,
	[PART_MEMORY] = COLOR_MAGENTA,	 [PART_STALLED] = COLOR_RED,
};

/* Every text goes through here, so that none can move the cursor. Returns how many bytes did fit.
 */
static size_t put(int y, attr_t style, const char *bytes)
{
	cleanup_free char *text = text_as_printable(bytes, "");
	size_t size = text_fitting(text, COLS);

	if (y < 0 || y >= LINES)
		return size;
	attrset(style);
	mvhline(y, 0, ' ' | style, COLS);
	mvaddnstr(y, 0, text, size);
	attrset(A_NORMAL);
	return size;
}

static void draw_title(const struct screen *screen)
{
	static const char *const orders[ORDER_COUNT] = { "worst first", "by CPU", "by requests",
							 "by p99", "by name" };
	const struct board *board = screen->board;
	size_t troubled = 0;
	struct error title = { "ctbpf top" };

	array_for_each(row, &board->rows)
		troubled += row->rule != NULL;
	if (board->has_interval)
		error_append(&title, "  %s",
			     format_clock("%T %Z", trace_range(&board->trace).to_ns).text);
	if (screen->is_paused)
		error_append(&title, "  PAUSED");
	if (table_count(&board->trace.lost))
		error_append(&title, "  LOST: %s",
			     format_count(tally_total(&board->trace.lost)).text);
	if (board->has_interval && !screen->is_opened)
		error_append(&title, "  %zu of %zu with findings, %s", troubled, board->rows.count,
			     orders[screen->order]);
	if (*screen->filter && !screen->is_opened)
		error_append(&title, ", with '%s'", screen->filter);
	put(0, A_BOLD | (table_count(&board->trace.lost) ? COLOR_PAIR(COLOR_RED) : 0),
	    title.message);
}

static void draw_footer(const struct screen *screen)
{
	cleanup_free char *prompt =
		screen->typing ? must_format("%s: %s_", screen->is_opened ? "Search" : "Filter",
					     screen->typing)
			       : NULL;
	const char *hint =
		screen->shows_help ? "Any key goes back."
		: screen->is_opened
			? "Esc back  Tab next part  Enter fold  / search  w CPU or waits  ? keys  q quit"
			: "Enter open  o sort  / filter  p pause  s save  ? keys  q quit";

	put(LINES - 1, A_REVERSE,
	    prompt
		    ?: *screen->message.message ? screen->message.message
						: hint);
}

static size_t scrolled_to(size_t first, size_t cursor, size_t count, int rows)
{
	size_t room = MAX(rows, 1);

	first = MIN(first, count > room ? count - room : 0);
	return cursor < first ? cursor : cursor >= first + room ? cursor - room + 1 : first;
}

static void colour_bar(int y, int x)
{
	for (int column = x; column < MIN(x + BAR_COLUMNS, COLS); column++) {
		const char *letter = strchr(part_letters, mvinch(y, column) & A_CHARTEXT);

		if (letter && *letter)
			mvchgat(y, column, 1, A_BOLD, part_colours[letter - part_letters], NULL);
	}
}

static void draw_summary(const struct row *row, int y)
{
	cleanup_free char *summary = text_as_printable(row->summary ?: "", "");

	for (char *rest = summary; *rest && y < LINES - 1; y++) {
		size_t size = text_fitting(rest, COLS);
		char *blank = rest[size] ? memrchr(rest, ' ', size) : NULL;

		if (blank)
			*blank = '\0';
		rest += put(y, A_NORMAL, rest) + (blank != NULL);
	}
}

static void draw_list(struct screen *screen)
{
	struct layout layout = layout_for(screen->board, COLS);
	cleanup_free char *heading = table_heading(layout);
	int summary_rows = LINES >= 4 * SUMMARY_ROWS ? SUMMARY_ROWS : 0,
	    rows = LINES - 3 - summary_rows;

	put(1, A_UNDERLINE, heading);
	if (!screen->listed.count) {
		put(2, A_NORMAL,
		    !screen->board->has_interval ? "Measuring."
		    : screen->board->rows.count	 ? "Nothing matches the filter. Esc clears it."
						 : "No container is running.");
		return;
	}
	screen->first_row = scrolled_to(screen->first_row, screen->row, screen->listed.count, rows);
	for (size_t index = screen->first_row;
	     index < screen->listed.count && (int)(index - screen->first_row) < rows; index++) {
		const struct row *row = screen->listed.items[index];
		cleanup_free char *line = table_line(row, layout, &screen->output);
		int y = 2 + index - screen->first_row;

		put(y, (index == screen->row ? A_REVERSE : 0) | (row->rule ? A_BOLD : 0), line);
		if (index != screen->row)
			colour_bar(y, layout.bar_at);
	}
	draw_summary(screen->listed.items[screen->row], LINES - 1 - summary_rows);
}

static void draw_outline(struct screen *screen)
{
	const struct outline *outline = &screen->outline;
	size_t count = 0, cursor = 0, place = 0;
	int y = 1;

	for (size_t index = 0; index < outline->lines.count; index++) {
		cursor = index == screen->line ? count : cursor;
		count += outline->lines.items[index].is_shown;
	}
	screen->first_line = scrolled_to(screen->first_line, cursor, count, LINES - 2);
	array_for_each(line, &outline->lines) {
		if (!line->is_shown || place++ < screen->first_line || y >= LINES - 1)
			continue;

		cleanup_free char *text = outline_text(outline, line);
		bool matches = *screen->search && line->kind == LINE_CALL &&
			       strcasestr(line->text, screen->search);

		put(y++,
		    (place - 1 == cursor ? A_REVERSE : 0) |
			    (line->kind == LINE_HEADING ? A_UNDERLINE : 0) |
			    (matches ? A_BOLD | COLOR_PAIR(COLOR_MAGENTA) : 0),
		    text);
	}
}

static void draw_help(void)
{
	struct error line;
	int y = 2;

	for (const struct key_help *help = key_helps; help->keys; help++) {
		error_format(&line, "%-12s %s", help->keys, help->meaning);
		put(y++, A_NORMAL, line.message);
	}
	put(y + 1, A_NORMAL,
	    "TIME has a letter for each tenth of its requests' time, or else of its threads':");
	y += 2;
	for (int part = 0; part < PART_IDLE; part++) {
		if (part % 4 == 0)
			*line.message = '\0';
		error_append(&line, "  %c %-12s", part_letters[part], part_names[part]);
		put(y + part / 4, A_NORMAL, line.message);
	}
	put(y + 2, A_NORMAL,
	    "Figures are of the last interval, and findings of the last five seconds.");
}

void screen_draw(struct screen *screen)
{
	erase();
	if (screen->shows_help)
		draw_help();
	else
		(screen->is_opened ? draw_outline : draw_list)(screen);
	draw_title(screen);
	draw_footer(screen);
	refresh();
}

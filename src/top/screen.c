#include "top/screen.h"

#include <curses.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "top/terminal.h"

static int compare_listed(const void *left, const void *right, void *order)
{
	const struct row *a = *(void *const *)left, *b = *(void *const *)right;
	const int by_order[ORDER_COUNT] = {
		[ORDER_CPU] = compare_numbers(b->cpus, a->cpus),
		[ORDER_REQUESTS] = compare_numbers(b->requests_per_second, a->requests_per_second),
		[ORDER_P99] = compare_numbers(b->p99_ns, a->p99_ns),
		[ORDER_NAME] = strcmp(a->name, b->name),
	};

	return by_order[*(enum order *)order] ?: compare_numbers(a, b);
}

static bool passes(const struct row *row, const char *filter)
{
	return strcasestr(row->name, filter) ||
	       strcasestr(row->target->strings[TARGET_IMAGE], filter) ||
	       (row->rule && strcasestr(row->rule->name, filter));
}

/* Returns the chosen row, or NULL. */
static const struct row *update_list(struct screen *screen)
{
	const struct row *chosen = NULL;

	screen->listed.count = 0;
	array_for_each(row, &screen->board->rows) {
		if (passes(row, screen->filter))
			*array_add(&screen->listed) = row;
		if (!chosen && screen->chosen_key && strcmp(row->key, screen->chosen_key) == 0)
			chosen = row;
	}
	if (screen->listed.count)
		qsort_r(screen->listed.items, screen->listed.count, sizeof(*screen->listed.items),
			compare_listed, &screen->order);
	screen->row = 0;
	for (size_t i = 0; i < screen->listed.count; i++)
		screen->row = screen->listed.items[i] == chosen ? i : screen->row;
	return chosen;
}

void screen_update(struct screen *screen)
{
	struct outline *outline = &screen->outline;
	const struct row *chosen = update_list(screen);
	uint64_t id =
		screen->line < outline->lines.count ? outline->lines.items[screen->line].id : 0;

	screen->output.width = COLS;
	if (!screen->is_opened)
		return;
	outline_fill(outline, screen->board, chosen, &screen->output);
	screen->line = MIN(screen->line, outline->lines.count - 1);
	array_for_each(line, &outline->lines)
		screen->line =
			line->id == id ? (size_t)(line - outline->lines.items) : screen->line;
	while (!outline->lines.items[screen->line].is_shown)
		screen->line--;
}

/* Returns false once the trace has ended. */
static bool take_news(struct screen *screen, bool *has_changed)
{
	step_list steps = {};
	bool goes_on = feed_take(screen->feed, screen->is_paused ? NULL : &steps);

	array_for_each(step, &steps)
		screen->has_failed |= !board_take(screen->board, step);
	if (steps.count && !screen->has_failed) {
		board_judge(screen->board);
		screen_update(screen);
		*has_changed = true;
	}
	array_free(&steps);
	return goes_on;
}

static void *run(void *context)
{
	struct screen *screen = context;
	struct pollfd sources[] = { { .fd = STDIN_FILENO, .events = POLLIN },
				    { .fd = screen->signal_fd, .events = POLLIN },
				    { .fd = screen->feed->fd, .events = POLLIN } };
	bool has_changed = true, goes_on = true;

	screen_update(screen);
	while (!screen->wants_end && (goes_on = take_news(screen, &has_changed)) &&
	       !screen->has_failed) {
		if (has_changed)
			screen_draw(screen);
		if (poll(sources, COUNT_OF(sources), -1) < 0)
			continue;
		has_changed = sources[0].revents || sources[1].revents;
		if (sources[1].revents) {
			terminal_answer(screen->signal_fd);
			screen_update(screen);
		}
		for (int key; has_changed && (key = getch()) != ERR;)
			screen_press(screen, key);
		screen->wants_end |= sources[0].revents & (POLLHUP | POLLERR | POLLNVAL);
	}
	terminal_leave();
	/* The trace ends as it does for any other command. */
	if (goes_on)
		kill(getpid(), SIGTERM);
	return NULL;
}

int screen_start(struct screen *screen, struct error *err)
{
	terminal_enter();
	errno = pthread_create(&screen->thread, NULL, run, screen);
	if (!errno)
		return 0;

	int result = error_from_errno(err, "cannot start a thread");

	terminal_leave();
	return result;
}

void screen_join(struct screen *screen)
{
	feed_end(screen->feed);
	pthread_join(screen->thread, NULL);
	outline_release(&screen->outline);
	array_free(&screen->listed);
	free(screen->chosen_key);
}

/* The state of `top`'s screen. keys.c changes it, drawing.c shows it, and screen.c runs both. */
#pragma once

#include "top/feed.h"
#include "top/outline.h"

#define MAX_TYPED 80

enum order {
	ORDER_WORST,
	ORDER_CPU,
	ORDER_REQUESTS,
	ORDER_P99,
	ORDER_NAME,
	ORDER_COUNT,
};

struct screen {
	/* Set by the caller. */
	struct board *board;
	struct feed *feed;
	struct output output;
	int signal_fd;

	pthread_t thread;
	bool has_failed;

	enum order order;
	bool is_paused, shows_help, wants_end;
	/* The filter of the list, and the search of the tree; and which of them is being typed. */
	char filter[MAX_TYPED], search[MAX_TYPED], *typing;
	struct error message; /* until the next key */

	/* The board's rows that pass the filter, in order. */
	ARRAY(const struct row *) listed;
	/* Until a row is chosen, the cursor stays on the first. */
	char *chosen_key;
	size_t row, first_row;

	bool is_opened;
	struct outline outline;
	size_t line, first_line; /* the second counts only those that are shown */
};

/* Starts the thread, which runs until the feed or the user ends it. */
int screen_start(struct screen *screen, struct error *err);
void screen_join(struct screen *screen);

/* After the board, the order, the filter or the size has changed. */
void screen_update(struct screen *screen);
void screen_press(struct screen *screen, int key);
void screen_draw(struct screen *screen);

/* What `?` lists. It ends with one that has no keys. */
extern const struct key_help {
	const char *keys, *meaning;
} key_helps[];

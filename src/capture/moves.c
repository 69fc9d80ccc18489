#include "capture/moves.h"

int moves_check(struct tracer *tracer, struct error *err)
{
	return program_iterate(tracer->loader.bpf->progs.move_check_all, 1, NULL, NULL, err);
}

static void put_move(struct tracer *tracer, const struct move_event *move, enum move_kind kind,
		     enum tag tag)
{
	struct move_record record = { .thread = record_thread_from(&move->thread), .kind = kind };

	record.thread.target = tag;
	memcpy(record.namespaces, move->namespaces, sizeof(record.namespaces));
	trace_put(tracer, &move->thread, RECORD_MOVE, trace_time(tracer, move->header.time_ns),
		  &record);
}

void moves_handle(struct tracer *tracer, const struct event *event)
{
	const struct move_event *move = (const void *)event;

	if (event->type != EVENT_MOVE)
		return;

	enum tag from = move->from_target, to = move->thread.target;
	enum target_number route = routes_get(&tracer->routes, to);

	if (from != to &&
	    (route == ROUTE_UNDECIDED || route != routes_get(&tracer->routes, from))) {
		put_move(tracer, move, MOVE_LEFT, from);
		put_move(tracer, move, MOVE_ENTERED, to);
	} else if (move->has_new_namespaces) {
		put_move(tracer, move, MOVE_NAMESPACES, to);
	}
}

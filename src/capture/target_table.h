/* The targets of a running trace: numbers them, tells the kernel of them, and sees them end. */
#pragma once

#include "capture/probe.h"
#include "scope/freezer.h"

struct target_entry {
	struct target target;
	enum tag tag;
	enum target_number number; /* in the stream, or ROUTE_NOWHERE */
	enum target_state state;
	struct freezer freezer; /* open between updates only for `why` */
	uint64_t intervals;	/* that have ended with it */
	bool is_installed;
	/* A namespace that has had a process in it ends with its last one. */
	bool has_been_inhabited;
};

struct target_table {
	struct tracer *tracer;
	struct table entries; /* by tag; only those that have not ended */
	size_t selected_count;
	size_t part_count; /* of those */
	/* What a target keeps across restarts, to its number and the tag that it last had. */
	struct table by_name;
	/* The numbers that ended last, oldest first, to their keys in `by_name`. */
	struct table ended;
	enum target_number last_number;
	enum target_number host_number;
	uint64_t left_out;
	/* Called for each selected target, once it is in the stream. */
	void (*introduce)(void *listener, const struct target_entry *entry);
	void *listener;
};

/* Takes over the scope's targets. Before anything is attached. */
int target_table_install(struct target_table *targets, struct tracer *tracer, struct scope *scope,
			 struct error *err);
/* Once the stream has started. */
void target_table_announce(struct target_table *targets);
void target_table_release(struct target_table *targets);

/* Takes over a target that was found later. Returns NULL if there is no room for it. */
const struct target_entry *target_table_add(struct target_table *targets, struct target *target);
/* The same for a part, which has its tag. With no room, its results go to the number `whole`. */
const struct target_entry *target_table_add_part(struct target_table *targets,
						 struct target *target, enum tag tag,
						 enum target_number whole);
/* NULL if it has ended. */
struct target_entry *target_table_numbered(const struct target_table *targets,
					   enum target_number number);
/* Announces a cgroup that has come and gone, and returns its number. */
enum target_number target_table_add_vanished(struct target_table *targets, const char *path,
					     uint64_t cgroup_id);
void target_table_advise(struct target_table *targets, const struct target_entry *entry,
			 const char *advice);

/* Each costs more than the one before. */
enum update {
	UPDATE_ENDED,
	UPDATE_NAMESPACES,
	UPDATE_ALL, /* frozen targets too, which `why` looks for at each update */
};

void target_table_update(struct target_table *targets, enum update update);

/* The targets of a running trace: numbers them, tells the kernel of them, and sees them end. */
#pragma once

#include "capture/probe.h"
#include "scope/freezer.h"

struct member {
	struct target target;
	uint32_t tag;
	uint32_t number; /* in the stream, or ROUTE_NOWHERE */
	enum target_state state;
	struct freezer freezer; /* open between updates only for `why` */
	bool is_installed;
	/* A namespace that has had a process in it ends with its last one. */
	bool has_been_inhabited;
};

struct roster {
	struct tracer *tracer;
	struct table members; /* by tag; only those that have not ended */
	size_t selected_count;
	size_t part_count; /* of those */
	/* What a target keeps across restarts, to its number and the tag that it last had. */
	struct table by_name;
	/* The numbers that ended last, oldest first, to their keys in `by_name`. */
	struct table ended;
	uint32_t last_number;
	uint32_t host_number;
	uint64_t left_out;
	/* Called for each selected target, once it is in the stream. */
	void (*introduce)(void *listener, const struct member *member);
	void *listener;
};

/* Takes over the scope's targets. Before anything is attached. */
int roster_install(struct roster *roster, struct tracer *tracer, struct scope *scope,
		   struct error *err);
/* Once the stream has started. */
void roster_announce(struct roster *roster);
void roster_release(struct roster *roster);

/* Takes over a target that was found later. Returns NULL if there is no room for it. */
const struct member *roster_add(struct roster *roster, struct target *target);
/* The same for a part, which has its tag. With no room, its results go to the number `whole`. */
const struct member *roster_add_part(struct roster *roster, struct target *target, uint32_t tag,
				     uint32_t whole);
/* NULL if it has ended. */
struct member *roster_numbered(const struct roster *roster, uint32_t number);
/* Announces a cgroup that has come and gone, and returns its number. */
uint32_t roster_add_vanished(struct roster *roster, const char *path, uint64_t cgroup_id);
void roster_advise(struct roster *roster, const struct member *member, const char *advice);

/* Each costs more than the one before. */
enum update {
	UPDATE_ENDED,
	UPDATE_NAMESPACES,
	UPDATE_ALL, /* frozen targets too, which `why` looks for at each update */
};

void roster_update(struct roster *roster, enum update update);

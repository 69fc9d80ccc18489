#include "capture/roster.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "capture/filter.h"
#include "scope/namespaces.h"

/* A restart after this many other targets have ended is a new target. */
#define MAX_REMEMBERED 256

struct named {
	uint32_t number;
	uint32_t tag;
};

static struct member *find(const struct roster *roster, uint32_t tag)
{
	return table_find(&roster->members, &tag, sizeof(tag));
}

static char *lasting_name(const struct target *target)
{
	if (!target->runtime)
		return must_format("%d\n%s", target->kind, target->id);
	return must_format("%s\n%s\n%s", target->runtime, target->pod ?: "", target->name);
}

static void put_target(struct roster *roster, const struct target *target, uint32_t number)
{
	struct target_record record = { .target = number,
					.pid = target->pid,
					.cgroup_id = target->cgroup.id };

	memcpy(record.namespaces, target->namespaces, sizeof(record.namespaces));
	stream_put(roster->tracer->routes.outlet, RECORD_TARGET, trace_now(roster->tracer), &record,
		   target->id, target->name, target->runtime, target->pod, target->image,
		   target->cgroup.path);
}

static void put_state(struct roster *roster, uint32_t number, enum target_state state)
{
	if (number != ROUTE_NOWHERE)
		stream_put(roster->tracer->routes.outlet, RECORD_TARGET_STATE,
			   trace_now(roster->tracer),
			   (&(struct target_state_record){ number, state }));
}

static bool has_ended(const struct roster *roster, const struct member *member)
{
	if (target_matches_by_pid(&member->target))
		return roster->tracer->loader.bpf->bss->threads_alive[member->tag] <= 0;
	return target_has_ended(&member->target);
}

static void forget(struct roster *roster, char **name)
{
	uint32_t number = *(const uint32_t *)table_key(name);
	struct named *named = *name ? table_find(&roster->by_name, *name, strlen(*name)) : NULL;

	if (named && named->number == number)
		table_remove(&roster->by_name, named);
	put_state(roster, number, TARGET_FORGOTTEN);
	free(*name);
	table_remove(&roster->ended, name);
}

/* Takes over `name`, which is NULL for what cannot restart. */
static void note_end(struct roster *roster, uint32_t number, char *name)
{
	put_state(roster, number, TARGET_ENDED);
	*(char **)table_add(&roster->ended, &number, sizeof(number), sizeof(name)) = name;
	if (table_count(&roster->ended) > MAX_REMEMBERED)
		forget(roster, table_first(&roster->ended));
}

static void note_restart(struct roster *roster, uint32_t number)
{
	char **name = table_find(&roster->ended, &number, sizeof(number));

	if (name) {
		free(*name);
		table_remove(&roster->ended, name);
	}
}

static void retire(struct roster *roster, struct member *member)
{
	if (member->number != ROUTE_NOWHERE)
		note_end(roster, member->number, lasting_name(&member->target));
	/* Before its namespace is let go, and the inode can be used again. */
	if (member->is_installed)
		filter_remove(&roster->tracer->loader,
			      filter_key_of(&roster->tracer->loader, &member->target),
			      member->number == ROUTE_NOWHERE ? IGNORED_TAG : member->tag);
	if (member->target.is_part)
		filter_drop_claim(&roster->tracer->loader, member->tag);
	roster->selected_count -= member->number != ROUTE_NOWHERE;
	roster->part_count -= member->number != ROUTE_NOWHERE && member->target.is_part;
	freezer_close(&member->freezer);
	target_release(&member->target);
	table_remove(&roster->members, member);
}

/* A restart keeps the number. Two that run at once under one name do not share it. */
static void give_number(struct roster *roster, struct member *member)
{
	cleanup_free char *name = lasting_name(&member->target);
	struct named *named =
		table_find_or_add(&roster->by_name, name, strlen(name), sizeof(*named));
	struct member *earlier = find(roster, named->tag);
	bool is_taken = earlier && strcmp(earlier->target.id, member->target.id) != 0 &&
			!has_ended(roster, earlier);

	if (earlier && !is_taken)
		retire(roster, earlier);
	if (!named->number || is_taken)
		named->number = ++roster->last_number;
	note_restart(roster, named->number);
	named->tag = member->tag;
	member->number = named->number;
	if (member->target.kind == SELECT_HOST)
		roster->host_number = member->number;
}

static struct member *enrol(struct roster *roster, struct target *target, uint32_t tag)
{
	struct tracer *tracer = roster->tracer;
	struct member *member = table_add(&roster->members, &tag, sizeof(tag), sizeof(*member));
	bool has_room = roster->selected_count < tracer->scope->selection->max_targets;

	*member = (struct member){ .target = *target,
				   .tag = tag,
				   .number = ROUTE_NOWHERE,
				   .has_been_inhabited = target->pid };
	*target = target_new(target->kind);
	if (member->target.choice == CHOICE_SELECTED) {
		roster->left_out += !has_room;
		roster->selected_count += has_room;
		roster->part_count += has_room && member->target.is_part;
		if (has_room)
			give_number(roster, member);
	}
	member->is_installed = filter_add(&tracer->loader, &member->target,
					  member->number == ROUTE_NOWHERE ? IGNORED_TAG : tag) == 0;
	return member;
}

static void check_frozen(struct roster *roster, struct member *member, enum update update)
{
	bool times_freezes = accounts_for_all_time(roster->tracer->options);

	if (!times_freezes && update != UPDATE_ALL)
		return;
	if (!member->freezer.count)
		freezer_open(&member->freezer, &member->target, &roster->tracer->scope->layout);

	enum target_state state =
		freezer_is_frozen(&member->freezer) ? TARGET_FROZEN : TARGET_RUNNING;

	if (state != member->state)
		put_state(roster, member->number, state);
	member->state = state;
	/* Its process may move to other cgroups. */
	if (update == UPDATE_ALL)
		freezer_close(&member->freezer);
}

static void announce(struct roster *roster, struct member *member)
{
	if (member->number != ROUTE_NOWHERE)
		put_target(roster, &member->target, member->number);
	routes_set(&roster->tracer->routes, member->tag, member->number);
	if (member->number == ROUTE_NOWHERE)
		return;
	check_frozen(roster, member, UPDATE_ENDED);
	roster->introduce(roster->listener, member);
}

int roster_install(struct roster *roster, struct tracer *tracer, struct scope *scope,
		   struct error *err)
{
	roster->tracer = tracer;
	tracer->loader.bpf->bss->last_tag = scope->targets.count;
	array_for_each(target, &scope->targets) {
		/* What is left in the scope is enough for the `Tracing` line. */
		struct target outline = target_new(target->kind);

		outline.name = must_copy_string(target->name);
		outline.id = must_copy_string(target->id);
		outline.parent = target->parent;
		outline.choice = target->choice;
		outline.is_everything = target->is_everything;

		struct member *member = enrol(roster, target, target_tag(scope, target));

		*target = outline;
		if (!member->is_installed && member->number != ROUTE_NOWHERE)
			return error_set(
				err, -E2BIG,
				"cannot tell the kernel of %s: it is nested deeper than the limit of %d, or there are too many targets",
				target->name, MAX_CGROUP_DEPTH);
	}
	return 0;
}

void roster_announce(struct roster *roster)
{
	table_for_each(struct member, member, &roster->members)
		announce(roster, member);
}

const struct member *roster_add(struct roster *roster, struct target *target)
{
	uint32_t tag = filter_new_tag(&roster->tracer->loader);

	if (!tag) {
		roster->left_out++;
		return NULL;
	}

	struct member *member = enrol(roster, target, tag);

	announce(roster, member);
	return member;
}

struct member *roster_numbered(const struct roster *roster, uint32_t number)
{
	table_for_each(struct member, member, &roster->members)
		if (member->number == number)
			return member;
	return NULL;
}

const struct member *roster_add_part(struct roster *roster, struct target *target, uint32_t tag,
				     uint32_t whole)
{
	struct member *member = enrol(roster, target, tag),
		      *around = roster_numbered(roster, whole);

	/* The part's threads are listed under its own tag. */
	if (around)
		around->has_been_inhabited = true;
	if (member->number == ROUTE_NOWHERE) {
		routes_set(&roster->tracer->routes, tag, whole);
		return NULL;
	}
	announce(roster, member);
	return member;
}

uint32_t roster_add_vanished(struct roster *roster, const char *path, uint64_t cgroup_id)
{
	struct target target = { .id = (char *)path,
				 .name = (char *)path,
				 .cgroup = { .id = cgroup_id, .path = (char *)path } };
	uint32_t number = ++roster->last_number;

	put_target(roster, &target, number);
	note_end(roster, number, NULL);
	return number;
}

void roster_advise(struct roster *roster, const struct member *member, const char *advice)
{
	stream_put(roster->tracer->stream, RECORD_ADVICE, trace_now(roster->tracer),
		   &(struct advice_record){ .target = member->tag }, advice);
}

static void note_inhabited(void *inhabited, const void *thread)
{
	table_find_or_add(inhabited, &((const struct thread_identity *)thread)->target,
			  sizeof(uint32_t), 0);
}

static void retire_empty_namespaces(struct roster *roster)
{
	cleanup(table_clear) struct table inhabited = {};
	struct error ignored;

	if (!selection_has(roster->tracer->scope->selection, SELECT_NAMESPACE) ||
	    roster->tracer->scope->selection->wait ||
	    loader_iterate(roster->tracer->loader.bpf->progs.scope_list_threads,
			   sizeof(struct thread_identity), note_inhabited, &inhabited,
			   &ignored) < 0)
		return;
	table_for_each(struct member, member, &roster->members) {
		if (table_find(&inhabited, &member->tag, sizeof(member->tag)))
			member->has_been_inhabited = true;
		else if (member->target.kind == SELECT_NAMESPACE && member->has_been_inhabited &&
			 !namespace_has_process(
				 member->target.namespace_kind,
				 member->target.namespaces[member->target.namespace_kind].ino))
			retire(roster, member);
	}
}

void roster_update(struct roster *roster, enum update update)
{
	if (update >= UPDATE_NAMESPACES)
		retire_empty_namespaces(roster);
	table_for_each(struct member, member, &roster->members) {
		if (has_ended(roster, member))
			retire(roster, member);
		else if (member->number != ROUTE_NOWHERE)
			check_frozen(roster, member, update);
	}
	trace_loss(roster->tracer, "too_many_targets", roster->left_out);
	roster->left_out = 0;
}

void roster_release(struct roster *roster)
{
	table_for_each(struct member, member, &roster->members) {
		freezer_close(&member->freezer);
		target_release(&member->target);
	}
	table_clear(&roster->members);
	table_clear(&roster->by_name);
	table_for_each(char *, name, &roster->ended)
		free(*name);
	table_clear(&roster->ended);
}

#include "capture/target_table.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "capture/filter.h"
#include "scope/namespaces.h"

/* A restart after this many other targets have ended is a new target. */
#define MAX_REMEMBERED 256

struct named {
	enum target_number number;
	enum tag tag;
};

static struct target_entry *find(const struct target_table *targets, enum tag tag)
{
	return table_find(&targets->entries, &tag, sizeof(tag));
}

static char *lasting_name(const struct target *target)
{
	if (!target->runtime)
		return must_format("%d\n%s", target->kind, target->id);
	return must_format("%s\n%s\n%s", target->runtime, target->pod ?: "", target->name);
}

static void put_target(struct target_table *targets, const struct target *target,
		       enum target_number number)
{
	struct target_record record = { .target = number,
					.pid = target->pid,
					.cgroup_id = target->cgroup.id };

	memcpy(record.namespaces, target->namespaces, sizeof(record.namespaces));
	stream_put(targets->tracer->routes.outlet, RECORD_TARGET, trace_now(targets->tracer),
		   &record, target->id, target->name, target->runtime, target->pod, target->image,
		   target->cgroup.path);
}

static void put_state(struct target_table *targets, enum target_number number,
		      enum target_state state)
{
	if (number != ROUTE_NOWHERE)
		stream_put(targets->tracer->routes.outlet, RECORD_TARGET_STATE,
			   trace_now(targets->tracer),
			   (&(struct target_state_record){ number, state }));
}

static bool has_ended(const struct target_table *targets, const struct target_entry *entry)
{
	if (target_matches_by_pid(&entry->target))
		return targets->tracer->loader.live->threads_alive[entry->tag] <= 0;
	return target_has_ended(&entry->target);
}

static void forget(struct target_table *targets, char **name)
{
	enum target_number number = *(const uint32_t *)table_key(name);
	struct named *named = *name ? table_find(&targets->by_name, *name, strlen(*name)) : NULL;

	if (named && named->number == number)
		table_remove(&targets->by_name, named);
	put_state(targets, number, TARGET_FORGOTTEN);
	free(*name);
	table_remove(&targets->ended, name);
}

/* Takes over `name`, which is NULL for what cannot restart. */
static void note_end(struct target_table *targets, enum target_number number, char *name)
{
	put_state(targets, number, TARGET_ENDED);
	*(char **)table_add(&targets->ended, &number, sizeof(number), sizeof(name)) = name;
	if (table_count(&targets->ended) > MAX_REMEMBERED)
		forget(targets, table_first(&targets->ended));
}

static void note_restart(struct target_table *targets, enum target_number number)
{
	char **name = table_find(&targets->ended, &number, sizeof(number));

	if (name) {
		free(*name);
		table_remove(&targets->ended, name);
	}
}

static void retire(struct target_table *targets, struct target_entry *entry)
{
	if (entry->number != ROUTE_NOWHERE)
		note_end(targets, entry->number, lasting_name(&entry->target));
	/* Before its namespace is let go, and the inode can be used again. */
	if (entry->is_installed)
		filter_remove(&targets->tracer->loader,
			      filter_key_of(&targets->tracer->loader, &entry->target),
			      entry->number == ROUTE_NOWHERE ? IGNORED_TAG : entry->tag);
	if (entry->target.is_part)
		filter_drop_claim(&targets->tracer->loader, entry->tag);
	targets->selected_count -= entry->number != ROUTE_NOWHERE;
	targets->part_count -= entry->number != ROUTE_NOWHERE && entry->target.is_part;
	freezer_close(&entry->freezer);
	target_release(&entry->target);
	table_remove(&targets->entries, entry);
}

/* A restart keeps the number. Two that run at once under one name do not share it. */
static void give_number(struct target_table *targets, struct target_entry *entry)
{
	cleanup_free char *name = lasting_name(&entry->target);
	struct named *named =
		table_find_or_add(&targets->by_name, name, strlen(name), sizeof(*named));
	struct target_entry *earlier = find(targets, named->tag);
	bool is_taken = earlier && strcmp(earlier->target.id, entry->target.id) != 0 &&
			!has_ended(targets, earlier);

	if (earlier && !is_taken)
		retire(targets, earlier);
	if (!named->number || is_taken)
		named->number = ++targets->last_number;
	note_restart(targets, named->number);
	named->tag = entry->tag;
	entry->number = named->number;
	if (entry->target.kind == SELECT_HOST)
		targets->host_number = entry->number;
}

static struct target_entry *enrol(struct target_table *targets, struct target *target, enum tag tag)
{
	struct tracer *tracer = targets->tracer;
	struct target_entry *entry =
		table_add(&targets->entries, &tag, sizeof(tag), sizeof(*entry));
	bool has_room = targets->selected_count < tracer->scope->selection->max_targets;

	*entry = (struct target_entry){ .target = *target,
					.tag = tag,
					.number = ROUTE_NOWHERE,
					.has_been_inhabited = target->pid };
	*target = target_new(target->kind);
	if (entry->target.choice == CHOICE_SELECTED) {
		targets->left_out += !has_room;
		targets->selected_count += has_room;
		targets->part_count += has_room && entry->target.is_part;
		if (has_room)
			give_number(targets, entry);
	}
	entry->is_installed = filter_add(&tracer->loader, &entry->target,
					 entry->number == ROUTE_NOWHERE ? IGNORED_TAG : tag) == 0;
	return entry;
}

#define STARTING_INTERVALS 2

static void check_frozen(struct target_table *targets, struct target_entry *entry,
			 enum update update)
{
	bool times_freezes = targets->tracer->options->accounts_for_all_time;

	if (!times_freezes && update != UPDATE_ALL)
		return;
	if (!entry->freezer.count)
		freezer_open(&entry->freezer, &entry->target, &targets->tracer->scope->layout);

	enum target_state state =
		freezer_is_frozen(&entry->freezer) ? TARGET_FROZEN : TARGET_RUNNING;

	if (state != entry->state)
		put_state(targets, entry->number, state);
	entry->state = state;
	/* Its process may move to other cgroups. A container's does so only as it starts. */
	if (update == UPDATE_ALL && (!times_freezes || entry->target.kind != SELECT_CONTAINER ||
				     entry->intervals++ < STARTING_INTERVALS))
		freezer_close(&entry->freezer);
}

static void announce(struct target_table *targets, struct target_entry *entry)
{
	if (entry->number != ROUTE_NOWHERE)
		put_target(targets, &entry->target, entry->number);
	routes_set(&targets->tracer->routes, entry->tag, entry->number);
	if (entry->number == ROUTE_NOWHERE)
		return;
	check_frozen(targets, entry, UPDATE_ENDED);
	targets->introduce(targets->listener, entry);
}

int target_table_install(struct target_table *targets, struct tracer *tracer, struct scope *scope,
			 struct error *err)
{
	targets->tracer = tracer;
	tracer->loader.live->last_tag = scope->targets.count;
	array_for_each(target, &scope->targets) {
		/* What is left in the scope is enough for the `Tracing` line. */
		struct target outline = target_new(target->kind);

		outline.name = must_copy_string(target->name);
		outline.id = must_copy_string(target->id);
		outline.parent = target->parent;
		outline.choice = target->choice;
		outline.is_everything = target->is_everything;

		struct target_entry *entry = enrol(targets, target, target_tag(scope, target));

		*target = outline;
		if (!entry->is_installed && entry->number != ROUTE_NOWHERE)
			return error_set(
				err, -E2BIG,
				"cannot tell the kernel of %s: it is nested deeper than the limit of %d, or there are too many targets",
				target->name, MAX_CGROUP_DEPTH);
	}
	return 0;
}

void target_table_announce(struct target_table *targets)
{
	table_for_each(struct target_entry, entry, &targets->entries)
		announce(targets, entry);
}

const struct target_entry *target_table_add(struct target_table *targets, struct target *target)
{
	enum tag tag = filter_new_tag(&targets->tracer->loader);

	if (!tag) {
		targets->left_out++;
		return NULL;
	}

	struct target_entry *entry = enrol(targets, target, tag);

	announce(targets, entry);
	return entry;
}

struct target_entry *target_table_numbered(const struct target_table *targets,
					   enum target_number number)
{
	table_for_each(struct target_entry, entry, &targets->entries)
		if (entry->number == number)
			return entry;
	return NULL;
}

const struct target_entry *target_table_add_part(struct target_table *targets,
						 struct target *target, enum tag tag,
						 enum target_number whole)
{
	struct target_entry *entry = enrol(targets, target, tag),
			    *around = target_table_numbered(targets, whole);

	/* The part's threads are listed under its own tag. */
	if (around)
		around->has_been_inhabited = true;
	if (entry->number == ROUTE_NOWHERE) {
		routes_set(&targets->tracer->routes, tag, whole);
		return NULL;
	}
	announce(targets, entry);
	return entry;
}

enum target_number target_table_add_vanished(struct target_table *targets, const char *path,
					     uint64_t cgroup_id)
{
	struct target target = { .id = (char *)path,
				 .name = (char *)path,
				 .cgroup = { .id = cgroup_id, .path = (char *)path } };
	enum target_number number = ++targets->last_number;

	put_target(targets, &target, number);
	note_end(targets, number, NULL);
	return number;
}

void target_table_advise(struct target_table *targets, const struct target_entry *entry,
			 const char *advice)
{
	stream_put(targets->tracer->stream, RECORD_ADVICE, trace_now(targets->tracer),
		   &(struct advice_record){ .target = entry->tag }, advice);
}

static void note_inhabited(void *inhabited, const void *thread)
{
	table_find_or_add(inhabited, &((const struct thread_identity *)thread)->target,
			  sizeof(uint32_t), 0);
}

static void retire_empty_namespaces(struct target_table *targets)
{
	cleanup(table_clear) struct table inhabited = {};
	struct error ignored;

	if (!selection_has(targets->tracer->scope->selection, SELECT_NAMESPACE) ||
	    targets->tracer->scope->selection->wait ||
	    program_iterate(targets->tracer->loader.bpf->progs.scope_list_threads,
			    sizeof(struct thread_identity), note_inhabited, &inhabited,
			    &ignored) < 0)
		return;
	table_for_each(struct target_entry, entry, &targets->entries) {
		if (table_find(&inhabited, &entry->tag, sizeof(entry->tag)))
			entry->has_been_inhabited = true;
		else if (entry->target.kind == SELECT_NAMESPACE && entry->has_been_inhabited &&
			 !namespace_has_process(
				 entry->target.namespace_kind,
				 entry->target.namespaces[entry->target.namespace_kind].ino))
			retire(targets, entry);
	}
}

void target_table_update(struct target_table *targets, enum update update)
{
	if (update >= UPDATE_NAMESPACES)
		retire_empty_namespaces(targets);
	table_for_each(struct target_entry, entry, &targets->entries) {
		if (has_ended(targets, entry))
			retire(targets, entry);
		else if (entry->number != ROUTE_NOWHERE)
			check_frozen(targets, entry, update);
	}
	trace_loss(targets->tracer, "too_many_targets", targets->left_out);
	targets->left_out = 0;
}

void target_table_release(struct target_table *targets)
{
	table_for_each(struct target_entry, entry, &targets->entries) {
		freezer_close(&entry->freezer);
		target_release(&entry->target);
	}
	table_clear(&targets->entries);
	table_clear(&targets->by_name);
	table_for_each(char *, name, &targets->ended)
		free(*name);
	table_clear(&targets->ended);
}

#include "capture/parts.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "capture/filter.h"

#define SWEEP_NS NS_PER_SECOND

struct sleeping {
	struct target target;
	enum tag tag;
	bool is_late;
	bool is_installed;
};

/* What was asked for by name stays as it is. */
static bool is_whole_itself(const struct parts *parts, const struct target *target)
{
	table_for_each(struct target_entry, entry, &parts->targets->entries)
		if (entry->target.pid == target->pid && !entry->target.is_part &&
		    entry->target.kind == SELECT_CONTAINER)
			return true;
	return false;
}

static void note_if_first(void *wanted, const void *listed)
{
	const struct thread_identity *thread = listed;
	struct thread_identity *first = wanted;

	if (thread->pid == first->pid)
		first->target = thread->target;
}

static void advise_of_merge(struct parts *parts, const struct target *target)
{
	struct thread_identity first = { .pid = target->pid };
	cleanup_free char *advice = must_format(
		"It includes the container %s, which cannot be told apart.", target->name);
	struct error ignored;

	program_iterate(parts->tracer->loader.bpf->progs.scope_list_threads, sizeof(first),
			note_if_first, &first, &ignored);
	if (first.target)
		stream_put(parts->tracer->stream, RECORD_ADVICE, trace_now(parts->tracer),
			   &(struct advice_record){ .target = first.target }, advice);
}

static uint32_t entry_of(const struct sleeping *part)
{
	return part->target.choice == CHOICE_SELECTED ? part->tag : IGNORED_TAG;
}

void parts_add(struct parts *parts, struct target *target, bool is_late)
{
	struct sleeping part = { .target = *target,
				 .tag = filter_new_tag(&parts->tracer->loader),
				 .is_late = is_late };

	if (!part.tag) {
		parts->targets->left_out++;
		return;
	}
	if (is_whole_itself(parts, target))
		part.target.choice = CHOICE_EXCLUDED;
	part.is_installed = filter_add(&parts->tracer->loader, target, entry_of(&part)) == 0;
	*(struct sleeping *)table_add(&parts->sleeping, &part.tag, sizeof(part.tag), sizeof(part)) =
		part;
	*target = target_new(target->kind);
	parts->has_news = true;
}

static bool holds_all_of(const struct target *whole, const struct target *part)
{
	return target_matches_by_cgroup(whole) && target_matches_by_cgroup(part) &&
	       path_below(part->cgroup.path, whole->cgroup.path);
}

static void wake(struct parts *parts, struct sleeping *part, enum target_number whole_number)
{
	const struct target_entry *entry =
		target_table_add_part(parts->targets, &part->target, part->tag, whole_number);
	const struct target_entry *whole = target_table_numbered(parts->targets, whole_number);

	if (entry && part->is_late)
		target_table_advise(
			parts->targets, entry,
			"It is told apart from when it was found. Its start counts for the target around it.");
	if (entry && whole && !holds_all_of(&whole->target, &entry->target)) {
		cleanup_free char *advice = must_format(
			"Only its threads that belong to %s are counted.", whole->target.name);

		target_table_advise(parts->targets, entry, advice);
	}
	table_remove(&parts->sleeping, part);
}

enum target_number parts_route(struct parts *parts, enum tag tag, enum target_number whole)
{
	struct sleeping *part = table_find(&parts->sleeping, &tag, sizeof(tag));

	if (part)
		wake(parts, part, whole);

	enum target_number number = routes_get(&parts->tracer->routes, tag);

	return number == ROUTE_UNDECIDED || number == ROUTE_NOWHERE ? whole : number;
}

void parts_update(struct parts *parts)
{
	struct loader *loader = &parts->tracer->loader;
	uint64_t claim_count = loader->live->claim_count;
	bool sweeps = monotonic_ns() - parts->swept_ns >= SWEEP_NS;

	if (!sweeps && !parts->has_news && claim_count == parts->claim_count)
		return;
	parts->claim_count = claim_count;
	parts->has_news = false;
	parts->swept_ns = sweeps ? monotonic_ns() : parts->swept_ns;
	table_for_each(struct sleeping, part, &parts->sleeping) {
		bool is_over = !part->is_installed || (sweeps && target_has_ended(&part->target));

		if (!part->is_installed && part->target.choice == CHOICE_SELECTED)
			advise_of_merge(parts, &part->target);
		/* First, so that no claim comes after the last look. */
		if (is_over && part->is_installed)
			filter_remove(loader, filter_key_of(loader, &part->target), entry_of(part));

		enum tag whole = filter_claim(loader, part->tag);

		if (whole) {
			wake(parts, part, routes_get(&parts->tracer->routes, whole));
		} else if (is_over) {
			filter_drop_claim(loader, part->tag);
			routes_set(&parts->tracer->routes, part->tag, ROUTE_NOWHERE);
			target_release(&part->target);
			table_remove(&parts->sleeping, part);
		}
	}
}

void parts_release(struct parts *parts)
{
	table_for_each(struct sleeping, part, &parts->sleeping)
		target_release(&part->target);
	table_clear(&parts->sleeping);
}

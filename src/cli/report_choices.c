#include "cli/report_choices.h"

#include <strings.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "cli/formats.h"
#include "scope/name_lists.h"
#include "stream/reader.h"
#include "view/text.h"

#define MAX_LISTED 20
#define BIT(topic) (1U << (topic))

bool report_is_served(const struct replay *replay)
{
	return ((const struct contents_record *)record_body(replay->contents))->is_served;
}

static bool can_show(const struct command *view, uint32_t recorded)
{
	return view->probes && !(view->probes & ~view->optional_probes & ~recorded);
}

static int choose_view(const struct replay *replay, struct invocation *invocation,
		       struct error *err)
{
	const struct command *view =
		invocation->chosen.count ? invocation->chosen.items[invocation->chosen.count - 1]
					 : NULL;
	uint32_t recorded = 0;
	size_t size;
	const char *names = record_tail(replay->contents, &size);

	for (const char *name = names; name < names + size; name += strlen(name) + 1) {
		const struct command *command = command_named(name);

		if (command && command->probes) {
			view = view ?: command;
			recorded |= command->probes;
		}
	}
	if (!(replay->traits & TRAIT_NETWORK))
		recorded &= ~PROBE_BIT(PROBE_NET);
	if (view && can_show(view, recorded)) {
		invocation->command = view;
		return STATUS_OK;
	}
	error_format(err, "%s has no %s; its views are:", replay->recording->path,
		     view ? view->name : "view that this ctbpf knows");
	for (const struct command *const *command = commands; *command; command++)
		if (can_show(*command, recorded))
			error_append(err, " %s", (*command)->name);
	return STATUS_FAILURE;
}

static int choose_records(struct replay *replay, const struct invocation *invocation,
			  struct error *err)
{
	static const uint16_t needed_details[] = { [BY_PROCESS] = DETAIL_PROCESS,
						   [BY_THREAD] = DETAIL_THREAD,
						   [BY_CGROUP_NAMESPACE] =
							   DETAIL_CGROUP_NAMESPACE };
	const struct contents_record *contents = record_body(replay->contents);
	const struct command *view = invocation->command;
	uint32_t probes = view->probes, needed = needed_details[invocation->grouping];

	/* `why` takes only a piece of evidence from there. */
	if (needed & ~contents->io_details)
		probes &= ~PROBE_BIT(PROBE_BLOCK);
	if (!probes || (needed & ~contents->details && view != &profile_command))
		return error_set(
			err, STATUS_FAILURE,
			"the sums of %s in %s are not kept apart that finely; give the same --by to `ctbpf record`",
			view->name, replay->recording->path);
	replay->probes = probes;
	replay->topics =
		BIT(ADVICE_ON_TARGET) |
		(probes & PROBE_BIT(PROBE_BLOCK) ? BIT(ADVICE_ON_DISK) : 0) |
		(view->option_groups & OPTIONS_STACKS ? BIT(ADVICE_ON_FILE) | BIT(ADVICE_ON_PROCESS)
						      : 0);
	return STATUS_OK;
}

static struct container as_container(const struct recorded_target *target)
{
	const struct record *record = target->record;

	return (struct container){ .id = (char *)record_string(record, TARGET_ID),
				   .name = (char *)record_string(record, TARGET_NAME),
				   .pod = *record_string(record, TARGET_POD)
						  ? (char *)record_string(record, TARGET_POD)
						  : NULL,
				   .image = (char *)record_string(record, TARGET_IMAGE) };
}

static int list_targets(const struct replay *replay, struct error *err)
{
	size_t count = 0;

	error_append(err, " It has:");
	table_for_each(struct recorded_target, target, &replay->targets) {
		struct container container = as_container(target);

		if (count++ < MAX_LISTED)
			error_append(err, "\n  %-24s  %-16.16s  %s", container.name, container.id,
				     container.pod ?: "");
	}
	if (count > MAX_LISTED)
		error_append(err, "\n  and %zu more", count - MAX_LISTED);
	return STATUS_FAILURE;
}

/* What names no target must be the start of exactly one id. */
static int spell_out(const struct replay *replay, struct selector *selector, struct error *err)
{
	const char *id = NULL;
	size_t count = 0;

	table_for_each(struct recorded_target, target, &replay->targets) {
		struct container container = as_container(target);

		if (selection_names(selector->text, &container))
			return STATUS_OK;
		if (strncasecmp(container.id, selector->text, strlen(selector->text)) == 0) {
			id = container.id;
			count++;
		}
	}
	if (count != 1) {
		error_format(err,
			     count ? "'%s' is ambiguous in %s."
			     : name_is_pattern(selector->text)
				     ? "no container matches '%s' in %s."
				     : "no container has the name or id '%s' in %s.",
			     selector->text, replay->recording->path);
		return list_targets(replay, err);
	}
	free(selector->text);
	selector->text = must_copy_string(id);
	return STATUS_OK;
}

static void split_lists(const struct replay *replay, struct selection *selection)
{
	ARRAY(struct container) recorded = {};

	table_for_each(struct recorded_target, target, &replay->targets)
		*array_add(&recorded) = as_container(target);
	name_lists_split(selection, recorded.items, recorded.count);
	array_free(&recorded);
}

static int choose_targets(struct replay *replay, struct selection *selection, struct error *err)
{
	size_t chosen = 0;

	split_lists(replay, selection);
	array_for_each(selector, &selection->selectors)
		if (selector->kind == SELECT_CONTAINER && spell_out(replay, selector, err))
			return STATUS_FAILURE;
	selection->all = !selection->selectors.count;
	table_for_each(struct recorded_target, target, &replay->targets) {
		struct container container = as_container(target);

		target->is_left_out = selection_choose(selection, &container) != CHOICE_SELECTED;
		chosen += !target->is_left_out;
	}
	if (chosen || selection->all)
		return STATUS_OK;
	error_format(err, "no container in %s matches.", replay->recording->path);
	return list_targets(replay, err);
}

/* A target with no runtime, other than the rest of --host or a container that got no name. */
static bool may_hold_containers(const struct record *target)
{
	const char *id = record_string(target, TARGET_ID);

	return !*record_string(target, TARGET_RUNTIME) && strcmp(id, "host") != 0 &&
	       strcmp(id, record_string(target, TARGET_CGROUP)) != 0;
}

static void note_merged_containers(const struct replay *replay, const struct invocation *invocation)
{
	const struct contents_record *contents = record_body(replay->contents);

	if (!invocation->selection.wants_parts || contents->details & DETAIL_CONTAINER)
		return;
	table_for_each(struct recorded_target, target, &replay->targets) {
		if (target->is_left_out || !may_hold_containers(target->record))
			continue;

		cleanup_free char *note = must_format(
			"any containers inside %s were recorded as one; to tell them apart, give --by container to `ctbpf record`",
			record_string(target->record, TARGET_NAME));

		print_notice(note);
		return;
	}
}

static bool is_far_from(uint64_t wanted_ns, uint64_t got_ns, const struct step *step)
{
	return (uint64_t)llabs((int64_t)(wanted_ns - got_ns)) > (step->to_ns - step->from_ns) / 10;
}

static int choose_time(struct replay *replay, const struct invocation *invocation,
		       struct error *err)
{
	const struct recording *recording = replay->recording;
	const struct step *steps = recording->steps.items;
	uint64_t origin_ns = steps->from_ns,
		 length_ns = steps[recording->steps.count - 1].to_ns - origin_ns;
	struct short_text step = format_duration(steps->to_ns - origin_ns, false);

	replay->interval_ns = invocation->interval_ns;
	if (!replay_choose_steps(replay, invocation->from_ns, invocation->to_ns ?: UINT64_MAX))
		return error_set(err, STATUS_FAILURE,
				 "%s has nothing from then: it is %s long, in steps of %s",
				 recording->path, format_duration(length_ns, false).text,
				 step.text);

	uint64_t from_ns = replay->first->from_ns - origin_ns,
		 to_ns = replay->last->to_ns - origin_ns;

	if (is_far_from(invocation->from_ns, from_ns, steps) ||
	    (invocation->to_ns && is_far_from(invocation->to_ns, to_ns, steps)) ||
	    (invocation->interval_ns && invocation->interval_ns < steps->to_ns - origin_ns &&
	     is_far_from(invocation->interval_ns, steps->to_ns - origin_ns, steps))) {
		cleanup_free char *note = must_format(
			"the recording has steps of %s, so this is from %.2f s to %.2f s, in whole steps",
			step.text, (double)from_ns / NS_PER_SECOND, (double)to_ns / NS_PER_SECOND);

		print_notice(note);
	}
	return STATUS_OK;
}

int report_choose(struct replay *replay, struct invocation *invocation, struct error *err)
{
	if (choose_view(replay, invocation, err))
		return STATUS_FAILURE;
	if (format_check(invocation->command, invocation->format, err) < 0)
		return STATUS_USAGE;
	if (choose_records(replay, invocation, err) ||
	    choose_targets(replay, &invocation->selection, err))
		return STATUS_FAILURE;
	note_merged_containers(replay, invocation);
	return choose_time(replay, invocation, err);
}

#include "cli/report_choices.h"

#include <strings.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "scope/name_lists.h"
#include "stream/reader.h"
#include "view/text.h"

#define MAX_LISTED 20
#define BIT(topic) (1U << (topic))

static bool can_show(const struct command *view, uint32_t recorded)
{
	return view->probes && !(view->probes & ~view->optional_probes & ~recorded);
}

static void add_name(struct table *names, const char *name)
{
	table_find_or_add(names, name, strlen(name), 0);
}

int report_choose_view(struct reading *reading, struct invocation *invocation, struct error *err)
{
	const struct catalogue *catalogue = &reading->catalogue;
	const struct command *view =
		invocation->chosen.count ? invocation->chosen.items[invocation->chosen.count - 1]
					 : NULL;
	uint32_t recorded = 0;
	size_t size;
	const char *names = record_tail(catalogue->contents, &size);

	for (const char *name = names; name < names + size; name += strlen(name) + 1) {
		const struct command *command = command_named(name);

		if (command && command->probes) {
			view = view ?: command;
			recorded |= command->probes;
		}
	}
	if (!(catalogue->traits & TRAIT_NETWORK))
		recorded &= ~PROBE_BIT(PROBE_NET);
	reading->recorded_probes = recorded;
	for (const struct command *const *command = commands; *command; command++)
		if (can_show(*command, recorded))
			add_name(&reading->origin.views, (*command)->name);
	if (view && can_show(view, recorded)) {
		invocation->command = view;
		return STATUS_OK;
	}
	error_format(err, "%s has no %s; its views are:", catalogue->path,
		     view ? view->name : "view that this ctbpf knows");
	table_for_each(char, name, &reading->origin.views)
		error_append(err, " %s", (const char *)table_key(name));
	return STATUS_FAILURE;
}

static int choose_probes(struct reading *reading, const struct command *view,
			 const struct invocation *invocation, struct error *err)
{
	static const uint16_t needed_details[] = { [BY_PROCESS] = DETAIL_PROCESS,
						   [BY_THREAD] = DETAIL_THREAD,
						   [BY_CGROUP_NAMESPACE] =
							   DETAIL_CGROUP_NAMESPACE };
	const struct contents_record *contents = record_body(reading->catalogue.contents);
	uint32_t probes = view ? view->probes : reading->recorded_probes,
		 needed = needed_details[invocation->grouping];

	/* `why` takes only a piece of evidence from there. */
	if (needed & ~contents->io_details)
		probes &= ~PROBE_BIT(PROBE_BLOCK);
	if (!probes || (needed & ~contents->details && probes != profile_command.probes))
		return error_set(
			err, STATUS_FAILURE,
			"the sums of %s in %s are not kept apart that finely; give the same --by to `ctbpf record`",
			invocation->command->name, reading->archive.path);
	reading->choices.probes = probes;
	reading->choices.topics =
		BIT(ADVICE_ON_TARGET) |
		(probes & PROBE_BIT(PROBE_BLOCK) ? BIT(ADVICE_ON_DISK) : 0) |
		((view ? view->option_groups & OPTIONS_STACKS
		       : probes & (PROBE_BIT(PROBE_PROFILE) | PROBE_BIT(PROBE_OFFCPU)))
			 ? BIT(ADVICE_ON_FILE) | BIT(ADVICE_ON_PROCESS)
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

static int list_targets(const struct catalogue *catalogue, struct error *err)
{
	size_t count = 0;

	error_append(err, " It has:");
	table_for_each(struct recorded_target, target, &catalogue->targets) {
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
static int spell_out(const struct catalogue *catalogue, struct selector *selector,
		     struct error *err)
{
	const char *id = NULL;
	size_t count = 0;

	table_for_each(struct recorded_target, target, &catalogue->targets) {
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
			     selector->text, catalogue->path);
		return list_targets(catalogue, err);
	}
	free(selector->text);
	selector->text = must_copy_string(id);
	return STATUS_OK;
}

static void split_lists(const struct catalogue *catalogue, struct selection *selection)
{
	ARRAY(struct container) recorded = {};

	table_for_each(struct recorded_target, target, &catalogue->targets)
		*array_add(&recorded) = as_container(target);
	name_lists_split(selection, recorded.items, recorded.count);
	array_free(&recorded);
}

/* Choosing spells out ids and splits lists, which may come out otherwise for another recording. */
static struct selection selection_for_recording(const struct selection *given)
{
	struct selection copy = {};

	array_for_each(selector, &given->selectors)
		*array_add(&copy.selectors) =
			(struct selector){ selector->kind, must_copy_string(selector->text) };
	array_for_each(pattern, &given->excluded)
		*array_add(&copy.excluded) = must_copy_string(*pattern);
	return copy;
}

static int choose_targets(struct catalogue *catalogue, struct selection *selection,
			  struct error *err)
{
	size_t chosen = 0;

	split_lists(catalogue, selection);
	array_for_each(selector, &selection->selectors)
		if (selector->kind == SELECT_CONTAINER && spell_out(catalogue, selector, err))
			return STATUS_FAILURE;
	selection->all = !selection->selectors.count;
	table_for_each(struct recorded_target, target, &catalogue->targets) {
		struct container container = as_container(target);

		target->is_left_out = selection_choose(selection, &container) != CHOICE_SELECTED;
		chosen += !target->is_left_out;
	}
	if (chosen || selection->all)
		return STATUS_OK;
	error_format(err, "no container in %s matches.", catalogue->path);
	return list_targets(catalogue, err);
}

/* A target with no runtime, other than the rest of --host or a container that got no name. */
static bool may_hold_containers(const struct record *target)
{
	const char *id = record_string(target, TARGET_ID);

	return !*record_string(target, TARGET_RUNTIME) && strcmp(id, "host") != 0 &&
	       strcmp(id, record_string(target, TARGET_CGROUP)) != 0;
}

static void note_merged_containers(const struct catalogue *catalogue,
				   const struct invocation *invocation)
{
	const struct contents_record *contents = record_body(catalogue->contents);

	if (!invocation->selection.wants_parts || contents->details & DETAIL_CONTAINER)
		return;
	table_for_each(struct recorded_target, target, &catalogue->targets) {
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

void report_note_steps(const struct reading *reading, const struct invocation *invocation)
{
	const struct step *step = reading->catalogue.pieces.items->piece.first;
	struct time_range wanted = reading->choices.range,
			  got = catalogue_range(&reading->catalogue);
	uint64_t origin_ns = reading->archive.span.from_ns, step_ns = step->to_ns - step->from_ns;
	struct error note;

	if (!(invocation->range.from && is_far_from(wanted.from_ns, got.from_ns, step)) &&
	    !(invocation->range.to && is_far_from(wanted.to_ns, got.to_ns, step)) &&
	    !(invocation->interval_ns && invocation->interval_ns < step_ns &&
	      is_far_from(invocation->interval_ns, step_ns, step)))
		return;
	error_format(
		&note,
		"the recording has steps of %s, so this is from %.2f s to %.2f s, in whole steps: %s",
		format_duration(step_ns, false).text,
		(double)(got.from_ns - origin_ns) / NS_PER_SECOND,
		(double)(got.to_ns - origin_ns) / NS_PER_SECOND, format_range(got).text);
	print_notice(note.message);
}

int report_choose_records(struct reading *reading, const struct command *view,
			  struct invocation *invocation, struct error *err)
{
	cleanup(selection_release) struct selection selection =
		selection_for_recording(&invocation->selection);

	if (choose_probes(reading, view, invocation, err) ||
	    choose_targets(&reading->catalogue, &selection, err))
		return STATUS_FAILURE;
	note_merged_containers(&reading->catalogue, invocation);
	table_for_each(struct recorded_target, target, &reading->catalogue.targets)
		add_name(&reading->origin.targets, record_string(target->record, TARGET_NAME));
	return STATUS_OK;
}

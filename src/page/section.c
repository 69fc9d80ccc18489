#include "page/section.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "page/distributions.h"
#include "page/page.h"
#include "view/findings.h"
#include "view/next_command.h"
#include "view/stack_line.h"
#include "view/text.h"

#define MAX_TARGETS_SHOWN 24

struct page_target {
	struct stack_trie cpu, waits;
	struct table distributions;
	json_t *summaries; /* by slice, of the first finding */
};

static bool is_chosen(const struct page_section *section, const struct traced_target *target)
{
	const struct track *track = timeline_track_of(section->fine, target);

	for (size_t i = 0; i < MIN(section->fine->worst_first.count, MAX_TARGETS_SHOWN); i++)
		if (section->fine->worst_first.items[i] == track)
			return true;
	return false;
}

static void add_summary(struct page_target *shown, const struct trace *trace,
			const struct traced_target *target, uint32_t slice)
{
	cleanup(diagnosis_release) struct diagnosis diagnosis = diagnose(trace, target);
	cleanup_free char *summary = finding_summary(&diagnosis, diagnosis.findings.items, true);
	cleanup_free char *key = must_format("%u", slice);

	if (diagnosis.findings.items->rule != &nothing_rule)
		json_add(shown->summaries, key, json_printable(summary));
}

void page_section_add(struct page_section *section, const struct trace *trace)
{
	uint32_t slice = section->timeline.slices.count;
	struct labels *labels = &section->labels;

	timeline_add(&section->timeline, trace);
	labels->code = &trace->code;
	labels->reserved = "";
	labels->merge_unnamed = labels->keeps_kinds = true;
	trace_for_each_target(target, trace) {
		if (!target_was_there(target) || !is_chosen(section, target))
			continue;

		cleanup_free char *key = target_key(target);
		struct page_target *shown =
			table_find_or_add(&section->targets, key, strlen(key), sizeof(*shown));

		shown->summaries = shown->summaries ?: json_object();
		stack_trie_add(&shown->cpu, labels, 0, &target->profile, slice, 1);
		stack_trie_add(&shown->waits, labels, 0, &target->waits, slice, 1.0 / NS_PER_US);
		distributions_add(&shown->distributions, target, slice);
		if (section->timeline.has_why)
			add_summary(shown, trace, target, slice);
	}
}

static json_t *json_ms(uint64_t time_ns)
{
	return json_integer(time_ns / NS_PER_MS);
}

static void add_findings(json_t *findings, const struct output *output, const struct trace *trace,
			 const struct traced_target *target, bool is_stretch)
{
	cleanup(diagnosis_release) struct diagnosis diagnosis = diagnose(trace, target);
	cleanup_free char *caveat = diagnosis_caveat(&diagnosis, true);

	array_for_each(finding, &diagnosis.findings) {
		if (finding->rule == &nothing_rule && stretch_of(output, target))
			continue;

		cleanup_free char *summary = finding_summary(&diagnosis, finding, true);
		cleanup_free char *next = finding_next(output, &diagnosis, finding);
		json_t *object = json_append_object(findings);
		struct captured stack;

		capture_output(&stack, output);
		if (finding->stack)
			print_stack_line(&stack.output, trace, finding->stack,
					 finding->rule->cause == CAUSE_CPU);
		json_add(object, "stack", json_take_text(captured_text(&stack)));
		json_add(object, "rule", json_text(finding->rule->name));
		json_add(object, "summary", json_printable(summary));
		json_add(object, "remedy", json_text(finding_remedy(finding)));
		json_add(object, "next", json_printable(next));
		json_add(object, "when",
			 json_text(is_stretch ? format_range(trace_range(trace)).text : NULL));
		json_add(object, "caveat", json_text(caveat));
	}
}

static void add_whole(json_t *object, const struct page_section *section, const struct trace *whole,
		      const struct track *track)
{
	const struct stretch *stretch = stretch_of(section->output, &track->identity);
	json_t *findings = json_add(object, "findings", json_array());
	struct captured advice;

	capture_output(&advice, section->output);
	trace_for_each_target(target, whole) {
		if (timeline_track_of(section->fine, target) != track)
			continue;
		if (section->timeline.has_why)
			add_findings(findings, section->output, whole, target, false);
		print_advice(&advice.output, target);
	}
	if (stretch)
		add_findings(findings, section->output, &stretch->trace, stretch->target, true);
	json_add(object, "advice", json_take_text(captured_text(&advice)));
}

static json_t *json_points(const struct track *track, const struct page_target *shown)
{
	json_t *array = json_array();

	if (!track)
		return array;
	array_for_each(point, &track->points) {
		json_t *object = json_append_object(array);
		cleanup_free char *key = must_format("%u", point->slice);

		json_add_number(object, "slice", point->slice);
		json_add(object, "parts", json_parts(point->parts_ns, PART_IDLE));
		json_add_number(object, "requests", point->requests);
		json_add_number(object, "p99", point->p99_ns);
		json_add_number(object, "calls", point->calls);
		json_add_number(object, "restarts", point->restarts);
		json_add_number(object, "kills", point->oom_kills);
		json_add(object, "rule", json_text(point->rule ? point->rule->name : NULL));
		json_object_set(object, "summary",
				json_object_get(shown->summaries, key) ?: json_null());
	}
	return array;
}

static json_t *json_page_target(struct page_section *section, const struct trace *whole,
				const struct track *track, size_t budget)
{
	/* One that did nothing before it ended, or was renamed, may be in no slice of the page. */
	struct page_target *shown = table_find_or_add(&section->targets, table_key(track),
						      table_key_size(track), sizeof(*shown));
	cleanup_free char *name = target_full_name(&track->identity);
	json_t *object = json_object();

	json_add(object, "name", json_printable(name));
	json_add(object, "image", json_printable(track->identity.strings[TARGET_IMAGE]));
	add_whole(object, section, whole, track);
	if (section->output->origin) {
		cleanup_free char *command = report_command_for(
			section->output->origin, "why", &track->identity, (struct time_range){});

		json_add(object, "command", json_printable(command));
	}
	json_add(object, "points",
		 json_points(timeline_track_of(&section->timeline, &track->identity), shown));

	json_t *spikes = json_add(object, "spikes", json_array()),
	       *flames = json_add(object, "flames", json_array());

	array_for_each(spike, &track->spikes)
		json_array_append_new(spikes, json_pack("[oo]", json_ms(spike->range.from_ns),
							json_ms(spike->range.to_ns)));
	page_add_flame(flames, "CPU time", "samples", &shown->cpu, &section->labels,
		       budget * 2 / 3);
	page_add_flame(flames, "Blocked time", "us", &shown->waits, &section->labels, budget / 3);
	json_add(object, "distributions", distributions_json(&shown->distributions));
	return object;
}

static json_t *json_slices(const struct timeline *timeline)
{
	json_t *array = json_array();

	array_for_each(slice, &timeline->slices) {
		json_t *object = json_append_object(array);

		json_add(object, "from", json_ms(slice->range.from_ns));
		json_add(object, "to", json_ms(slice->range.to_ns));
		/* In the zone of whoever makes the page, so that the page agrees with their logs
		 * wherever it is read. */
		json_add(object, "fromText",
			 json_text(format_exact_time(slice->range.from_ns).text));
		json_add(object, "toText", json_text(format_exact_time(slice->range.to_ns).text));
		json_add_number(object, "lost", slice->lost);
	}
	return array;
}

json_t *page_section_json(struct page_section *section, const struct trace *whole, size_t budget)
{
	size_t count = MIN(section->fine->worst_first.count, MAX_TARGETS_SHOWN);
	cleanup_free char *filters = filters_text(&whole->filters, UINT32_MAX);
	json_t *object = json_object();
	struct captured notes;

	print_losses(capture_output(&notes, section->output), whole);
	if (*filters) {
		fputs("It was recorded with ", notes.output.file);
		print_untrusted(&notes.output, filters);
		fputs(", so the rest is left out.\n", notes.output.file);
	}
	if (count < section->fine->worst_first.count)
		fprintf(notes.output.file, "This page has the %zu worst of %zu targets.\n", count,
			section->fine->worst_first.count);
	json_add(object, "notes", json_take_text(captured_text(&notes)));
	json_add(object, "taken", json_text(format_range(trace_range(whole)).text));
	json_add(object, "hasWhy", json_boolean(section->timeline.has_why));
	json_add(object, "slices", json_slices(&section->timeline));

	json_t *targets = json_add(object, "targets", json_array());

	for (size_t i = 0; i < count; i++)
		json_array_append_new(targets, json_page_target(section, whole,
								section->fine->worst_first.items[i],
								budget / MIN(count, 4)));
	return object;
}

void page_section_release(struct page_section *section)
{
	table_for_each(struct page_target, shown, &section->targets) {
		stack_trie_release(&shown->cpu);
		stack_trie_release(&shown->waits);
		distributions_release(&shown->distributions);
		json_decref(shown->summaries);
	}
	table_clear(&section->targets);
	labels_release(&section->labels);
	timeline_release(&section->timeline);
}

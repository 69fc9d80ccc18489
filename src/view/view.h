/* The ways to show an interval of a trace. */
#pragma once

#include <stdio.h>

#include "model/check.h"
#include "model/listing.h"
#include "model/trace.h"

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_FOLDED,
	FORMAT_PPROF,
	FORMAT_SVG,
	FORMAT_HTML,
	FORMAT_COUNT,
};

/* The recording that a result comes from. */
struct origin {
	const char *path;
	/* What a report shows if it is given no times. For a folder, which changes, it is empty. */
	struct time_range whole;
	/* Sets of names. */
	struct table views, targets;
};

/* A short part of a long result, in which one target did worst. */
struct stretch {
	struct trace trace;
	const struct traced_target *target;
};

struct output {
	FILE *file;
	const char *command;
	uint32_t probes; /* of that command */
	/* One of several results, so each says when it was. */
	bool has_intervals;
	bool unicode;
	bool colour;
	int width;
	/* For a report; else NULL. The table has a struct stretch for some values of target_key().
	 */
	const struct origin *origin;
	const struct table *stretches;
};

typedef void view_function(const struct trace *trace, const struct output *output);

view_function view_block_text, view_block_json;
view_function view_syscalls_text, view_syscalls_json;
view_function view_stat_text, view_stat_json;
view_function view_profile_text, view_profile_json, view_profile_folded;
view_function view_profile_pprof, view_profile_svg;
/* For standard error, beside a format that has no place for losses and reasons. */
view_function view_profile_notes;
view_function view_offcpu_text, view_offcpu_json, view_offcpu_folded, view_offcpu_pprof;
view_function view_offcpu_svg, view_offcpu_notes;
view_function view_runq_text, view_runq_json;
view_function view_net_text, view_net_json;
view_function view_why_text, view_why_json;

void view_list_text(const struct listing *listing, const struct output *output);
void view_list_json(const struct listing *listing, const struct output *output);
void view_checks_text(const struct check *checks, size_t count, const struct output *output);
void view_checks_json(const struct check *checks, size_t count, const struct output *output);

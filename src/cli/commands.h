/* The table of commands, and what the user asked of one. */
#pragma once

#include "capture/capture.h"
#include "cli/moments.h"
#include "view/view.h"

enum exit_status {
	STATUS_OK = 0,
	STATUS_FAILURE = 1,
	STATUS_USAGE = 2,
	/* With a program, whose own statuses are passed on. */
	STATUS_TRACER_FAILED = 125,
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
};

/* A command takes the options of the groups that it lists. */
enum option_group {
	OPTIONS_PROFILE = 1 << 0,
	OPTIONS_SYSCALL = 1 << 1,
	OPTIONS_SCOPE = 1 << 2,
	OPTIONS_TRACE = 1 << 3,
	OPTIONS_OUTPUT = 1 << 4,
	OPTIONS_STACKS = 1 << 5,
	OPTIONS_BLOCK = 1 << 6,
	OPTIONS_STAT = 1 << 7,
	OPTIONS_OFFCPU = 1 << 8,
	OPTIONS_SUMS = 1 << 9,
	OPTIONS_RECORD = 1 << 10,
	OPTIONS_REPORT = 1 << 11,
	OPTIONS_STORE = 1 << 12,
	OPTIONS_CLIENT = 1 << 13,
	OPTIONS_SERVE = 1 << 14,
	OPTIONS_EXPORT = 1 << 15,
	OPTIONS_NET = 1 << 16,
	OPTIONS_SLOW = 1 << 17,
	OPTIONS_TIMELINE = 1 << 18,
	OPTIONS_DIFF = 1 << 19,
	OPTIONS_HELP = 1 << 20, /* every command has it */

	OPTIONS_OF_PROBES = OPTIONS_PROFILE | OPTIONS_SYSCALL | OPTIONS_BLOCK | OPTIONS_STAT |
			    OPTIONS_OFFCPU | OPTIONS_NET | OPTIONS_SLOW,
};

typedef ARRAY(const struct command *) command_list;

struct given_option {
	const struct option_spec *spec;
	const char *value; /* or NULL */
};

struct invocation {
	const struct command *command;
	bool wants_help;
	/* The groups of the options that were given. */
	unsigned int given_groups;
	ARRAY(struct given_option) given;
	/* The words that are no options, if the command takes any. They end with NULL. */
	char **arguments;
	struct selection selection;
	enum grouping grouping;
	bool has_grouping;
	bool shows_interpreter_frames;
	char **program;	      /* or NULL */
	uint64_t duration_ns; /* 0: no limit */
	bool has_duration;
	uint64_t interval_ns; /* 0: one result */
	enum format format;
	bool has_format;
	char *output_path; /* or NULL */
	struct capture_options capture;

	/* Of --with or --view. */
	command_list chosen;
	uint64_t max_size; /* 0: none was given */
	uint64_t keep_last_ns;
	bool skips_store;
	char *folder_path; /* or NULL */

	struct moments range, before, after;
	bool wants_timeline;

	char *socket_path; /* or NULL */
	char *policy_path; /* or NULL */

	char *listen; /* or NULL */
	bool serves_profiles;
	uint64_t max_calls, max_endpoints, linger_ns; /* 0: the default */
};

struct command {
	const char *name;
	const char *summary;
	const char *example;
	/* What it takes besides options; NULL if that is nothing, or a program. */
	const char *arguments;
	unsigned int option_groups;
	/* Returns the exit status. A message in `err` is printed, whatever the status. */
	int (*run)(struct invocation *invocation, struct error *err);
	/* For commands that trace. A format with no view is refused. */
	uint32_t probes;	  /* a bit for each enum probe_kind */
	uint32_t optional_probes; /* those of them that it can do without */
	bool accounts_for_all_time;
	view_function *views[FORMAT_COUNT];
	view_function *notes;
	/* A bit for each format that it prints by other means than a view. */
	unsigned int other_formats;
};

/* Ends with NULL. */
extern const struct command *const commands[];
extern const struct command why_command, list_command, profile_command, offcpu_command;
extern const struct command syscall_latency_command, runq_latency_command, block_latency_command;
extern const struct command stat_command, record_command, report_command, store_command;
extern const struct command net_latency_command, serve_command, export_command, doctor_command;
extern const struct command top_command, diff_command;

/* NULL if there is none. Letter case does not matter, nor _ for -. */
const struct command *command_named(const char *name);
/* For a message that may quote what a container chose. */
void print_notice(const char *message);

/* Returns the exit status. */
int cli_main(int argc, char **argv);

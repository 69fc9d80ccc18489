/* The table of commands, and what the user asked of one. */
#pragma once

#include "capture/capture.h"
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
};

struct request {
	const struct command *command;
	bool wants_help;
	struct selection selection;
	enum grouping grouping;
	char **program;	      /* or NULL */
	uint64_t duration_ns; /* 0: no limit */
	uint64_t interval_ns; /* 0: one result */
	enum format format;
	bool has_format;
	char *output_path; /* or NULL */
	struct capture_options capture;
};

struct command {
	const char *name;
	const char *summary;
	const char *example;
	unsigned int option_groups;
	/* Returns the exit status. A message in `err` is printed, whatever the status. */
	int (*run)(struct request *request, struct error *err);
	/* For commands that trace. A format with no view is refused. */
	enum probe_kind probe;
	view_function *views[FORMAT_COUNT];
	view_function *notes;
};

/* Ends with NULL. */
extern const struct command *const commands[];
extern const struct command why_command, list_command, profile_command, offcpu_command;
extern const struct command syscall_latency_command, runq_latency_command, block_latency_command;
extern const struct command stat_command, doctor_command;

/* Returns the exit status. */
int cli_main(int argc, char **argv);

/* The one table of options, which drives both parsing and help. */
#pragma once

#include "cli/commands.h"

#define DEFAULT_RECORDING "ctbpf.rec"

struct option_spec {
	unsigned int group; /* it belongs to each of these */
	char letter;	    /* or 0 */
	const char *name;
	const char *argument; /* or NULL */
	const char *help;
	/* On failure it says what was expected. */
	int (*apply)(struct invocation *invocation, char *value, struct error *err);
	/* With no function, the value goes to the field of the invocation at this offset. */
	size_t field_at;
	enum {
		FIELD_FLAG,
		FIELD_TEXT,
		FIELD_TIME,
		FIELD_COUNT
	} kind;
	uint64_t max;
	/* Whether a server takes it from a client. Never one that names a file. */
	bool is_served;
	/* It leaves something out of the results, so they must say that it was given. */
	bool is_filter;
};

/* Ends with an entry that has no name. */
extern const struct option_spec option_specs[];

int expect_count(const char *value, uint64_t max, uint64_t *count, struct error *err);
int expect_time(const char *value, uint64_t *time_ns, struct error *err);

/* `argv[0]` is the command's name. */
int options_parse(struct invocation *invocation, int argc, char **argv, struct error *err);
/* The two halves of that, for options that come another way. */
void invocation_init(struct invocation *invocation, const struct command *command);
int options_apply(struct invocation *invocation, const struct option_spec *spec, const char *typed,
		  struct error *err);
bool options_has(const struct invocation *invocation, const char *name);
/* A default that a server must hear of too. It does nothing if the option was given. */
void options_imply(struct invocation *invocation, const char *name, const char *value);
/* For a command that needs no scope. */
void options_default_to_all(struct invocation *invocation, bool is_served);
void options_add_probes(struct capture_options *options, const struct command *command);
/* Sets the probes of --with, and checks that the options which were given are theirs. */
int options_choose_probes(struct invocation *invocation, const struct command *fallback,
			  struct error *err);
void options_prepare_recording(struct invocation *invocation);
void invocation_release(struct invocation *invocation);

/* The runtimes' files, each parsed again only when it has changed. */
#pragma once

#include <jansson.h>

#include "base/cleanup.h"
#include "scope/containers.h"

DEFINE_CLEANUP(json_t *, json_decref)
#define cleanup_json cleanup(json_decref_at)

/* What one file says of one container. Its pid is only a claim: state outlives a crash. */
struct sighting {
	struct container container;
	/* From the engine that knows the name; else from the layer that runs the process. */
	bool is_description;
	/* An engine runs this one, and should have a description in `store` (NULL if unknown). */
	bool awaits_description;
	char *store;
	/* The pid is that of a gVisor sandbox. */
	bool is_sandboxed;
	char *bundle; /* or NULL */
	/* The id is unique only within this, such as a namespace of containerd; or NULL. */
	char *realm;
	int64_t written_ns; /* wall-clock time */
};

struct state_file {
	const char *path;
	uid_t owner;
	ARRAY(struct sighting) sightings;
	/* Set by a parser whose answer may change though the file does not. */
	bool is_provisional;
	char *problem; /* or NULL */
};

struct state_files {
	struct table entries;
	uint64_t round;
	/* The rest is of this round. Pointers stay valid until the next. */
	ARRAY(const struct sighting *) sightings;
	bool has_changed;
	struct error *trouble;
	struct table bytes_by_user;
};

/* Returns false, with a problem set, to be called again later. */
typedef bool state_parser(struct state_file *file);

void state_files_begin(struct state_files *files, struct error *trouble);
/* Forgets the files that were not read in this round. */
void state_files_end(struct state_files *files);
void state_files_release(struct state_files *files);

/*
 * Adds the sightings of a file to the round; false if there is no such file. Unless `owner` is
 * root, the file must be that user's, and no link may lead to it.
 */
printf_like(4) bool state_read(struct state_files *files, uid_t owner, state_parser *parse,
			       const char *path_format, ...);

struct state_directory {
	DIR *stream; /* NULL if it cannot be read */
	size_t entries_left;
};

printf_like(3) struct state_directory
	state_directory_open(struct state_files *files, uid_t owner, const char *path_format, ...);
/* The next name that is not hidden, or NULL. */
const char *state_directory_next(struct state_directory *directory);
void state_directory_close(struct state_directory *directory);
#define cleanup_state_directory cleanup(state_directory_close)

/* Keeps the first trouble of a round. */
#define state_trouble(files, ...) \
	(*(files)->trouble->message ? (void)0 : error_format((files)->trouble, __VA_ARGS__))

/* For parsers, which may read other files of the same owner. A failure sets the problem. */
int state_open(struct state_file *file, const char *path);
char *state_load_text(struct state_file *file, const char *path);
json_t *state_load_json(struct state_file *file, const char *path);
/* Returns false. */
printf_like(2) bool state_fail(struct state_file *file, const char *format, ...);
struct sighting *state_add_sighting(struct state_file *file, const char *runtime, const char *id);
void state_file_release(struct state_file *file);

json_t *state_parse_json(const char *text);

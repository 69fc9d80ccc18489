/*
 * The files behind mappings, as held by the worker. Each root has its own, with its own path and
 * debug files, so one container neither names another's code nor pins another's mounts.
 */
#pragma once

#include "isolation/symbolizer.h"
#include "stacks/file_contents.h"
#include "stacks/roots.h"
#include "symbols/code_segment.h"
#include "symbols/description.h"

/* In place of a root's number. */
#define HOST_ROOT 0

enum file_origin {
	ORIGIN_UNKNOWN, /* such as the vDSO, which all containers share */
	ORIGIN_CONTAINER,
	ORIGIN_HOST, /* only debug files */
};

/* What it takes to open a mapped file. */
struct mapped_by {
	uint32_t tid, root;
	bool is_vdso;
	struct mapped_range range;
};

struct code_file {
	uint32_t number;
	enum file_origin origin;
	uint32_t root;
	char *path;
	struct mapped_by mapped_by;
	struct file_stamp stamp;
	struct file_content content;
	/* Why it gives no answers, as a negative errno; 0 while the worker holds it. */
	int failure;
	uint64_t used_ns;
	uint64_t checked_ns;
	/* If it was written while it was mapped: earlier samples ran other code. */
	uint64_t written_ns;
	struct description *description;
	struct code_segment last_segment;
	/* Its debug information has hung or crashed a worker. */
	bool has_harmful_debug;
	bool is_known_not_go;
	/* Set once it has been asked whether it is an interpreter; see interpreters.h. */
	struct interpreter_file *interpreter;

	uint32_t record;     /* its number in the stream, once it has one */
	struct table frames; /* offset and role, to frame number */
};

struct code_files {
	struct symbolizer *symbolizer;
	const struct loader *loader;
	const struct roots *roots;
	/* If set, debug files are opened as this user, and none on the host. */
	const struct credentials *reader;
	struct table by_number;
	struct table contents; /* see file_contents.h */
	/* Root and identity, to the number of the last file that had them. */
	struct table by_identity;
	/* Root and path, to the number of a debug file. */
	struct table by_path;
	/* Root and device on which an open has hung. Device 0 stands for opening by path. */
	struct table stuck_devices;
	struct table harmful_debug; /* a set of stamps */
	uint32_t last_number;
	/* If set, called before a file is dropped. */
	void (*on_forget)(void *context, struct code_file *file);
	void *context;
};

/* The file of a mapping that is not anonymous; one with a `failure` if it cannot be read. */
struct code_file *code_files_get(struct code_files *files, const struct process *process,
				 struct mapping *mapping, uint64_t time_ns);
/*
 * The same for any mapping, or NULL if it holds generated code. .NET, for one, keeps that in a file
 * and maps it twice, so that no page is both writable and executable.
 */
struct code_file *code_files_get_unless_generated(struct code_files *files, struct process *process,
						  struct mapping *mapping, uint64_t time_ns);
/* What its unwind rules are kept under: the same for all that are the very same file. */
uint32_t code_files_content(struct code_files *files, struct code_file *file);
/* Opens what the process has mapped now, in case it is gone when a sample needs it. */
void code_files_hold_all(struct code_files *files, struct process *process, uint64_t time_ns);
/* As symbolizer_ask(), but it notes in the file why there will be no more answers. */
int code_files_ask(struct code_files *files, struct code_file *file, enum work_kind kind,
		   uint64_t offset, const void **answer);
int code_files_ask_each(struct code_files *files, struct code_file *file,
			const struct questions *questions);
/* For questions that were put off: the worker may have been replaced since. Answers may repeat. */
int code_files_ask_late(struct code_files *files, struct code_file *file,
			const struct questions *questions);
/* If these end the worker, only the file's debug information is given up. */
int code_files_ask_debug(struct code_files *files, struct code_file *file,
			 const struct questions *questions);
/* Makes `alt`, which may be NULL, a part of `file`. */
void code_files_adopt_alt(struct code_files *files, struct code_file *file, struct code_file *alt);
/* The address that its symbols give to `offset`. */
bool code_files_address(struct code_files *files, struct code_file *file, uint64_t offset,
			uint64_t *address);
/* Blank if the file cannot be read. */
const struct description *code_files_describe(struct code_files *files, struct code_file *file);
/* A failure, as the end of a sentence. */
const char *code_files_explain(int failure);

struct code_file *code_files_find(const struct code_files *files, uint32_t number);
/* A file that no process maps, or NULL. It goes at the next sweep unless `used_ns` is set. */
struct code_file *code_files_open_debug(struct code_files *files, uint32_t root, const char *path);
/* As symbolizer_hand_over(), for a path below a root. */
int code_files_hand_over(struct code_files *files, uint32_t root,
			 const struct open_request *request, struct file_stamp *stamp);
void code_files_drop(struct code_files *files, struct code_file *file);

/* Keeps the files of this process for now. */
void code_files_mark(struct code_files *files, const struct process *process, uint64_t time_ns);
/* Drops those that were last used before `time_ns`. */
void code_files_sweep(struct code_files *files, uint64_t time_ns);

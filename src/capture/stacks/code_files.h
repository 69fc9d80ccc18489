/*
 * The files behind mappings, as held by the worker. A file is shared only among processes with
 * the same root, so one container neither names another's code nor pins another's mounts.
 */
#pragma once

#include "capture/stacks/roots.h"
#include "symbols/symbolizer.h"

struct code_file {
	uint32_t number;
	char *path;
	struct file_stamp stamp;
	/* Why it gives no answers, as a negative errno; 0 while the worker holds it. */
	int failure;
	uint64_t used_ns;

	uint32_t record;     /* its number in the stream, once it has one */
	struct table frames; /* offset to frame number */
};

struct code_files {
	struct symbolizer *symbolizer;
	const struct roots *roots;
	struct table by_number;
	/* Root and identity, to the number of the last file that had them. */
	struct table by_identity;
	/* Devices on which an open has hung. */
	struct table stuck_devices;
	uint32_t last_number;
	/* Called before a file is dropped. */
	void (*on_forget)(void *context, struct code_file *file);
	void *context;
};

/* The file of a mapping that is not anonymous; one with a `failure` if it cannot be read. */
struct code_file *code_files_get(struct code_files *files, const struct process *process,
				 struct mapping *mapping, uint64_t time_ns);
/* Opens what the process has mapped now, in case it is gone when a sample needs it. */
void code_files_hold_all(struct code_files *files, struct process *process, uint64_t time_ns);
/* As symbolizer_ask(), but it notes in the file why there will be no more answers. */
int code_files_ask(struct code_files *files, struct code_file *file, enum work_kind kind,
		   uint64_t offset, const void **answer);

/* Keeps the files of this process for now. */
void code_files_mark(struct code_files *files, const struct process *process, uint64_t time_ns);
/* Drops those that were last used before `time_ns`. */
void code_files_sweep(struct code_files *files, uint64_t time_ns);

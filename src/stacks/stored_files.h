/* Has the store writer copy sampled files and their debug files, while the trace goes on. */
#pragma once

#include "stacks/debug_search.h"
#include "stacks/frame_writer.h"

struct stored_files {
	struct frame_writer *writer;
	struct debug_search *search;
	struct helper store_writer;
	struct table queue; /* by ticket, oldest first */
	uint32_t last_ticket;
	size_t sent_count;
	uint64_t progressed_ns;
	/* From a file's stamp to its name in the store, so that it is read only once. */
	struct table names;
};

/* A file that has just got its record; and the debug files that this machine has for it. */
void stored_files_add_program(struct stored_files *stored, struct code_file *file, uint32_t target);
void stored_files_add(struct stored_files *stored, struct code_file *file, uint32_t record,
		      uint32_t target);

/* Writes the records of those that are done. If `waits`, until all are. */
void stored_files_poll(struct stored_files *stored, bool waits);
/* Keeps those that wait for their turn. */
void stored_files_mark(struct stored_files *stored, uint64_t time_ns);
void stored_files_release(struct stored_files *stored);

/* Reads the tables in which a running HotSpot describes its own structs. */
#pragma once

#include "scripts/java/layout.h"
#include "scripts/shared/runtime.h"

/* What the file says. It is the layout until a process has completed that. */
struct java_file {
	struct java_variables variables;
	__u32 fields, types; /* variables that point to the tables */
	__u32 field_size, type_size, type_size_at;
};

/* Returns SCRIPT_NO_INTERPRETER while the process has not filled the tables. */
enum script_verdict java_read_tables(struct script_memory *memory, uint64_t bias,
				     const struct java_file *file, struct java_layout *layout);

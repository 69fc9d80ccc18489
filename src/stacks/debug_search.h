/* Where the separate debug files of a program are, on this machine. */
#pragma once

#include "stacks/options.h"
#include "stacks/code_files.h"

enum debug_need {
	NEED_SYMBOLS,
	NEED_LINES,
	NEED_ALT, /* the DWARF that dwz moved out of a file with lines */
};

/* Has all that a search needs of the file, which may be gone by then. */
struct debug_query {
	enum debug_need need;
	enum file_origin origin;
	uint32_t root;
	char *path;
	struct description description;
};

struct debug_search {
	struct code_files *files;
	const struct stack_options *options;
	/* From build id to the paths in --debug-dir and the store. Made when first needed. */
	struct table index;
	bool has_index;
};

/* It borrows the file's path. */
struct debug_query debug_query_for(struct code_files *files, struct code_file *file,
				   enum debug_need need);
const char *debug_query_build_id(const struct debug_query *query);

/* These return NULL unless the file is shown to be the one that the query asks for. */
struct code_file *debug_search_find(struct debug_search *search, const struct debug_query *query);
struct code_file *debug_search_try(struct debug_search *search, const struct debug_query *query,
				   const char *host_path);
struct code_file *debug_search_try_stored(struct debug_search *search,
					  const struct debug_query *query, const char *name);

void debug_search_release(struct debug_search *search);

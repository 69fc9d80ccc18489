/* What `store` prints. */
#pragma once

#include <time.h>

#include "view/view.h"

struct stored_file {
	const char *build_id; /* or "" */
	const char *digest;
	const char *kind;
	const char *path;
	char *origin; /* or NULL */
	uint64_t size;
	time_t used;
};

typedef ARRAY(struct stored_file) stored_file_list;

void view_store_text(const char *store, const stored_file_list *files, const struct output *output);
void view_store_json(const char *store, const stored_file_list *files, const struct output *output);
void view_store_added(uint64_t count, enum format format, const struct output *output);
void view_store_pruned(uint64_t count, uint64_t size, uint64_t left_size, enum format format,
		       const struct output *output);

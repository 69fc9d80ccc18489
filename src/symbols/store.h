/*
 * The build-id store: copies of programs and debug files, each named BUILDID-SHA256. A file gets
 * its name only when it is whole, and never changes, so readers and writers need no lock.
 */
#pragma once

#include <time.h>

#include "base/memory.h"
#include "symbols/description.h"

#define DEFAULT_STORE_SIZE (UINT64_C(4) << 30)
#define DIGEST_TEXT_LENGTH 64
#define STORE_NAME_SIZE (BUILD_ID_TEXT_SIZE + 1 + DIGEST_TEXT_LENGTH)
#define ORIGIN_SIZE 512

enum shelf {
	/* Copied from containers. Found only by its whole name, which a recording has. */
	SHELF_SAMPLED,
	/* The user vouches for these, so they are found by build id too. */
	SHELF_ADDED,
	SHELF_COUNT,
};

extern const char *const shelf_names[SHELF_COUNT];

struct store_entry {
	enum shelf shelf;
	char *path;
	char build_id[BUILD_ID_TEXT_SIZE]; /* or "" */
	char digest[DIGEST_TEXT_LENGTH + 1];
	uint64_t size;
	struct timespec used;
};

typedef ARRAY(struct store_entry) store_list;

struct store_addition {
	enum shelf shelf;
	int fd;
	const char *build_id;
	const char *origin; /* where it came from, for listings */
	uint64_t store_size;
};

/* Makes the folders. These return a negative errno. */
int store_create(const char *store);
/* Sets `name`. -EFBIG: it is above a quarter of the store's size. -ESTALE: it changed meanwhile. */
int store_add(const char *store, const struct store_addition *addition, char name[STORE_NAME_SIZE]);

/* The path of the file with that name, for the caller to free; or NULL. It counts as a use. */
char *store_find(const char *store, const char *name);
/* Adds what is on the shelf to `list`. A shelf that does not exist is empty. */
int store_read_shelf(const char *store, enum shelf shelf, store_list *list);
/* The caller frees it. NULL if it is not known. */
char *store_read_origin(const struct store_entry *entry);
void store_list_release(store_list *list);

struct pruning {
	uint64_t max_size;
	bool spares_added;
	/* The outcome. */
	uint64_t removed_count, removed_size, left_size;
};

/* Removes what a crash has left, then the least recently used files; sampled ones first. */
int store_prune(const char *store, struct pruning *pruning);

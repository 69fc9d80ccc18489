#include "stacks/debug_search.h"

#include <fts.h>
#include <libgen.h>

#include "base/cleanup.h"
#include "symbols/store.h"

#define SYSTEM_DIRECTORY "/usr/lib/debug"
#define MAX_INDEXED_FILES 20000

typedef ARRAY(char *) path_list;

enum evidence {
	BY_BUILD_ID,
	BY_LINK,
	BY_CONTENT,
};

/* One pass through the places of a container, or of the host. */
struct pass {
	struct debug_search *search;
	const struct debug_query *query;
	uint32_t root;
	struct code_file *found;
};

struct debug_query debug_query_for(struct code_files *files, struct code_file *file,
				   enum debug_need need)
{
	return (struct debug_query){ need, file->origin, file->root, file->path,
				     *code_files_describe(files, file) };
}

const char *debug_query_build_id(const struct debug_query *query)
{
	return query->need == NEED_ALT ? query->description.alt_build_id
				       : query->description.build_id;
}

static bool fits(const struct debug_query *query, const struct description *found)
{
	const struct description *wanted = &query->description;

	if (strcmp(found->build_id, debug_query_build_id(query)) != 0)
		return false;
	if (query->need == NEED_ALT)
		return true;
	/* Some builds give all their versions one id, and optimisers rewrite code under it. */
	if (wanted->text_size &&
	    (found->text_address != wanted->text_address || found->text_size != wanted->text_size))
		return false;
	return query->need == NEED_SYMBOLS ? found->has_symbols : found->has_lines;
}

static void take_crc(void *found, size_t index, const void *answer, size_t size)
{
	(void)index;
	if (size == sizeof(uint32_t))
		*(int64_t *)found = *(const uint32_t *)answer;
}

static bool has_crc(struct code_files *files, struct code_file *file, uint32_t crc)
{
	int64_t found = -1;

	code_files_ask_debug(
		files, file,
		&(struct questions){ WORK_CRC, &(uint64_t){ 0 }, 1, take_crc, &found });
	return found == crc;
}

/* Frees `path`. */
static void try_path(struct pass *pass, enum evidence evidence, char *path)
{
	struct code_files *files = pass->search->files;
	const struct debug_query *query = pass->query;
	bool has_evidence = evidence == BY_LINK
				    ? *query->description.link && query->need != NEED_ALT
				    : evidence == BY_CONTENT || *debug_query_build_id(query);
	struct code_file *file = has_evidence && !pass->found
					 ? code_files_open_debug(files, pass->root, path)
					 : NULL;

	if (file && fits(query, code_files_describe(files, file)) &&
	    (evidence != BY_LINK || has_crc(files, file, query->description.link_crc)))
		pass->found = file;
	free(path);
}

static char *directory_of(const char *path)
{
	cleanup_free char *copy = must_copy_string(path);

	return must_copy_string(dirname(copy));
}

static void try_directory(struct pass *pass, const char *top)
{
	const char *build_id = debug_query_build_id(pass->query);
	const char *link = pass->query->description.link;
	cleanup_free char *directory = directory_of(pass->query->path);

	if (*build_id)
		try_path(pass, BY_BUILD_ID,
			 must_format("%s/.build-id/%.2s/%s.debug", top, build_id, build_id + 2));
	/* A memfd's name can hold anything. */
	if (!strstr(directory, "/.."))
		try_path(pass, BY_LINK, must_format("%s/%s/%s", top, directory, link));
	try_path(pass, BY_LINK, must_format("%s/%s", top, link));
}

/* The paths that a file gives are followed only where the file itself is. */
static void try_beside(struct pass *pass)
{
	const struct description *description = &pass->query->description;
	cleanup_free char *directory = directory_of(pass->query->path);

	if (pass->query->need == NEED_ALT)
		try_path(pass, BY_BUILD_ID,
			 *description->alt_path == '/'
				 ? must_copy_string(description->alt_path)
				 : must_format("%s/%s", directory, description->alt_path));
	try_path(pass, BY_LINK, must_format("%s/%s", directory, description->link));
	try_path(pass, BY_LINK, must_format("%s/.debug/%s", directory, description->link));
}

static void index_path(struct debug_search *search, const char *build_id, const char *path)
{
	path_list *paths =
		table_find_or_add(&search->index, build_id, strlen(build_id), sizeof(*paths));

	*array_add(paths) = must_copy_string(path);
}

static void index_file(struct debug_search *search, const char *path)
{
	struct code_file *file = code_files_open_debug(search->files, HOST_ROOT, path);
	const char *build_id = file ? code_files_describe(search->files, file)->build_id : "";

	if (*build_id)
		index_path(search, build_id, path);
	if (file && !file->used_ns)
		code_files_drop(search->files, file);
}

static void index_directory(struct debug_search *search, char *directory)
{
	FTS *walk = fts_open((char *[]){ directory, NULL }, FTS_LOGICAL | FTS_NOCHDIR, NULL);
	size_t count = 0;

	if (!walk)
		return;
	for (FTSENT *entry; count < MAX_INDEXED_FILES && (entry = fts_read(walk));) {
		if (entry->fts_level == 1 && strcmp(entry->fts_name, ".build-id") == 0) {
			fts_set(walk, entry, FTS_SKIP);
		} else if (entry->fts_info == FTS_F) {
			index_file(search, entry->fts_path);
			count++;
		}
	}
	fts_close(walk);
}

static void make_index(struct debug_search *search)
{
	cleanup(store_list_release) store_list stored = {};

	array_for_each(directory, &search->options->debug_directories)
		index_directory(search, *directory);
	/* What was sampled is left out: any container can claim any build id. */
	if (search->options->store)
		store_read_shelf(search->options->store, SHELF_ADDED, &stored);
	array_for_each(entry, &stored)
		index_path(search, entry->build_id, entry->path);
	search->has_index = true;
}

static void try_index(struct pass *pass)
{
	struct debug_search *search = pass->search;
	const char *build_id = debug_query_build_id(pass->query);

	if (pass->found || !*build_id)
		return;
	if (!search->has_index)
		make_index(search);

	const path_list *paths = table_find(&search->index, build_id, strlen(build_id));

	if (paths)
		array_for_each(path, paths)
			try_path(pass, BY_BUILD_ID, must_copy_string(*path));
}

struct code_file *debug_search_find(struct debug_search *search, const struct debug_query *query)
{
	struct pass pass = { search, query, query->root, NULL };

	if (query->origin == ORIGIN_CONTAINER) {
		try_beside(&pass);
		try_directory(&pass, SYSTEM_DIRECTORY);
	}
	pass.root = HOST_ROOT;
	if (query->origin == ORIGIN_HOST)
		try_beside(&pass);
	array_for_each(directory, &search->options->debug_directories)
		try_directory(&pass, *directory);
	try_directory(&pass, SYSTEM_DIRECTORY);
	try_index(&pass);
	return pass.found;
}

struct code_file *debug_search_try(struct debug_search *search, const struct debug_query *query,
				   const char *host_path)
{
	struct pass pass = { search, query, HOST_ROOT, NULL };

	try_path(&pass, BY_BUILD_ID, must_copy_string(host_path));
	return pass.found;
}

struct code_file *debug_search_try_stored(struct debug_search *search,
					  const struct debug_query *query, const char *name)
{
	struct pass pass = { search, query, HOST_ROOT, NULL };
	char *path = search->options->store ? store_find(search->options->store, name) : NULL;

	if (path)
		try_path(&pass, BY_CONTENT, path);
	return pass.found;
}

void debug_search_release(struct debug_search *search)
{
	table_for_each(path_list, paths, &search->index) {
		array_for_each(path, paths)
			free(*path);
		array_free(paths);
	}
	table_clear(&search->index);
}

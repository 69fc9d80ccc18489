#include <errno.h>
#include <fcntl.h>
#include <strings.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "stacks/code_files.h"
#include "cli/destination.h"
#include "cli/progress.h"
#include "view/store_view.h"

static int cannot_use(const struct invocation *invocation, int failure, struct error *err)
{
	return error_set(err, STATUS_FAILURE, "cannot use the store %s: %s",
			 invocation->capture.stacks.store, strerror(-failure));
}

static int compare_entries(const void *left, const void *right)
{
	const struct stored_file *a = left, *b = right;

	return strcmp(a->build_id, b->build_id) ?: strcmp(a->digest, b->digest);
}

static int list(const struct invocation *invocation, const struct output *output, struct error *err)
{
	cleanup(store_list_release) store_list entries = {};
	stored_file_list files = {};

	for (enum shelf shelf = 0; shelf < SHELF_COUNT; shelf++) {
		int result = store_read_shelf(invocation->capture.stacks.store, shelf, &entries);

		if (result < 0)
			return cannot_use(invocation, result, err);
	}
	array_for_each(entry, &entries)
		*array_add(&files) = (struct stored_file){ entry->build_id,	      entry->digest,
							   shelf_names[entry->shelf], entry->path,
							   store_read_origin(entry),  entry->size,
							   entry->used.tv_sec };
	array_sort(&files, compare_entries);
	(invocation->format == FORMAT_JSON ? view_store_json : view_store_text)(
		invocation->capture.stacks.store, &files, output);
	array_for_each(file, &files)
		free(file->origin);
	array_free(&files);
	return STATUS_OK;
}

static int add_one(const struct invocation *invocation, struct code_files *parsed, const char *path,
		   struct error *err)
{
	cleanup_fd int fd = file_open(O_RDONLY | O_NONBLOCK, "%s", path);

	if (fd < 0)
		return error_from_errno(err, "cannot open %s", path);

	/* By its descriptor, so that the worker describes the very file that is copied. */
	cleanup_free char *opened = must_format("/proc/%d/fd/%d", getpid(), fd);
	cleanup_free char *origin = realpath(path, NULL);
	struct code_file *file = code_files_open_debug(parsed, HOST_ROOT, opened);
	char name[STORE_NAME_SIZE];

	if (!file)
		return error_set(err, -ENOEXEC,
				 "%s is not an ELF file; give a program, a library or a debug file",
				 path);

	struct store_addition addition = { SHELF_ADDED, fd,
					   code_files_describe(parsed, file)->build_id,
					   origin ?: path, invocation->capture.stacks.store_size };

	if (!*addition.build_id)
		return error_set(
			err, -ENOENT,
			"%s has no build id, so it could not be found again; link it with -Wl,--build-id, or use --debug-dir",
			path);

	int result = store_add(invocation->capture.stacks.store, &addition, name);

	return result < 0 ? error_set(err, result, "cannot add %s to the store %s: %s", path,
				      invocation->capture.stacks.store, strerror(-result))
			  : 0;
}

static int add(const struct invocation *invocation, const struct output *output, struct error *err)
{
	struct code_files parsed = { .roots = &(struct roots){},
				     .symbolizer = symbolizer_new(err) };
	size_t added = 0, failed = 0;

	if (!parsed.symbolizer)
		return STATUS_FAILURE;
	for (char **path = invocation->arguments + 1; *path; path++) {
		struct error cause = {};

		progress_show("Adding file %zu", added + failed + 1);
		if (add_one(invocation, &parsed, *path, &cause) == 0) {
			added++;
		} else {
			print_notice(cause.message);
			failed++;
		}
		code_files_sweep(&parsed, 1);
	}
	code_files_sweep(&parsed, UINT64_MAX);
	symbolizer_free(parsed.symbolizer);
	progress_clear();
	view_store_added(added, invocation->format, output);
	return failed ? STATUS_FAILURE : STATUS_OK;
}

static int prune(const struct invocation *invocation, const struct output *output,
		 struct error *err)
{
	struct pruning pruning = { .max_size = invocation->capture.stacks.store_size };
	int result = store_prune(invocation->capture.stacks.store, &pruning);

	if (result < 0)
		return cannot_use(invocation, result, err);
	view_store_pruned(pruning.removed_count, pruning.removed_size, pruning.left_size,
			  invocation->format, output);
	return STATUS_OK;
}

static int run(struct invocation *invocation, struct error *err)
{
	cleanup(destination_close) struct destination destination = {};
	const char *action = invocation->arguments[0] ?: "list";
	bool has_more = invocation->arguments[0] && invocation->arguments[1];
	typeof(list) *act = strcasecmp(action, "list") == 0    ? list
			    : strcasecmp(action, "add") == 0   ? add
			    : strcasecmp(action, "prune") == 0 ? prune
							       : NULL;

	if (!act)
		return error_set(err, STATUS_USAGE,
				 "store has no action '%s'; they are list, add FILE... and prune",
				 action);
	if (has_more != (act == add))
		return error_set(err, STATUS_USAGE,
				 has_more ? "store %s takes no file" : "store %s needs a file",
				 action);
	if (!invocation->capture.stacks.store)
		return error_set(err, STATUS_FAILURE,
				 "HOME is not set, so there is no store; give --store DIR");
	if (destination_open(&destination, invocation, err) < 0 ||
	    destination_claim(&destination, err) < 0)
		return STATUS_FAILURE;

	int status = act(invocation, &destination.output, err);

	return destination_flush(&destination, err) < 0 ? STATUS_FAILURE : status;
}

const struct command store_command = {
	.name = "store",
	.summary = "List, add or prune the files that are kept by build id.",
	.example = "prune --max-size 500M",
	.arguments = "list | add FILE... | prune",
	.option_groups = OPTIONS_STORE | OPTIONS_OUTPUT,
	.run = run,
};

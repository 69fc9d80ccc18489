#include "view/store_view.h"

#include "base/clock.h"
#include "view/json.h"
#include "view/text.h"

static json_t *new_result(const struct output *output)
{
	json_t *result = json_object();

	json_add_number(result, "schema", JSON_SCHEMA);
	json_add(result, "command", json_text(output->command));
	return result;
}

void view_store_text(const char *store, const stored_file_list *files, const struct output *output)
{
	uint64_t total = 0;

	if (files->count)
		fprintf(output->file, "%-40s  %9s  %-7s  %-10s  FILE\n", "BUILD ID", "SIZE", "KIND",
			"LAST USED");
	array_for_each(file, files) {
		char date[16] = "";
		struct tm local;

		if (localtime_r(&file->used, &local))
			strftime(date, sizeof(date), "%F", &local);
		fprintf(output->file, "%-40s  %9s  %-7s  %-10s  ",
			*file->build_id ? file->build_id : "none", format_size(file->size).text,
			file->kind, date);
		print_untrusted(output, file->origin ?: "");
		fputc('\n', output->file);
		total += file->size;
	}
	fprintf(output->file, "%s%s file%s, %s, in ", files->count ? "\n" : "",
		format_count(files->count).text, plural(files->count), format_size(total).text);
	print_untrusted(output, store);
	fputc('\n', output->file);
}

void view_store_json(const char *store, const stored_file_list *files, const struct output *output)
{
	json_t *result = new_result(output);

	json_add(result, "store", json_text(store));

	json_t *array = json_add(result, "files", json_array());

	array_for_each(file, files) {
		json_t *object = json_append_object(array);

		json_add(object, "build_id", json_text(*file->build_id ? file->build_id : NULL));
		json_add(object, "sha256", json_text(file->digest));
		json_add_number(object, "size", file->size);
		json_add(object, "kind", json_text(file->kind));
		json_add(object, "used", json_time(file->used * NS_PER_SECOND));
		json_add(object, "origin", json_text(file->origin));
		json_add(object, "path", json_text(file->path));
	}
	json_print_line(result, output);
}

void view_store_added(uint64_t count, enum format format, const struct output *output)
{
	if (format == FORMAT_TEXT) {
		fprintf(output->file, "Added %s file%s.\n", format_count(count).text,
			plural(count));
		return;
	}

	json_t *result = new_result(output);

	json_add_number(result, "added", count);
	json_print_line(result, output);
}

void view_store_pruned(uint64_t count, uint64_t size, uint64_t left_size, enum format format,
		       const struct output *output)
{
	if (format == FORMAT_TEXT) {
		fprintf(output->file, "Removed %s file%s, %s. %s left.\n", format_count(count).text,
			plural(count), format_size(size).text, format_size(left_size).text);
		return;
	}

	json_t *result = new_result(output);

	json_add_number(result, "removed", count);
	json_add_number(result, "removed_size", size);
	json_add_number(result, "size", left_size);
	json_print_line(result, output);
}

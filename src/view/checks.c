#include "view/json.h"
#include "view/text.h"

static const struct {
	const char *name;
	enum style style;
} statuses[] = {
	[CHECK_OK] = { "ok", STYLE_GREEN },
	[CHECK_WARNING] = { "warning", STYLE_YELLOW },
	[CHECK_FAILED] = { "failed", STYLE_RED },
};

void view_checks_text(const struct check *checks, size_t count, const struct output *output)
{
	for (const struct check *check = checks; check < checks + count; check++) {
		print_style(output, statuses[check->status].style);
		print_padded(output, statuses[check->status].name, -9);
		print_style(output, STYLE_PLAIN);
		print_padded(output, check->name, -12);
		print_untrusted(output, check->detail);
		fputc('\n', output->file);
		if (check->advice)
			fprintf(output->file, "%21sNext: %s\n", "", check->advice);
	}
	fprintf(output->file, "\nctbpf %s trace here.\n",
		checks_pass(checks, count) ? "can" : "cannot");
}

void view_checks_json(const struct check *checks, size_t count, const struct output *output)
{
	json_t *result = json_object();

	json_add_number(result, "schema", JSON_SCHEMA);
	json_add(result, "command", json_text(output->command));
	json_add(result, "ok", json_boolean(checks_pass(checks, count)));

	json_t *array = json_add(result, "checks", json_array());

	for (const struct check *check = checks; check < checks + count; check++) {
		json_t *object = json_append_object(array);

		json_add(object, "name", json_text(check->name));
		json_add(object, "status", json_text(statuses[check->status].name));
		json_add(object, "detail", json_text(check->detail));
		json_add(object, "advice", json_text(check->advice));
	}
	json_print_line(result, output);
}

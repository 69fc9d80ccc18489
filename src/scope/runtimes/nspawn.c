/* systemd-nspawn registers with systemd-machined, which writes a file of KEY=VALUE lines. */
#include "base/file.h"
#include "base/parse.h"
#include "scope/runtimes/runtimes.h"

#define MACHINES "/run/systemd/machines"

/* A value with odd characters is quoted as for a shell. */
static void unquote(char *value)
{
	char *to = value;

	for (const char *from = value; *from; from++) {
		if (*from == '\\' && from[1])
			*to++ = *++from;
		else if (*from != '"')
			*to++ = *from;
	}
	*to = '\0';
}

static json_t *parse_settings(char *text)
{
	json_t *settings = json_object();

	for (char *value; (value = next_line(&text));) {
		const char *key = strsep(&value, "=");

		if (!value)
			continue;
		unquote(value);
		json_object_set_new(settings, key, json_string(value));
	}
	return settings;
}

static bool parse_machine(struct state_file *file)
{
	cleanup_free char *text = state_load_text(file, file->path);
	cleanup_json json_t *settings = parse_settings(text);
	const char *unit = json_string_at(settings, "SCOPE");
	uint64_t pid;

	if (!unit || strcmp(json_string_at(settings, "SERVICE") ?: "", "systemd-nspawn") != 0 ||
	    !parse_count(json_string_at(settings, "LEADER") ?: "", 1, INT32_MAX, &pid))
		return text;

	struct container *container =
		&state_add_sighting(file, "nspawn", basename(file->path))->container;

	container->pid = pid;
	/* systemd-nspawn itself may be in UNIT/supervisor. */
	container->cgroup_name = must_format("%s/payload", unit);
	replace_text(&container->image, json_string_at(settings, "ROOT"));
	/* The file is written before the process has moved there. */
	cleanup_free char *memberships = file_read("/proc/%d/cgroup", container->pid);

	file->is_provisional = memberships && !container_cgroup_end(container, memberships);
	return true;
}

void nspawn_scan(struct state_files *files)
{
	cleanup_state_directory struct state_directory machines =
		state_directory_open(files, 0, MACHINES);

	for (const char *name; (name = state_directory_next(&machines));)
		if (!after_prefix(name, "unit:"))
			state_read(files, 0, parse_machine, MACHINES "/%s", name);
}

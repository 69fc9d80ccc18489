#include "capture/block_advice.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/parse.h"
#include "capture/block_devices.h"

#define V1_REMEDY "Boot with cgroup v2 (systemd.unified_cgroup_hierarchy=1) to include it."

/* Where the io controller is, if it is anywhere. */
static char *read_setting(const struct cgroup_mount *mount, const char *path, const char *name)
{
	cleanup_free char *directory = cgroup_mount_directory(mount, path);

	return directory ? file_read("%s/%s", directory, name) : NULL;
}

static bool has_controller(const struct cgroup_mount *mount, const char *path, const char *name)
{
	cleanup_free char *controllers = read_setting(mount, path, "cgroup.controllers");

	for (char *rest = controllers, *word; (word = strsep(&rest, " \n"));)
		if (strcmp(word, name) == 0)
			return true;
	return false;
}

/* A line is a device, then a number on v1, and on v2 words such as "wbps=1000" or "rbps=max". */
static void add_limits(char **limits, char *line, const char *v1_name, const char *path)
{
	uint32_t device;

	if (!block_device_parse((const char **)&line, &device))
		return;

	cleanup_free char *name = block_device_name(device);

	for (char *word; (word = strsep(&line, " "));) {
		if (!*word || strstr(word, "=max"))
			continue;

		cleanup_free char *earlier = *limits;

		*limits = must_format("%s%s%s%s%s for %s on %s", earlier ?: "", earlier ? ", " : "",
				      v1_name ?: "", v1_name ? "=" : "", word, name, path);
	}
}

static void add_limits_of(char **limits, const struct cgroup_mount *mount, const char *path,
			  const char *shown_path)
{
	static const char *const v1_names[] = { "read_bps", "write_bps", "read_iops",
						"write_iops" };
	bool is_v2 = mount->hierarchy == HIERARCHY_V2;

	for (size_t i = 0; i < (is_v2 ? 1 : COUNT_OF(v1_names)); i++) {
		cleanup_free char *v1_file = must_format("blkio.throttle.%s_device", v1_names[i]);
		cleanup_free char *text = read_setting(mount, path, is_v2 ? "io.max" : v1_file);

		for (char *rest = text, *line; (line = next_line(&rest));)
			add_limits(limits, line, is_v2 ? NULL : v1_names[i], shown_path);
	}
}

static char *limits_over(const struct cgroup_mount *mount, const char *path, bool hides_paths)
{
	cleanup_free char *ancestor = must_copy_string(path);
	char *limits = NULL;

	for (char *slash; (slash = strrchr(ancestor, '/')); *slash = '\0') {
		add_limits_of(&limits, mount, ancestor,
			      !hides_paths		    ? ancestor
			      : strcmp(ancestor, path) == 0 ? "its cgroup"
							    : "a cgroup above it");
		/* On v1 a limit binds only the cgroup that has it. */
		if (mount->hierarchy != HIERARCHY_V2)
			break;
	}
	return limits;
}

/* Enabling io makes the kernel enable memory with it, unlisted, if cgroup v2 has that at all. */
static char *missing_controllers(const struct cgroup_mount *mount, const char *path,
				 const char *shown_path)
{
	if (!has_controller(mount, path, "io"))
		return must_format(
			ADVICE_NO_WRITEBACK
			"%s has no io controller. Write \"+io\" to cgroup.subtree_control in each cgroup above it.",
			shown_path);
	if (!has_controller(mount, mount->root, "memory"))
		return must_copy_string(
			ADVICE_NO_WRITEBACK
			"cgroup v2 has no memory controller. Boot with cgroup_enable=memory, and keep it off cgroup v1.");
	return NULL;
}

static char *blind_spot_of(const struct tracer *tracer, const struct target *target,
			   const struct cgroup_mount *mount, const char *path)
{
	bool is_v2 = mount && mount->hierarchy == HIERARCHY_V2;

	if (tracer->scope->selection->boundary.has_owner)
		return must_copy_string(
			ADVICE_NO_WRITEBACK
			"it belongs to no user, so only what your threads submit themselves counts.");
	if (tracer->loader.settings.needs_submitter)
		return must_copy_string(
			ADVICE_NO_WRITEBACK
			"with --comm, and --by process, thread or cgroupns, only what a thread submits itself counts.");
	if (target->kind == SELECT_HOST)
		return is_v2 ? NULL
			     : must_copy_string(
				       "This includes the containers' writeback, which cgroup v1 does not attribute.");
	if (!target_matches_by_cgroup(target))
		return must_copy_string(
			ADVICE_NO_WRITEBACK
			"it belongs to a cgroup, so only what these threads submit themselves counts. Trace their cgroup with --cgroup.");
	if (cgroup_is_root(&target->cgroup))
		return NULL;
	if (!is_v2 || !path)
		return must_copy_string(ADVICE_NO_WRITEBACK
					"cgroup v1 does not attribute it. " V1_REMEDY);
	return missing_controllers(mount, path,
				   tracer->options->stacks.hides_strangers ? "its cgroup" : path);
}

void block_setup_read(struct block_setup *setup, const struct tracer *tracer,
		      const struct target *target)
{
	const struct cgroup_mount *mount = cgroup_layout_with(&tracer->scope->layout, "blkio");
	cleanup_free char *path = target_path_in(target, mount);
	bool is_v2 = mount && mount->hierarchy == HIERARCHY_V2;

	block_setup_release(setup);
	setup->read_ns = monotonic_ns();
	setup->blind_spot = blind_spot_of(tracer, target, mount, path);
	setup->limit_file = is_v2 ? "io.max" : "blkio.throttle";
	if (!mount || !path)
		return;
	setup->limits = limits_over(mount, path, tracer->options->stacks.hides_strangers);
	if (target_matches_by_cgroup(target) && !tracer->loader.settings.needs_submitter)
		setup->keeps_throttled = is_v2 ? has_controller(mount, path, "io")
					       : path_below(path, target->cgroup.path) != NULL;
}

void block_setup_release(struct block_setup *setup)
{
	free(setup->blind_spot);
	free(setup->limits);
	*setup = (struct block_setup){};
}

static void put_advice(const struct tracer *tracer, enum tag tag, const char *sentence)
{
	if (sentence)
		stream_put(tracer->stream, RECORD_ADVICE, trace_now(tracer),
			   (&(struct advice_record){ .target = tag, .topic = ADVICE_ON_DISK }),
			   sentence);
}

void block_advise(const struct tracer *tracer, enum tag tag, const struct block_setup *setup,
		  uint64_t throttled)
{
	cleanup_free char *on_limits = NULL;

	if (throttled)
		on_limits = must_format(
			ADVICE_IO_LIMIT
			"%s (%s) held back requests. That wait comes before the issue, and is in no histogram.",
			setup->limit_file,
			setup->limits ?: "on a cgroup below it, or since lifted");
	else if (setup->limits && !setup->keeps_throttled)
		on_limits = must_format(
			"Requests that %s (%s) holds back are not included: the kernel submits them for that cgroup. Trace it with --cgroup alone.",
			setup->limit_file, setup->limits);
	put_advice(tracer, tag, on_limits);
	put_advice(tracer, tag, setup->blind_spot);
}

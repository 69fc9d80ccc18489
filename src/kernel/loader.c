#include "kernel/loader.h"

#include <bpf/bpf.h>
#include <fnmatch.h>
#include <malloc.h>
#include <plain_probes.skel.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/parse.h"
#include "kernel/call_events.h"
#include "kernel/checks.h"
#include "kernel/kernel_types.h"

#define REPORT_ADVICE                                                                              \
	"`ctbpf doctor` finds nothing wrong, so please report this with what root's trace prints " \
	"with --verbose"

/* For the BTF, and for libbpf's probes. */
#define SPARE_DESCRIPTORS 4

/* libbpf's log misleads more often than not; the checks know the likely causes. */
static int explain_failure(int code, const char *action, const char *subject, struct error *err)
{
	if (!checks_explain_failure(err))
		error_format(err, "cannot %s %s: %s; %s", action, subject, strerror(-code),
			     code == -EMFILE || code == -ENOMEM ? "raise the limit, or ask for less"
								: REPORT_ADVICE);
	return code;
}

/*
 * The kernel's types take megabytes, and are read twice. Fresh pages for the second time would be
 * a seventh of the time until a trace starts.
 */
static void keep_freed_memory(bool keeps)
{
	mallopt(M_MMAP_THRESHOLD, keeps ? 32 << 20 : 1 << 20);
	mallopt(M_TRIM_THRESHOLD, keeps ? 64 << 20 : 4 << 20);
	if (!keeps)
		malloc_trim(0);
}

/* The two builds have the same programs and maps, so one skeleton serves both. */
static int open_build(struct loader *loader)
{
	cleanup_free char *path = must_format("/proc/self/fd/%d", fileno(loader->excerpt));
	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = path);
	struct probes *bpf = loader->bpf = must_new(struct probes);
	int result = probes__create_skeleton(bpf);

	if (result < 0) {
		free(take_pointer(loader->bpf));
		return result;
	}
	if (memcmp(&loader->settings.rare, &(struct rare_settings){},
		   sizeof(struct rare_settings)) == 0)
		bpf->skeleton->data = (void *)plain_probes__elf_bytes(&bpf->skeleton->data_sz);
	return bpf_object__open_skeleton(bpf->skeleton, &options);
}

const struct btf *loader_kernel_types(struct loader *loader)
{
	if (!loader->kernel_types) {
		keep_freed_memory(true);
		loader->kernel_types = btf__parse_raw(BTF_PATH);
	}
	return loader->kernel_types;
}

int loader_open(struct loader *loader, bool show_log, struct error *err)
{
	struct bpf_program *program;
	struct bpf_map *map;

	if (!show_log)
		libbpf_set_print(NULL);
	loader->excerpt = fdopen(memfd_create("types", MFD_CLOEXEC), "w");

	int result = loader->excerpt ? open_build(loader) : -EMFILE;

	if (result < 0)
		return explain_failure(result, "open", "the BPF programs", err);
	bpf_object__for_each_program(program, loader->bpf->obj)
		bpf_program__set_autoload(program, false);
	bpf_object__for_each_map(map, loader->bpf->obj)
		bpf_map__set_autocreate(map, bpf_map__is_internal(map));
	loader_enable(loader, "ring");
	return 0;
}

void loader_enable(struct loader *loader, const char *prefix)
{
	struct bpf_program *program;
	struct bpf_map *map;

	array_for_each(enabled, &loader->prefixes)
		if (strcmp(*enabled, prefix) == 0)
			return;
	*array_add(&loader->prefixes) = prefix;
	bpf_object__for_each_program(program, loader->bpf->obj)
		if (after_prefix(bpf_program__name(program), prefix))
			bpf_program__set_autoload(program, true);
	bpf_object__for_each_map(map, loader->bpf->obj)
		if (after_prefix(bpf_map__name(map), prefix))
			bpf_map__set_autocreate(map, true);
}

void loader_enable_spare(struct bpf_program *program)
{
	bpf_program__set_autoload(program, true);
	bpf_program__set_autoattach(program, false);
}

static int can_open(int count)
{
	cleanup_fd int fd = eventfd(0, EFD_CLOEXEC);

	return fd < 0 ? -errno : count > 1 ? can_open(count - 1) : 0;
}

/* With too few, libbpf's probes of the kernel fail, and it takes that for a missing feature. */
static int check_descriptors(const struct loader *loader)
{
	struct bpf_program *program;
	struct bpf_map *map;
	int needed = SPARE_DESCRIPTORS;

	bpf_object__for_each_program(program, loader->bpf->obj)
		needed += bpf_program__autoload(program);
	bpf_object__for_each_map(map, loader->bpf->obj)
		needed += bpf_map__autocreate(map);
	return can_open(needed);
}

/* With this file, libbpf also keeps out of the modules' types, which would take CAP_SYS_ADMIN. */
static int write_excerpt(struct loader *loader)
{
	if (!loader_kernel_types(loader))
		return -errno;

	cleanup(btf__free_at) struct btf *kernel = take_pointer(loader->kernel_types);

	return kernel_types_excerpt(kernel, bpf_object__btf(loader->bpf->obj),
				    fileno(loader->excerpt));
}

int loader_load(struct loader *loader, struct error *err)
{
	loader->bpf->rodata->settings = loader->settings;

	int result = check_descriptors(loader) ?: write_excerpt(loader) ?: probes__load(loader->bpf);

	fclose(take_pointer(loader->excerpt));
	keep_freed_memory(false);
	if (result < 0)
		return explain_failure(result, "load", "the BPF programs", err);
	loader->live = &loader->bpf->bss->live;

	uint64_t before_ns = monotonic_ns();

	result = program_run(loader->bpf->progs.scope_meet_tracer, err);

	uint64_t kernel_ns = loader->live->kernel_now_ns;

	if (kernel_ns < before_ns || kernel_ns > monotonic_ns())
		loader->clock_offset_ns = kernel_ns - before_ns;
	return result;
}

/* An iterator, or one that program_run() calls. */
static bool is_run_on_demand(const struct bpf_program *program)
{
	return bpf_program__expected_attach_type(program) == BPF_TRACE_ITER ||
	       strcmp(bpf_program__section_name(program), "raw_tp") == 0;
}

static bool names_its_hook(const struct bpf_program *program)
{
	return !is_run_on_demand(program) && strchr(bpf_program__section_name(program), '/');
}

static int keep_link(struct loader *loader, const struct bpf_program *program,
		     struct bpf_link *link, struct error *err)
{
	if (!link)
		return explain_failure(-errno, "attach", bpf_program__name(program), err);
	*array_add(&loader->attachments) = (struct attachment){ program, link, -1 };
	return 0;
}

static bool put_behind_gate(struct loader *loader, const struct bpf_program *program)
{
	if (!gate_enter(&loader->pass, program))
		return false;
	*array_add(&loader->attachments) = (struct attachment){ program, NULL, -1 };
	return true;
}

int loader_attach_spare(struct loader *loader, const struct bpf_program *program, struct error *err)
{
	return keep_link(loader, program, bpf_program__attach(program), err);
}

static int attach_with_prefix(struct loader *loader, const char *prefix, struct error *err)
{
	struct bpf_program *program;
	int result = 0;

	bpf_object__for_each_program(program, loader->bpf->obj)
		if (!result && bpf_program__autoload(program) && bpf_program__autoattach(program) &&
		    names_its_hook(program) && after_prefix(bpf_program__name(program), prefix) &&
		    !put_behind_gate(loader, program))
			result = keep_link(loader, program, bpf_program__attach(program), err);
	return result;
}

int loader_attach(struct loader *loader, struct error *err)
{
	int result = 0;

	array_for_each(prefix, &loader->prefixes)
		result = result ?: attach_with_prefix(loader, *prefix, err);
	return result;
}

int loader_attach_to_event(struct loader *loader, const struct bpf_program *program, long id,
			   struct error *err)
{
	if (put_behind_gate(loader, program))
		return 0;

	int fd = trace_event_attach(id, program);

	if (fd < 0)
		return explain_failure(fd, "attach", bpf_program__name(program), err);
	*array_add(&loader->attachments) = (struct attachment){ program, NULL, fd };
	return 0;
}

int loader_attach_to_functions(struct loader *loader, const struct bpf_program *program,
			       const char **names, size_t count, struct error *err)
{
	LIBBPF_OPTS(bpf_kprobe_multi_opts, options, .syms = names, .cnt = count,
		    .retprobe = after_prefix(bpf_program__section_name(program), "kretprobe"));

	return keep_link(loader, program,
			 bpf_program__attach_kprobe_multi_opts(program, NULL, &options), err);
}

int loader_attach_to_perf(struct loader *loader, const struct bpf_program *program, int *fd,
			  struct error *err)
{
	int result = keep_link(loader, program, bpf_program__attach_perf_event(program, *fd), err);

	if (result == 0)
		take_fd(fd);
	return result;
}

static void detach(struct attachment *attachment)
{
	bpf_link__destroy(take_pointer(attachment->link));
	close_at(&attachment->event_fd);
}

void loader_detach(struct loader *loader, const struct bpf_program *program)
{
	array_for_each(attachment, &loader->attachments)
		if (attachment->program == program)
			detach(attachment);
}

int loader_check_attached(const struct loader *loader, struct error *err)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, loader->bpf->obj) {
		bool is_idle = bpf_program__autoload(program) && bpf_program__autoattach(program) &&
			       !is_run_on_demand(program);

		array_for_each(attachment, &loader->attachments)
			is_idle &= attachment->program != program;
		if (is_idle)
			return error_set(
				err, -ENOLINK,
				"the program %s is loaded but not attached; please report this",
				bpf_program__name(program));
	}
	return 0;
}

void loader_release(struct loader *loader)
{
	array_for_each(attachment, &loader->attachments)
		detach(attachment);
	array_free(&loader->attachments);
	array_free(&loader->prefixes);
	probes__destroy(loader->bpf);
	btf__free(loader->kernel_types);
	fclose_at(&loader->excerpt);
}

/* Where NAME_again repeats the work of NAME, an event is lost only if both were skipped. */
uint64_t loader_skipped_runs(const struct loader *loader)
{
	uint64_t of_single = gate_passed_over(&loader->pass), of_first = 0, of_second = 0;
	struct bpf_program *program;

	bpf_object__for_each_program(program, loader->bpf->obj) {
		cleanup_free char *second = must_format("%s_again", bpf_program__name(program));
		uint64_t skipped =
			program_skipped_runs(program) + gate_skipped_runs(&loader->pass, program);

		if (bpf_object__find_program_by_name(loader->bpf->obj, second))
			of_first += skipped;
		else if (fnmatch("*_again", bpf_program__name(program), 0) == 0)
			of_second += skipped;
		else
			of_single += skipped;
	}
	of_first -= MIN(of_first, loader->live->runs_made_up);
	return of_single + MIN(of_first, of_second);
}

uint64_t loader_now_ns(const struct loader *loader)
{
	return monotonic_ns() + loader->clock_offset_ns;
}

int64_t loader_wall_time_ns(const struct loader *loader, uint64_t time_ns)
{
	return clock_read_ns(CLOCK_REALTIME) - (loader_now_ns(loader) - time_ns);
}

#include "kernel/programs.h"

#include <errno.h>

#include "base/cleanup.h"
#include "base/memory.h"

DEFINE_CLEANUP(struct bpf_link *, bpf_link__destroy)

int program_run(const struct bpf_program *program, struct error *err)
{
	LIBBPF_OPTS(bpf_test_run_opts, run);

	if (bpf_prog_test_run_opts(bpf_program__fd(program), &run) < 0)
		return error_from_errno(err, "cannot run %s", bpf_program__name(program));
	return (int)run.retval;
}

int program_iterate(const struct bpf_program *program, size_t item_size,
		    void (*visit)(void *context, const void *item), void *context,
		    struct error *err)
{
	return program_iterate_process(program, 0, item_size, visit, context, err);
}

int program_iterate_process(const struct bpf_program *program, uint32_t pid, size_t item_size,
			    void (*visit)(void *context, const void *item), void *context,
			    struct error *err)
{
	union bpf_iter_link_info tasks = { .task.pid = pid };
	LIBBPF_OPTS(bpf_iter_attach_opts, options, .link_info = &tasks,
		    .link_info_len = sizeof(tasks));
	cleanup(bpf_link__destroy_at) struct bpf_link *link =
		bpf_program__attach_iter(program, pid ? &options : NULL);
	int fd = link ? bpf_iter_create(bpf_link__fd(link)) : -1;

	if (fd < 0)
		return error_from_errno(err, "cannot start %s", bpf_program__name(program));

	cleanup_file FILE *output = must(fdopen(fd, "r"));
	cleanup_free void *item = must(malloc(item_size));

	while (!feof(output)) {
		if (fread(item, item_size, 1, output) == 1)
			visit(context, item);
		else if (ferror(output) && errno != EAGAIN) /* a million tasks with no output */
			return error_from_errno(err, "cannot run %s", bpf_program__name(program));
		else if (ferror(output))
			clearerr(output);
	}
	return 0;
}

uint64_t program_skipped_runs(const struct bpf_program *program)
{
	struct bpf_prog_info information = {};
	uint32_t size = sizeof(information);

	if (bpf_program__autoload(program))
		bpf_obj_get_info_by_fd(bpf_program__fd(program), &information, &size);
	return information.recursion_misses;
}

bool program_type_loads(enum bpf_prog_type type, struct bpf_prog_load_opts *options)
{
	static const struct bpf_insn return_zero[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
						       { .code = BPF_JMP | BPF_EXIT } };
	cleanup_fd int fd =
		bpf_prog_load(type, NULL, "GPL", return_zero, COUNT_OF(return_zero), options);

	return fd >= 0;
}

/* The user-space half of bpf/symbol.bpf.c. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/parse.h"
#include "capture/stacks/frames.h"

/* Modules and BPF programs come and go, and their addresses are used again. */
#define LOADABLE_NAME_LIFE_NS (100 * NS_PER_MS)

struct kernel_address {
	uint32_t frame;
	bool is_tracing;
	uint64_t valid_until_ns;
};

static uint32_t kernel_file(struct frames *frames, const char *name)
{
	uint32_t *file =
		table_find_or_add(&frames->kernel_files, name, strlen(name), sizeof(*file));

	if (!*file)
		*file = frames_define_file(frames, name, &(struct description){});
	return *file;
}

static struct kernel_address ask_kernel(struct frames *frames, uint64_t address, uint64_t time_ns)
{
	struct probes *bpf = frames->tracer->loader.bpf;
	struct kernel_address answer = { .valid_until_ns = time_ns + LOADABLE_NAME_LIFE_NS };
	char name[KERNEL_SYMBOL_SIZE], owner[KERNEL_SYMBOL_SIZE] = "[kernel]";
	const char *text = bpf->bss->symbol_text;
	uint64_t offset, size;
	struct error ignored;

	bpf->bss->symbol_address = address;
	if (loader_run(bpf->progs.symbol_name_address, &ignored) != 0 ||
	    sscanf(text, "%[^+]+%" SCNx64 "/%" SCNx64 " %[^\n]", name, &offset, &size, owner) < 3) {
		answer.frame = frames_unknown(frames, FRAME_KERNEL);
		return answer;
	}
	if (after_prefix(name, "bpf_prog_") &&
	    strlen(name) >= strlen("bpf_prog_0123456789abcdef") &&
	    strspn(name + strlen("bpf_prog_"), "0123456789abcdef") == 16)
		strcpy(owner, "[bpf]");
	answer.is_tracing = strcmp(owner, "[bpf]") == 0 || after_prefix(name, "bpf_trace_run") ||
			    after_prefix(name, "__bpf_trace_") ||
			    after_prefix(name, "__traceiter_");
	if (strcmp(owner, "[kernel]") == 0)
		answer.valid_until_ns = UINT64_MAX;

	uint32_t *frame =
		table_find_or_add(&frames->kernel_by_text, text, strlen(text), sizeof(*frame));

	if (!*frame)
		*frame = frames_define(frames,
				       (struct frame_record){ .kind = FRAME_KERNEL,
							      .file = kernel_file(frames, owner),
							      .offset = offset },
				       name);
	answer.frame = *frame;
	return answer;
}

static const struct kernel_address *look_up(struct frames *frames, uint64_t address,
					    uint64_t time_ns)
{
	struct kernel_address *known = table_find_or_add(&frames->kernel_by_address, &address,
							 sizeof(address), sizeof(*known));

	if (known->valid_until_ns < time_ns)
		*known = ask_kernel(frames, address, time_ns);
	return known;
}

uint32_t frames_in_kernel(struct frames *frames, uint64_t address, uint64_t time_ns)
{
	return look_up(frames, address, time_ns)->frame;
}

bool frames_is_tracing(struct frames *frames, uint64_t address, uint64_t time_ns)
{
	return look_up(frames, address, time_ns)->is_tracing;
}

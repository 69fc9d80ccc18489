/* The user-space half of bpf/symbol.bpf.c. */
#include <fnmatch.h>
#include <inttypes.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/parse.h"
#include "stacks/frames.h"

/* Modules and BPF programs come and go, and their addresses are used again. */
#define LOADABLE_NAME_LIFE_NS (100 * NS_PER_MS)
/* A sample can interrupt any instruction, so a long trace never stops meeting new addresses. */
#define SAMPLED_FRAME_LIFE_NS (30 * NS_PER_SECOND)

/* How x86-64 and arm64 enter interrupts, and where deferred work is done. */
#define INTERRUPT_FUNCTIONS                                                                            \
	"@(asm_common_interrupt|asm_sysvec_*|asm_spurious_interrupt|asm_exc_nmi|"                      \
	"?(__)common_interrupt|?(__|fred_)sysvec_*|el[01][ht]_@(32|64)_@(irq|fiq)*|call_on_irq_stack|" \
	"*(_)do_softirq*|handle_softirqs|?(__)irq_exit?(_rcu))"

struct kernel_text {
	uint32_t frame;
	uint64_t kept_until_ns; /* no less than that of any address that leads here */
};

struct kernel_address {
	struct kernel_frame known;
	struct kernel_text *text; /* NULL if the kernel has no name for it */
	uint64_t valid_until_ns;
	uint64_t kept_until_ns;
};

static uint32_t kernel_file(struct frames *frames, const char *name)
{
	uint32_t *file =
		table_find_or_add(&frames->kernel_files, name, strlen(name), sizeof(*file));

	if (!*file)
		*file = frames_define_file(frames, name, &(struct description){});
	return *file;
}

static struct kernel_text *frame_for(struct frames *frames, const char *text, const char *owner,
				     uint64_t offset, const char *name)
{
	struct kernel_text *known =
		table_find_or_add(&frames->kernel_by_text, text, strlen(text), sizeof(*known));

	if (!known->frame)
		known->frame =
			frames_define(frames,
				      (struct frame_record){ .kind = FRAME_KERNEL,
							     .file = kernel_file(frames, owner),
							     .offset = offset },
				      name);
	return known;
}

static struct kernel_address ask_kernel(struct frames *frames, uint64_t address, uint64_t time_ns)
{
	struct probes *bpf = frames->context->loader->bpf;
	struct kernel_address answer = { .valid_until_ns = time_ns + LOADABLE_NAME_LIFE_NS };
	char name[KERNEL_SYMBOL_SIZE], owner[KERNEL_SYMBOL_SIZE] = "[kernel]";
	const char *text = frames->context->loader->live->symbol_text;
	uint64_t offset, size;
	bool hides_strangers = frames->context->options->hides_strangers;
	struct error ignored;

	frames->context->loader->live->symbol_address = address;
	if (loader_run(bpf->progs.symbol_name_address, &ignored) != 0 ||
	    sscanf(text, "%[^+]+%" SCNx64 "/%" SCNx64 " %[^\n]", name, &offset, &size, owner) < 3) {
		answer.known.frame = frames_unknown(frames, FRAME_KERNEL);
		return answer;
	}
	if (after_prefix(name, "bpf_prog_") &&
	    strlen(name) >= strlen("bpf_prog_0123456789abcdef") &&
	    strspn(name + strlen("bpf_prog_"), "0123456789abcdef") == 16)
		strcpy(owner, "[bpf]");
	answer.known.hides_callees =
		hides_strangers && fnmatch(INTERRUPT_FUNCTIONS, name, FNM_EXTMATCH) == 0;
	answer.known.is_tracing =
		strcmp(owner, "[bpf]") == 0 || after_prefix(name, "bpf_trace_run") ||
		after_prefix(name, "__bpf_trace_") || after_prefix(name, "__traceiter_");
	if (strcmp(owner, "[kernel]") == 0)
		answer.valid_until_ns = UINT64_MAX;

	if (answer.known.hides_callees)
		answer.text = frame_for(frames, "[interrupt]", "[kernel]", 0, "[interrupt]");
	/* Whoever loads a program chooses its name. */
	else if (hides_strangers && strcmp(owner, "[bpf]") == 0)
		answer.text = frame_for(frames, owner, owner, 0, owner);
	else
		answer.text = frame_for(frames, text, owner, offset, name);
	answer.known.frame = answer.text->frame;
	return answer;
}

struct kernel_frame frames_in_kernel(struct frames *frames, uint64_t address,
				     const struct event *event)
{
	struct kernel_address *place = table_find_or_add(&frames->kernel_by_address, &address,
							 sizeof(address), sizeof(*place));
	/* A wait's stack is resolved once, and used for as long as it lasts. Such places are few.
	 */
	uint64_t needed_until_ns =
		event->type == EVENT_SAMPLE ? event->time_ns + SAMPLED_FRAME_LIFE_NS : UINT64_MAX;

	if (place->valid_until_ns < event->time_ns)
		*place = ask_kernel(frames, address, event->time_ns);
	place->kept_until_ns = MAX(place->kept_until_ns, needed_until_ns);
	if (place->text)
		place->text->kept_until_ns = MAX(place->text->kept_until_ns, needed_until_ns);
	return place->known;
}

void frames_sweep_kernel(struct frames *frames)
{
	uint64_t now_ns = loader_now_ns(frames->context->loader);
	cleanup(table_clear) struct table retired = {};

	table_for_each(struct kernel_address, place, &frames->kernel_by_address)
		if (place->kept_until_ns < now_ns)
			table_remove(&frames->kernel_by_address, place);
	table_for_each(struct kernel_text, text, &frames->kernel_by_text) {
		if (text->kept_until_ns >= now_ns)
			continue;
		*(uint32_t *)table_add(&retired, &text->frame, sizeof(text->frame),
				       sizeof(text->frame)) = text->frame;
		table_remove(&frames->kernel_by_text, text);
	}
	frames_retire(frames, 0, &retired);
}

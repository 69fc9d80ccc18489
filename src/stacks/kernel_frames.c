/* The user-space half of bpf/symbol.bpf.c. */
#include <fnmatch.h>
#include <inttypes.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/parse.h"
#include "stacks/frame_type.h"

/* Modules and BPF programs come and go, and their addresses are used again. */
#define LOADABLE_NAME_LIFE_NS (100 * NS_PER_MS)
/* A sample can interrupt any instruction, so a long trace never stops meeting new addresses. */
#define SAMPLED_FRAME_LIFE_NS (30 * NS_PER_SECOND)

/* How x86-64 and arm64 enter interrupts, and where deferred work is done. */
#define INTERRUPT_FUNCTIONS                                                                            \
	"@(asm_common_interrupt|asm_sysvec_*|asm_spurious_interrupt|asm_exc_nmi|"                      \
	"?(__)common_interrupt|?(__|fred_)sysvec_*|el[01][ht]_@(32|64)_@(irq|fiq)*|call_on_irq_stack|" \
	"*(_)do_softirq*|handle_softirqs|?(__)irq_exit?(_rcu))"

struct kernel_frames {
	struct frame_writer *writer;
	struct table by_address;
	struct table by_text;
	struct table files;
};

struct kernel_text {
	uint32_t frame;
	uint64_t kept_until_ns; /* no less than that of any address that leads here */
};

struct kernel_address {
	struct found_frame known;
	struct kernel_text *text; /* NULL if the kernel has no name for it */
	uint64_t valid_until_ns;
	uint64_t kept_until_ns;
};

static void init(void *state, struct frame_writer *writer, struct code_files *files)
{
	(void)files;
	((struct kernel_frames *)state)->writer = writer;
}

static uint32_t kernel_file(struct kernel_frames *frames, const char *name)
{
	uint32_t *file = table_find_or_add(&frames->files, name, strlen(name), sizeof(*file));

	if (!*file)
		*file = frame_writer_define_file(frames->writer, name, &(struct description){});
	return *file;
}

static struct kernel_text *frame_for(struct kernel_frames *frames, const char *text,
				     const char *owner, uint64_t offset, const char *name)
{
	struct kernel_text *known =
		table_find_or_add(&frames->by_text, text, strlen(text), sizeof(*known));

	if (!known->frame)
		known->frame = frame_writer_define(
			frames->writer,
			(struct frame_record){ .kind = FRAME_KERNEL,
					       .file = kernel_file(frames, owner),
					       .offset = offset },
			name);
	return known;
}

static struct kernel_address ask_kernel(struct kernel_frames *frames, uint64_t address,
					uint64_t time_ns)
{
	struct probes *bpf = frames->writer->context->loader->bpf;
	struct kernel_address answer = { .valid_until_ns = time_ns + LOADABLE_NAME_LIFE_NS };
	char name[KERNEL_SYMBOL_SIZE], owner[KERNEL_SYMBOL_SIZE] = "[kernel]";
	const char *text = frames->writer->context->loader->live->symbol_text;
	uint64_t offset, size;
	bool hides_strangers = frames->writer->context->options->hides_strangers;
	struct error ignored;

	frames->writer->context->loader->live->symbol_address = address;
	if (program_run(bpf->progs.symbol_name_address, &ignored) != 0 ||
	    sscanf(text, "%[^+]+%" SCNx64 "/%" SCNx64 " %[^\n]", name, &offset, &size, owner) < 3) {
		answer.known.number = frame_writer_unknown(frames->writer, FRAME_KERNEL);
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
	answer.known.number = answer.text->frame;
	return answer;
}

static struct found_frame find(void *state, const struct place *wanted)
{
	struct kernel_frames *frames = state;
	const struct event *event = wanted->event;
	uint64_t address = wanted->position;
	struct kernel_address *place =
		table_find_or_add(&frames->by_address, &address, sizeof(address), sizeof(*place));
	/* A wait's stack is resolved once, and used while it lasts. Such places are few. */
	uint64_t needed_until_ns =
		event->type == EVENT_SAMPLE ? event->time_ns + SAMPLED_FRAME_LIFE_NS : UINT64_MAX;

	if (place->valid_until_ns < event->time_ns)
		*place = ask_kernel(frames, address, event->time_ns);
	place->kept_until_ns = MAX(place->kept_until_ns, needed_until_ns);
	if (place->text)
		place->text->kept_until_ns = MAX(place->text->kept_until_ns, needed_until_ns);
	return place->known;
}

/* Retires the frames that only samples had, and none lately. */
static void end_interval(void *state, bool is_last)
{
	struct kernel_frames *frames = state;
	uint64_t now_ns = loader_now_ns(frames->writer->context->loader);
	cleanup(table_clear) struct table retired = {};

	(void)is_last;
	table_for_each(struct kernel_address, place, &frames->by_address)
		if (place->kept_until_ns < now_ns)
			table_remove(&frames->by_address, place);
	table_for_each(struct kernel_text, text, &frames->by_text) {
		if (text->kept_until_ns >= now_ns)
			continue;
		*(uint32_t *)table_add(&retired, &text->frame, sizeof(text->frame),
				       sizeof(text->frame)) = text->frame;
		table_remove(&frames->by_text, text);
	}
	frame_writer_retire(frames->writer, 0, &retired);
}

static void release(void *state)
{
	struct kernel_frames *frames = state;

	table_clear(&frames->by_address);
	table_clear(&frames->by_text);
	table_clear(&frames->files);
}

const struct frame_type kernel_frame_type = {
	.state_size = sizeof(struct kernel_frames),
	.init = init,
	.find = find,
	.end_interval = end_interval,
	.release = release,
};

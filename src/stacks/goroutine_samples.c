#include "stacks/goroutine_samples.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "stacks/script_question.h"

/* The poll that drives it comes every 100 ms. */
#define ROUND_NS (80 * NS_PER_MS)
#define REST_PER_WORK 32
#define MAX_REST_NS (2 * NS_PER_SECOND)
#define MAX_SEARCHES 5
#define MAX_KNOWN_PLACES 65536

struct go_process {
	struct process *process;
	struct thread_identity identity;
	struct goroutine_query query;
	/* Up to here its time is accounted for. */
	uint64_t sampled_ns;
	struct table holds_mutex; /* by address */
};

void goroutine_samples_meet(struct goroutine_samples *samples, struct process *process,
			    const struct place *place, const struct thread_identity *thread)
{
	struct code_file *file = place->file;
	struct go_variables variables = {};
	const void *answer = "";
	uint64_t address;

	if (!samples->context || !file || file->is_known_not_go ||
	    table_find(&samples->by_pid, &process->pid, sizeof(process->pid)))
		return;
	if (code_files_ask(samples->files, file, WORK_GO_VARIABLES, 0, &answer) ==
	    sizeof(variables))
		memcpy(&variables, answer, sizeof(variables));
	file->is_known_not_go = !variables.size;
	if (!variables.size || !code_files_address(samples->files, file, place->position, &address))
		return;
	variables.address += place->address - address;

	struct go_process *go =
		table_add(&samples->by_pid, &process->pid, sizeof(process->pid), sizeof(*go));

	*go = (struct go_process){ .process = process,
				   .identity = *thread,
				   .query.variables = variables,
				   .sampled_ns = place->event->time_ns };
}

static struct place place_at(struct goroutine_samples *samples, struct process *process,
			     uint64_t address, const struct event *event)
{
	struct mapping *mapping = address_space_find(&process->space, address);
	struct place place = { FRAME_USER, address, NULL, process, event, .address = address };

	if (mapping && mapping->kind == MAPPING_FILE) {
		place.file = code_files_get(samples->files, process, mapping, event->time_ns);
		place.position = mapping_offset_of(mapping, address);
	}
	return place;
}

static bool holds_mutex(struct goroutine_samples *samples, struct go_process *go,
			const struct place *place)
{
	bool *holds = table_find(&go->holds_mutex, &place->address, sizeof(place->address));
	const void *answer;

	if (holds || !place->file || table_count(&go->holds_mutex) >= MAX_KNOWN_PLACES)
		return holds && *holds;
	holds = table_add(&go->holds_mutex, &place->address, sizeof(place->address),
			  sizeof(*holds));
	*holds = code_files_ask(samples->files, place->file, WORK_GO_HOLDS_MUTEX, place->position,
				&answer) > 0;
	return *holds;
}

/* A goroutine has no thread, so it goes by its process. */
static struct record_thread thread_of(const struct go_process *go)
{
	const struct thread_identity *identity = &go->identity;
	struct record_thread thread = { .target = go->process->target,
					.pid = identity->shown_pid,
					.tid = identity->shown_pid,
					.container_pid = identity->container_pid,
					.birth = identity->birth,
					.cgroup_namespace = identity->cgroup_namespace };

	memcpy(thread.comm, identity->process_comm, sizeof(thread.comm));
	memcpy(thread.process_comm, identity->process_comm, sizeof(thread.process_comm));
	return thread;
}

static void put_stack(struct goroutine_samples *samples, struct go_process *go,
		      const struct parked_stack *stack, uint64_t each_ns)
{
	const uint64_t *addresses = (const void *)(stack + 1);
	struct event event = { .type = EVENT_WAIT_STACK, .time_ns = go->sampled_ns };
	struct goroutines_record record = {
		{ thread_of(go), stack->end, false }, stack->samples * each_ns, stack->samples, 0
	};
	uint32_t frames[MAX_GOROUTINE_DEPTH];

	for (size_t i = 0; i < stack->depth; i++) {
		struct place place =
			place_at(samples, go->process, addresses[stack->depth - 1 - i] - 1, &event);

		frames[i] = frames_find(samples->frames, &place).number;
		record.holding_frames |= (uint64_t)holds_mutex(samples, go, &place) << i;
	}
	stream_begin(samples->context->stream, RECORD_GOROUTINES,
		     stack_context_now(samples->context), &record, sizeof(record));
	stream_add_bytes(samples->context->stream, frames, stack->depth * sizeof(*frames));
	stream_end(samples->context->stream);
}

static void put_answer(struct goroutine_samples *samples, struct go_process *go,
		       const struct goroutine_answer *head, size_t size, uint64_t elapsed_ns)
{
	uint64_t each_ns = head->looked_at ? elapsed_ns * head->listed / head->looked_at : 0;

	for (size_t at = sizeof(*head); at + sizeof(struct parked_stack) <= size;) {
		const struct parked_stack *stack = (const void *)((const char *)head + at);

		at += parked_stack_size(stack->depth);
		if (stack->depth > MAX_GOROUTINE_DEPTH || stack->end >= STACK_END_COUNT ||
		    at > size)
			return;
		put_stack(samples, go, stack, each_ns);
	}
}

static void sample(struct goroutine_samples *samples, struct go_process *go, uint64_t now_ns)
{
	struct goroutines_request request = { { .kind = WORK_GOROUTINES }, go->query };
	uint64_t from_ns = MAX(go->sampled_ns, samples->context->loader->live->trace_start_ns);
	const void *answer;

	if (now_ns <= from_ns || go->process->exited_ns ||
	    (!go->query.layout.list && go->query.round >= MAX_SEARCHES))
		return;

	int size = script_question_ask(samples->files, go->process, go->process->pid,
				       &request.request, sizeof(request), &answer);
	/* Naming a frame may ask the worker again. */
	cleanup_free struct goroutine_answer *head =
		size >= (int)sizeof(*head) ? must_copy(answer, size) : NULL;

	go->sampled_ns = now_ns;
	go->query.round++;
	if (head) {
		go->query.layout = head->layout;
		put_answer(samples, go, head, size, now_ns - from_ns);
	}
	if (!go->query.layout.list && go->query.round == MAX_SEARCHES)
		frame_writer_advise(&samples->frames->writer, go->process->target,
				    ADVICE_NO_GOROUTINES "the list of them was not found in %.16s.",
				    go->identity.process_comm);
}

static void sample_older_than(struct goroutine_samples *samples, uint64_t now_ns, uint64_t age_ns)
{
	uint64_t began_ns = monotonic_ns();

	table_for_each(struct go_process, go, &samples->by_pid)
		if (now_ns >= go->sampled_ns + age_ns)
			sample(samples, go, now_ns);
	samples->rests_until_ns = monotonic_ns() + MIN((monotonic_ns() - began_ns) * REST_PER_WORK,
						       MAX_REST_NS * table_count(&samples->by_pid));
}

void goroutine_samples_take(struct goroutine_samples *samples)
{
	if (table_count(&samples->by_pid) && samples->context->loader->live->tracing &&
	    monotonic_ns() >= samples->rests_until_ns)
		sample_older_than(samples, loader_now_ns(samples->context->loader), ROUND_NS);
}

void goroutine_samples_end_interval(struct goroutine_samples *samples)
{
	if (table_count(&samples->by_pid))
		sample_older_than(samples,
				  samples->context->loader->live->trace_end_ns
					  ?: loader_now_ns(samples->context->loader),
				  0);
}

void goroutine_samples_forget_process(struct goroutine_samples *samples,
				      const struct process *process)
{
	struct go_process *go = table_find(&samples->by_pid, &process->pid, sizeof(process->pid));

	if (!go)
		return;
	table_clear(&go->holds_mutex);
	table_remove(&samples->by_pid, go);
}

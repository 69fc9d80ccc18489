#include "kernel/gate.h"

#include <bpf/bpf.h>
#include <malloc.h>
#include <sys/mman.h>

#include "bpf/gate_types.h"

#include <gate_object.skel.h>

#include "base/memory.h"
#include "base/parse.h"
#include "kernel/call_events.h"
#include "kernel/kernel_types.h"
#include "kernel/programs.h"

#define MARKS_SIZE (sizeof(uint64_t) << MARK_BITS)
#define DESCRIBE_HOOK(name, kinds, use, ...) { #name, kinds, use },

static const struct hook {
	const char *program; /* of the probes */
	uint32_t kinds;
	enum gate_use use;
} hooks[] = { FOR_EACH_GATE_HOOK(DESCRIBE_HOOK) };

struct gate {
	struct gate_object *bpf;
	struct gate_state *state;
	uint64_t *marks;
	/* For each hook: the gate's program, the traces' programs, and the attachment or -1. */
	struct bpf_program *programs[HOOK_COUNT];
	struct bpf_map *slots[HOOK_COUNT];
	int links[HOOK_COUNT];
	uint32_t wanted[GATE_SLOTS];
};

static void gate_free(struct gate *gate)
{
	for (size_t i = 0; i < HOOK_COUNT; i++)
		close_at(&gate->links[i]);
	if (gate->marks)
		munmap(gate->marks, MARKS_SIZE);
	gate_object__destroy(gate->bpf);
	free(gate);
}

DEFINE_CLEANUP(struct gate *, gate_free)

static bool has_socket_events(void)
{
	cleanup(btf__free_at) struct btf *kernel = btf__load_vmlinux_btf();

	return kernel && kernel_has_socket_events(kernel);
}

static bool serves(const struct hook *hook, uint32_t kinds)
{
	return !(hook->kinds & ~kinds);
}

/* Whatever keeps it from loading, the traces can do without it or will explain. */
static struct gate *gate_new(void)
{
	cleanup(gate_free_at) struct gate *gate = must_new(struct gate);
	uint32_t possible = has_socket_events() ? ~0 : ~(GATE_MESSAGES | GATE_ARRIVALS);
	bool uses_events = call_events_are_needed() && call_events_find(&(struct call_events){});
	enum gate_use ruled_out = uses_events ? USE_UNLESS_PREEMPTED : USE_IF_PREEMPTED;

	memset(gate->links, -1, sizeof(gate->links));
	libbpf_set_print(NULL);
	gate->bpf = gate_object__open();
	if (!gate->bpf)
		return NULL;
	for (size_t i = 0; i < HOOK_COUNT; i++) {
		cleanup_free char *program = must_format("gate_%s", hooks[i].program);
		cleanup_free char *map = must_format("to_%s", hooks[i].program);

		gate->programs[i] = bpf_object__find_program_by_name(gate->bpf->obj, program);
		gate->slots[i] = bpf_object__find_map_by_name(gate->bpf->obj, map);
		bpf_program__set_autoload(gate->programs[i],
					  serves(&hooks[i], possible) && hooks[i].use != ruled_out);
	}
	bpf_map__set_max_entries(gate->bpf->maps.queue_all_turns, libbpf_num_possible_cpus());
	if (gate_object__load(gate->bpf) < 0)
		return NULL;

	void *marks = mmap(NULL, MARKS_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
			   bpf_map__fd(gate->bpf->maps.gate_marks), 0);

	if (marks == MAP_FAILED)
		return NULL;
	gate->marks = marks;
	gate->state = &gate->bpf->bss->state;
	/* Or each trace would start with a copy of the kernel's types. */
	malloc_trim(0);
	return take_pointer(gate);
}

/* As a bare descriptor, which a child can close without disturbing it. */
static int attach(const struct bpf_program *program)
{
	const char *event = after_prefix(bpf_program__section_name(program), "tp/");

	if (!bpf_program__autoload(program))
		return -1;
	return event ? trace_event_attach(trace_event_find(event), program)
		     : bpf_raw_tracepoint_open(NULL, bpf_program__fd(program));
}

static void attach_wanted(struct gate *gate)
{
	uint32_t wanted = 0;
	uint64_t with_queues = 0;

	for (int slot = 0; slot < GATE_SLOTS; slot++) {
		wanted |= gate->wanted[slot];
		with_queues |= gate->wanted[slot] & GATE_QUEUES ? 1ULL << slot : 0;
	}
	gate->state->slots_with_queues = with_queues;
	for (size_t i = 0; i < HOOK_COUNT; i++) {
		if (!serves(&hooks[i], wanted))
			close_at(&gate->links[i]);
		else if (gate->links[i] < 0)
			gate->links[i] = attach(gate->programs[i]);
	}
}

struct gate_pass gate_issue(struct gate **holder, uint32_t kinds)
{
	struct gate *gate = *holder = *holder ?: gate_new();

	if (!gate || !~gate->state->slots_in_use)
		return (struct gate_pass){};

	uint32_t slot = __builtin_ctzll(~gate->state->slots_in_use);

	if (slot >= MARKING_SLOTS)
		kinds &= ~GATE_MARKING;
	gate->state->slots_in_use |= 1ULL << slot;
	gate->state->passed_over[slot] = 0;
	gate->wanted[slot] = kinds;
	attach_wanted(gate);
	return (struct gate_pass){ .gate = gate, .slot = slot, .kinds = kinds };
}

static void forget_places(struct gate *gate)
{
	__atomic_add_fetch(&gate->state->salt, SALT_STEP, __ATOMIC_SEQ_CST);
}

static void remove_fence(const struct gate_pass *pass)
{
	int fences = bpf_map__fd(pass->gate->bpf->maps.fences);
	struct fence_key key, next;
	uint32_t slot;

	/* A key that has gone meanwhile only makes the walk begin again. */
	for (int result = bpf_map_get_next_key(fences, NULL, &next); result == 0;) {
		key = next;
		result = bpf_map_get_next_key(fences, &key, &next);
		if (bpf_map_lookup_elem(fences, &key, &slot) == 0 && slot == pass->slot)
			bpf_map_delete_elem(fences, &key);
	}
}

static void remove_marks(const struct gate_pass *pass)
{
	uint64_t *marks = pass->gate->marks, mark = gate_mark(pass);

	for (size_t i = 0; mark && i < 1 << MARK_BITS; i++)
		if (marks[i] & mark)
			__atomic_and_fetch(&marks[i], ~mark, __ATOMIC_RELAXED);
}

void gate_revoke(struct gate **holder, const struct gate_pass *pass)
{
	struct gate *gate = pass->gate;

	if (!gate)
		return;
	for (size_t i = 0; i < HOOK_COUNT; i++) {
		__atomic_and_fetch(&gate->state->entered[i], ~(1ULL << pass->slot),
				   __ATOMIC_SEQ_CST);
		bpf_map_delete_elem(bpf_map__fd(gate->slots[i]), &pass->slot);
	}
	remove_fence(pass);
	remove_marks(pass);
	gate->wanted[pass->slot] = 0;
	gate->state->slots_in_use &= ~(1ULL << pass->slot);
	forget_places(gate);
	attach_wanted(gate);
	if (!gate->state->slots_in_use)
		gate_free(take_pointer(*holder));
}

/* The numbers stay, to say which hooks are attached. */
void gate_leave_hooks(struct gate *gate)
{
	for (size_t i = 0; gate && i < HOOK_COUNT; i++)
		if (gate->links[i] >= 0)
			close(gate->links[i]);
}

static bool take_lane(const struct gate_pass *pass, uint64_t cgroup_id)
{
	for (uint64_t lane = 0; lane < GATE_LANES; lane++)
		if (bpf_map_update_elem(bpf_map__fd(pass->gate->bpf->maps.fences),
					&(struct fence_key){ cgroup_id, lane }, &pass->slot,
					BPF_NOEXIST) == 0)
			return true;
	return false;
}

void gate_fence(struct gate_pass *pass, const uint64_t *cgroup_ids, size_t count)
{
	if (!pass->gate || !count || count > MAX_FENCE_SIZE)
		return;
	for (size_t i = 0; i < count; i++) {
		if (!take_lane(pass, cgroup_ids[i])) {
			remove_fence(pass);
			forget_places(pass->gate);
			return;
		}
	}
	forget_places(pass->gate);
	pass->is_fenced = true;
}

int gate_lend(const struct gate_pass *pass, struct bpf_map *map, struct error *err)
{
	if (pass->gate &&
	    bpf_map__reuse_fd(map, bpf_object__find_map_fd_by_name(pass->gate->bpf->obj,
								   bpf_map__name(map))) < 0)
		return error_from_errno(err, "cannot share the server's map %s",
					bpf_map__name(map));
	return 0;
}

uint32_t gate_mark(const struct gate_pass *pass)
{
	return pass->kinds & GATE_MARKING ? 1U << pass->slot : 0;
}

bool gate_has_entered(const struct gate_pass *pass, enum gate_hook hook)
{
	return pass->entered >> hook & 1;
}

bool gate_keeps_turns(const struct gate_pass *pass)
{
	return pass->kinds & GATE_QUEUES && gate_has_entered(pass, HOOK_sched_switch);
}

uint64_t gate_measure_clock_offset_ns(const struct gate_pass *pass)
{
	pass->gate->state->is_offset_stale = true;
	usleep(1);
	return pass->gate->state->queue_clock_offset_ns;
}

int gate_meet_threads(const struct gate_pass *pass, struct error *err)
{
	return pass->entered
		       ? program_iterate(pass->gate->bpf->progs.meet_threads, 1, NULL, NULL, err)
		       : 0;
}

/* HOOK_COUNT if there is none. */
static enum gate_hook hook_for(const struct bpf_program *program)
{
	enum gate_hook hook = 0;

	while (hook < HOOK_COUNT && strcmp(hooks[hook].program, bpf_program__name(program)) != 0)
		hook++;
	return hook;
}

bool gate_enter(struct gate_pass *pass, const struct bpf_program *program)
{
	enum gate_hook hook = hook_for(program);
	struct gate *gate = pass->gate;

	if (!pass->is_fenced || hook == HOOK_COUNT || !serves(&hooks[hook], pass->kinds) ||
	    gate->links[hook] < 0 ||
	    bpf_map_update_elem(bpf_map__fd(gate->slots[hook]), &pass->slot,
				&(int){ bpf_program__fd(program) }, BPF_ANY) < 0)
		return false;
	__atomic_or_fetch(&gate->state->entered[hook], 1ULL << pass->slot, __ATOMIC_SEQ_CST);
	pass->entered |= 1ULL << hook;
	pass->skipped_before[hook] = program_skipped_runs(gate->programs[hook]);
	return true;
}

uint64_t gate_skipped_runs(const struct gate_pass *pass, const struct bpf_program *program)
{
	enum gate_hook hook = hook_for(program);

	if (hook == HOOK_COUNT || !gate_has_entered(pass, hook))
		return 0;
	return program_skipped_runs(pass->gate->programs[hook]) - pass->skipped_before[hook];
}

uint64_t gate_passed_over(const struct gate_pass *pass)
{
	return pass->entered ? pass->gate->state->passed_over[pass->slot] : 0;
}

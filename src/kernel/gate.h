/*
 * For `serve`: one program on each busy hook, which passes an event only to the traces that it can
 * concern. A trace names its *fence*, the cgroups outside which it has no thread. Its own programs
 * still check every event that they get, and have maps of their own.
 */
#pragma once

#include <bpf/libbpf.h>
#include <stdint.h>

#include "base/error.h"
#include "bpf/gate_hooks.h"

struct gate;

/* What a trace holds. All zeros is none, and its programs are then attached as without a server. */
struct gate_pass {
	struct gate *gate;
	uint32_t slot;
	uint32_t kinds;
	bool is_fenced;
	/* A bit for each hook that has one of its programs. */
	uint64_t entered;
	uint64_t skipped_before[HOOK_COUNT];
};

/* In the server. The gate is loaded for the first pass, and goes with the last. */
struct gate_pass gate_issue(struct gate **holder, uint32_t kinds);
void gate_revoke(struct gate **holder, const struct gate_pass *pass);

/* In a child of the server, at once: so that it keeps no hook attached that the server lets go. */
void gate_leave_hooks(struct gate *gate);
/* Before the load: puts the gate's map of the same name in the place of this one. */
int gate_lend(const struct gate_pass *pass, struct bpf_map *map, struct error *err);
/* See bpf/gate_marks.h. */
uint32_t gate_mark(const struct gate_pass *pass);
/* `cgroup_ids` are of cgroup v2. If there is no room, the pass stays without effect. */
void gate_fence(struct gate_pass *pass, const uint64_t *cgroup_ids, size_t count);
/* Puts a loaded program behind the gate. False if it must be attached by itself. */
bool gate_enter(struct gate_pass *pass, const struct bpf_program *program);
bool gate_has_entered(const struct gate_pass *pass, enum gate_hook hook);
/* Whether it times waits for a CPU, and sees only the switches that concern it; see bpf/turns.h. */
bool gate_keeps_turns(const struct gate_pass *pass);
/* Only then. From the monotonic clock to the run queues'. It sleeps for a moment. */
uint64_t gate_measure_clock_offset_ns(const struct gate_pass *pass);
/*
 * Call it when an iterator has given threads a state. Their events then go on reaching the trace,
 * even if they are moved out of its fence before they pass any probe.
 */
int gate_meet_threads(const struct gate_pass *pass, struct error *err);
/* How often the kernel skipped the gate's program in front of this one. */
uint64_t gate_skipped_runs(const struct gate_pass *pass, const struct bpf_program *program);
/* The events that it did not get, since too many other traces came before it. */
uint64_t gate_passed_over(const struct gate_pass *pass);

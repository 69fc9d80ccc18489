/* The cgroup that the io controller charges for a bio. */
#pragma once

#include "vmlinux/block.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

static __always_inline struct cgroup_subsys_state *state_in(struct css_set *set, __s32 subsystem)
{
	struct cgroup_subsys_state **states = (void *)set + bpf_core_field_offset(set->subsys);
	struct cgroup_subsys_state *state;

	bpf_probe_read_kernel(&state, sizeof(state), &states[subsystem]);
	return state;
}

/* 0 in a kernel that has no io controller. */
static __always_inline __u64 io_group_of(struct bio *bio)
{
	return bpf_core_field_exists(bio->bi_blkg) ? (__u64)BPF_CORE_READ(bio, bi_blkg) : 0;
}

/* NULL in a kernel that has no io controller. */
static __always_inline struct cgroup_subsys_state *io_state_of(struct bio *bio)
{
	if (!bpf_core_field_exists(bio->bi_blkg))
		return NULL;

	struct blkcg *group = BPF_CORE_READ(bio, bi_blkg, blkcg);

	return group ? (void *)group + bpf_core_field_offset(group->css) : NULL;
}

static __always_inline bool is_state_of(struct task_struct *task, struct cgroup_subsys_state *state)
{
	return state == state_in(BPF_CORE_READ(task, cgroups), BPF_CORE_READ(state, ss, id));
}

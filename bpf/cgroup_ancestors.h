/* The cgroups from the root down to one, for a bpf_loop() over their levels. */
#pragma once

#include "vmlinux/kernel.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "bpf/events.h"

static __always_inline __u32 count_ancestors(struct cgroup *cgroup)
{
	__u32 level = BPF_CORE_READ(cgroup, level);

	return (level < MAX_CGROUP_DEPTH ? level : MAX_CGROUP_DEPTH) + 1;
}

static __always_inline __u64 ancestor_id(struct cgroup *cgroup, __u32 level)
{
	struct cgroup **ancestors = (void *)cgroup + bpf_core_field_offset(cgroup->ancestors);
	struct cgroup *ancestor;

	bpf_probe_read_kernel(&ancestor, sizeof(ancestor), &ancestors[level]);
	return BPF_CORE_READ(ancestor, kn, id);
}

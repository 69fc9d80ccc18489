/*
 * Linux 6.1 withholds all task storage from an interrupt that comes during another lookup on its
 * CPU, by any program of any tracer. The answer is then the same as for a task that has none.
 */
#pragma once

#include "bpf/ring.h"

/* Always empty. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, __u32);
} scope_no_storage __weak SEC(".maps");

/* Cgroup storage came in the release that ended this. */
static __always_inline bool kernel_withholds_storage(void)
{
	return !bpf_core_enum_value_exists(enum bpf_map_type, BPF_MAP_TYPE_CGRP_STORAGE);
}

/* Only deleting tells why it fails. */
static __always_inline bool is_storage_withheld(struct task_struct *task)
{
	return kernel_withholds_storage() && task->bpf_storage &&
	       bpf_task_storage_delete(&scope_no_storage, task) == -EBUSY;
}

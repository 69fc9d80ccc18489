/*
 * Catches containers that start during the trace. The kernel cannot tell one from a service, so
 * a cgroup that a process enters gets a tag at once, and user space decides later whose it is.
 * The watched hierarchy is the first. Each layer that is watched gives the cgroup a tag of its own.
 */
#include "bpf/scope.h"

extern __u32 tracer_mount_namespace;

static __always_inline __u32 *entry_of(__u64 id, __u32 layer)
{
	return bpf_map_lookup_elem(&scope_targets, &(struct scope_key){ id, layer });
}

struct description {
	struct cgroup **ancestors;
	struct cgroup_entered_event *event;
	__u32 is_below_watched;
};

static long describe_level(__u32 level, struct description *description)
{
	struct cgroup_entered_event *event = description->event;
	__u64 length = event->path_length, index = level;
	struct cgroup *ancestor;

	bpf_probe_read_kernel(&ancestor, sizeof(ancestor), &description->ancestors[level]);

	__u64 id = BPF_CORE_READ(ancestor, kn, id);

	barrier_var(index);
	barrier_var(length);
	if (index >= MAX_WATCHED_DEPTH)
		return 1;
	event->ancestors[index] = id;
	if (description->is_below_watched && length < CGROUP_PATH_SIZE) {
		event->path[length] = '/';
		event->path_length +=
			bpf_probe_read_kernel_str(event->path + length + 1, CGROUP_NAME_SIZE - 1,
						  BPF_CORE_READ(ancestor, kn, name));
	}
	if (id == settings.watched_id)
		description->is_below_watched = true;
	return 0;
}

static __always_inline bool add_entry(const struct scope_key *key, __u32 tag)
{
	__u32 entry = tag | PROVISIONAL_BIT, unclaimed = 0;

	if (key->space == LAYER_PARTS &&
	    bpf_map_update_elem(&scope_claims, &tag, &unclaimed, BPF_ANY))
		return false;
	if (bpf_map_update_elem(&scope_targets, key, &entry, BPF_NOEXIST) == 0)
		return true;
	bpf_map_delete_elem(&scope_claims, &tag);
	return false;
}

__noinline int watch_collect(__u64 cgroup_address, __u32 layer)
{
	struct cgroup *cgroup = (void *)cgroup_address;
	struct scope_key key = { BPF_CORE_READ(cgroup, kn, id), layer };
	__u32 level = BPF_CORE_READ(cgroup, level);

	if (level >= MAX_WATCHED_DEPTH || entry_of(key.id, layer))
		return 0;

	struct cgroup_entered_event *event = bpf_ringbuf_reserve(&ring, sizeof(*event), 0);

	if (!event) {
		count_loss(LOSS_CGROUP_NOT_WATCHED);
		return 0;
	}

	struct description description = {
		(void *)cgroup + bpf_core_field_offset(cgroup->ancestors), event, false
	};

	event->cgroup = (struct cgroup_event){ .header = { EVENT_CGROUP_ENTERED, sizeof(*event),
							   bpf_ktime_get_ns() } };
	event->layer = layer;
	event->level = level;
	event->path_length = 0;
	hide_from_verifier(description.is_below_watched);
	bpf_loop(level + 1, describe_level, &description, 0);
	if (!event->path_length) {
		bpf_ringbuf_discard(event, BPF_RB_NO_WAKEUP);
		return 0;
	}

	__u64 tag = __sync_fetch_and_add(&live.last_tag, 1) + 1;

	event->cgroup.tag = tag;
	if (tag >= IGNORED_TAG || !add_entry(&key, tag)) {
		if (!entry_of(key.id, layer))
			count_loss(LOSS_CGROUP_NOT_WATCHED);
		bpf_ringbuf_discard(event, BPF_RB_NO_WAKEUP);
		return 0;
	}
	__sync_fetch_and_add(&live.verdict_salt, SALT_STEP);
	bpf_ringbuf_submit(event, BPF_RB_FORCE_WAKEUP);
	return 0;
}

static __always_inline void collect(struct cgroup *cgroup)
{
	if (settings.watches_targets)
		watch_collect(address_of(cgroup), LAYER_TARGETS);
	if (rare(divides_targets))
		watch_collect(address_of(cgroup), LAYER_PARTS);
}

SEC("tp_btf/cgroup_attach_task")
int BPF_PROG(watch_attach, struct cgroup *cgroup)
{
	if (cgroup->root->hierarchy_id == settings.hierarchies[0].id)
		collect(cgroup);
	return 0;
}

/* clone3() can put a child straight into another cgroup. */
SEC("tp_btf/sched_process_fork")
int BPF_PROG(watch_fork, struct task_struct *parent, struct task_struct *child)
{
	__u64 parent_id, child_id;
	struct cgroup *cgroup = cgroup_in(child->cgroups, 0, &child_id);

	cgroup_in(parent->cgroups, 0, &parent_id);
	if (child_id != parent_id)
		collect(cgroup);
	return 0;
}

static __always_inline void report(enum event_type type, const __u32 *entry, bool is_isolated)
{
	if (!entry || !(*entry & PROVISIONAL_BIT))
		return;

	struct cgroup_event event = { { type, sizeof(event), bpf_ktime_get_ns() },
				      *entry & ~PROVISIONAL_BIT,
				      is_isolated };

	/* If this is lost, the next regular look finds the same. */
	bpf_ringbuf_output(&ring, &event, sizeof(event), BPF_RB_FORCE_WAKEUP);
}

/* By the time that a runtime runs the container's program, it has written its state. */
SEC("tp_btf/sched_process_exec")
int BPF_PROG(watch_exec, struct task_struct *task)
{
	__u64 id;

	cgroup_in(task->cgroups, 0, &id);

	__u32 *target = entry_of(id, LAYER_TARGETS),
	      *part = rare(divides_targets) ? entry_of(id, LAYER_PARTS) : NULL;
	bool is_isolated = address_of(pid_namespace_of(task)) != tracer_pidns ||
			   namespace_inode(task, NAMESPACE_MNT) != tracer_mount_namespace;

	report(EVENT_CGROUP_EXEC, target, is_isolated);
	report(EVENT_CGROUP_EXEC, part, is_isolated);
	return 0;
}

SEC("tp_btf/cgroup_rmdir")
int BPF_PROG(watch_remove, struct cgroup *cgroup)
{
	if (cgroup->root->hierarchy_id == settings.hierarchies[0].id) {
		report(EVENT_CGROUP_REMOVED, entry_of(cgroup->kn->id, LAYER_TARGETS), false);
		report(EVENT_CGROUP_REMOVED, entry_of(cgroup->kn->id, LAYER_PARTS), false);
	}
	return 0;
}

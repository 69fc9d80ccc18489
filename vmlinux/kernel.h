/*
 * The kernel's types, with only the fields that bpf/ reads. libbpf finds each field by name in
 * the running kernel, so neither the order nor the gaps matter.
 */
#pragma once

#include "vmlinux/types.h"

#define PF_EXITING 0x00000004
#define PF_IO_WORKER 0x00000010
#define PF_KTHREAD 0x00200000
#define TASK_RUNNING 0
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED 0x4
#define TASK_TRACED 0x8
#define TASK_DEAD 0x80
#define TASK_NOLOAD 0x400
#define TASK_FROZEN 0x8000
#define S_IFMT 0170000
#define S_IFSOCK 0140000
#define S_IFCHR 0020000
#define S_IFIFO 0010000
#define RLIMIT_NOFILE 7
#define SA_RESTART 0x10000000
#define SIG_IGN 1

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

#if defined(__TARGET_ARCH_x86)
#define TS_COMPAT 0x0002
#define USER32_CS 0x23

struct pt_regs {
	unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	unsigned long orig_ax, ip, sp;
	unsigned short cs;
};

struct thread_info {
	unsigned long flags;
	__u32 status;
	__u32 cpu;
};

struct thread_struct {
	unsigned long sp;
	unsigned long fsbase;
};
#elif defined(__TARGET_ARCH_arm64)
#define TIF_32BIT 22

struct pt_regs {
	__u64 regs[31];
	__u64 sp, pc;
	__u64 orig_x0;
	__s32 syscallno;
};

struct thread_info {
	unsigned long flags;
	__u32 cpu;
};

struct cpu_context {
	unsigned long sp;
};

struct thread_struct {
	struct cpu_context cpu_context;
	struct {
		unsigned long tp_value;
	} uw;
};
#else
#error "ctbpf runs on x86-64 and arm64"
#endif

struct list_head {
	struct list_head *next, *prev;
};

struct kernfs_node {
	const char *name;
	__u64 id;
};

struct cgroup_root {
	int hierarchy_id;
};

struct cgroup {
	int level;
	struct kernfs_node *kn;
	struct cgroup_root *root;
	struct list_head cset_links;
	struct cgroup *ancestors[0];
};

struct cgroup_subsys {
	int id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys *ss;
};

struct css_set {
	struct cgroup_subsys_state *subsys[1];
	struct cgroup *dfl_cgrp;
	int nr_tasks;
	struct list_head cgrp_links;
};

struct cgrp_cset_link {
	struct cgroup *cgrp;
	struct css_set *cset;
	struct list_head cset_link;
	struct list_head cgrp_link;
};

struct ns_common {
	unsigned int inum;
};

struct pid_namespace {
	struct pid_namespace *parent;
	struct ns_common ns;
};

struct uts_namespace {
	struct ns_common ns;
};

struct ipc_namespace {
	struct ns_common ns;
};

struct mnt_namespace {
	struct ns_common ns;
};

struct net {
	struct ns_common ns;
};

struct time_namespace {
	struct ns_common ns;
};

struct cgroup_namespace {
	struct ns_common ns;
};

typedef struct {
	__u32 val;
} kuid_t;

struct user_namespace {
	struct user_namespace *parent;
	int level;
	kuid_t owner;
	struct ns_common ns;
};

struct nsproxy {
	struct uts_namespace *uts_ns;
	struct ipc_namespace *ipc_ns;
	struct mnt_namespace *mnt_ns;
	struct net *net_ns;
	struct time_namespace *time_ns;
	struct cgroup_namespace *cgroup_ns;
};

/* 64 bits, though its fields have changed. */
typedef struct {
	__u64 val;
} kernel_cap_t;

struct cred {
	kuid_t uid, suid, euid;
	kernel_cap_t cap_permitted;
	struct user_namespace *user_ns;
};

struct path {
	struct dentry *dentry;
};

struct fs_struct {
	struct path root;
};

#define MUTEX_FLAGS 7L

struct mutex {
	struct {
		long counter;
	} owner;
};

struct rlimit {
	unsigned long rlim_cur, rlim_max;
};

struct signal_struct {
	int nr_threads;
	unsigned long long sum_sched_runtime;
	struct rlimit rlim[16];
	struct mm_struct *oom_mm;
	struct {
		int counter;
	} live;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct rq {
	__u64 clock;
	__u64 clock_task;
	__u64 clock_pelt;
	unsigned long lost_idle_time;
};

struct cfs_rq {
	struct rq *rq;
	int throttle_count;
	__u64 throttled_clock_pelt;
	__u64 throttled_clock_pelt_time;
	__u64 throttled_clock_self;
	__u64 throttled_clock_self_time;
};

struct sched_info {
	__u64 run_delay;
	__u64 last_arrival;
	__u64 last_queued;
};

struct sched_entity {
	__u64 exec_start;
	__u64 sum_exec_runtime;
	struct cfs_rq *cfs_rq;
};

struct seccomp {
	int mode;
};

struct mm_struct {
	unsigned long start_stack;
	unsigned long arg_start, arg_end;
	unsigned long flags;
};

/* Whether a process is dumpable has moved twice. */
struct mm_struct___with_flag_bitmap {
	struct {
		unsigned long bits;
	} flags;
};

enum task_dumpable {
	TASK_DUMPABLE_OFF
};

struct task_exec_state {
	enum task_dumpable dumpable;
};

struct task_struct___with_exec_state {
	struct task_exec_state *exec_state;
};

struct super_block {
	__u32 s_dev;
};

struct inode {
	unsigned short i_mode;
	struct super_block *i_sb;
	unsigned long i_ino;
};

struct file {
	struct inode *f_inode;
	void *private_data;
};

struct vm_area_struct {
	struct file *vm_file;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state;
	void *stack;
	unsigned int flags;
	struct sched_entity se;
	struct sched_info sched_info;
	struct mm_struct *mm;
	unsigned int in_execve : 1;
	unsigned int in_iowait : 1;
	unsigned int frozen : 1;
	int on_cpu;
	struct fs_struct *fs;
	struct files_struct *files;
	int pid;
	int tgid;
	struct task_struct *group_leader;
	struct task_struct *real_parent;
	const struct cred *real_cred;
	struct nsproxy *nsproxy;
	struct signal_struct *signal;
	struct pid *thread_pid;
	void *worker_private;
	struct mutex *blocked_on;
	unsigned long nvcsw;
	__u64 start_time;
	char comm[16];
	struct seccomp seccomp;
	unsigned long sas_ss_sp;
	unsigned long sas_ss_size;
	__u64 self_exec_id;
	struct css_set *cgroups;
	struct bpf_local_storage *bpf_storage;
	struct thread_struct thread;
};

struct sigaction {
	void (*sa_handler)(int);
	unsigned long sa_flags;
};

struct k_sigaction {
	struct sigaction sa;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

struct bpf_iter__task_file {
	struct task_struct *task;
	struct file *file;
};

#pragma clang attribute pop

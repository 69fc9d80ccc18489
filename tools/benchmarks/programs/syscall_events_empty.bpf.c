/* As syscall_empty.bpf.c, on the trace events that a preempting kernel needs. */
#include <linux/types.h>
#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "GPL";

SEC("tracepoint/raw_syscalls/sys_enter")
int empty_enter(void)
{
	return 0;
}

SEC("tracepoint/raw_syscalls/sys_exit")
int empty_exit(void)
{
	return 0;
}

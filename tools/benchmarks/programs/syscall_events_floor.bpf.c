/* As syscall_floor.bpf.c, on the trace events that a preempting kernel needs. */
#include <linux/types.h>
#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "GPL";

SEC("tracepoint/raw_syscalls/sys_enter")
int floor_enter(void)
{
	bpf_ktime_get_ns();
	return 0;
}

SEC("tracepoint/raw_syscalls/sys_exit")
int floor_exit(void)
{
	bpf_ktime_get_ns();
	return 0;
}

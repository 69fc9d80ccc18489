/* The least that timing a system call from its tracepoints can cost: two readings of the clock. */
#include <linux/types.h>
#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "GPL";

SEC("tp_btf/sys_enter")
int floor_enter(void)
{
	bpf_ktime_get_ns();
	return 0;
}

SEC("tp_btf/sys_exit")
int floor_exit(void)
{
	bpf_ktime_get_ns();
	return 0;
}

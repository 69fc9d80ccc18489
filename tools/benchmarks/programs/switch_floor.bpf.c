/* The least that timing a wait from the scheduler's tracepoints can cost: two readings of the
 * clock. */
#include <linux/types.h>
#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "GPL";

SEC("tp_btf/sched_wakeup")
int floor_wakeup(void)
{
	bpf_ktime_get_ns();
	return 0;
}

SEC("tp_btf/sched_switch")
int floor_switch(void)
{
	bpf_ktime_get_ns();
	return 0;
}

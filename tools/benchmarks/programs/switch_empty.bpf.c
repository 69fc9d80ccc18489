/* The least that a bystander can pay for probes on a wait's start and end. */
#include <linux/types.h>
#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "GPL";

SEC("tp_btf/sched_wakeup")
int empty_wakeup(void)
{
	return 0;
}

SEC("tp_btf/sched_switch")
int empty_switch(void)
{
	return 0;
}

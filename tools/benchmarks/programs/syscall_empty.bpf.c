/* The least that a bystander can pay for two probes on every system call. */
#include <linux/types.h>
#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "GPL";

SEC("tp_btf/sys_enter")
int empty_enter(void)
{
	return 0;
}

SEC("tp_btf/sys_exit")
int empty_exit(void)
{
	return 0;
}

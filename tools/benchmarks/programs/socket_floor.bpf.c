/* What the sockets' tracepoints cost by themselves: programs that do nothing. */
#include <linux/types.h>
#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "GPL";

SEC("tp_btf/sock_send_length")
int floor_send(void)
{
	return 0;
}

SEC("tp_btf/sock_recv_length")
int floor_receive(void)
{
	return 0;
}

SEC("tp_btf/sk_data_ready")
int floor_arrival(void)
{
	return 0;
}

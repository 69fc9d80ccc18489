#!/bin/bash
# What `serve` costs, idle and with 20 clients. docs/benchmarks.md has the method.
# shellcheck source=tools/benchmarks/lib/containers.sh
. tools/benchmarks/lib/containers.sh

TENANTS=20
cpu=$(($(nproc) - 1))
install -D build/static/ctbpf build/bench/syscall_worker -t "$ROOTFS/bin"

# time_calls CLIENTS: of a tenant, and of a process that nobody traces.
time_calls() {
	result_add "$1" traced "$(taskset -c $cpu runc exec tenant-1 taskset -c $cpu syscall_worker <<<time | awk 'END { print $2 }')"
	result_add "$1" bystander "$(taskset -c $cpu build/bench/syscall_worker <<<time | awk 'END { print $2 }')"
}

programs_of_server() {
	sed 's|.*|/proc/&/fd|' "$cgroups/tracer/cgroup.procs" | xargs -I @ find @ -lname 'anon_inode:*bpf*' | wc -l
}

server_is_idle() {
	(($(wc -l <"$cgroups/tracer/cgroup.procs") == 1))
}

measure() {
	local clients=() i

	for ((i = 1; i <= $1; i++)); do
		runc exec --user 1000 "tenant-$i" ctbpf syscall-latency --format json >"$scratch/$i.json" 2>"$scratch/$i.log" &
		clients+=($!)
	done
	for ((i = 1; i <= $1; i++)); do
		wait_until grep -q ^Tracing "$scratch/$i.log"
	done
	for ((i = 1; i <= $1; i++)); do
		workload_release "tenant-$i"
	done
	for ((i = 1; i <= $1; i++)); do
		workload_await "tenant-$i"
	done
	time_calls "$1"
	(($1)) || time_calls nothing
	result_add "$1" memory_kib "$(tracer_memory_kib)"
	result_add "$1" held_kib "$(tracer_held_kib)"
	(($1)) || return 0
	kill -TERM "${clients[@]}"
	wait "${clients[@]}"
	for ((i = 1; i <= $1; i++)); do
		((++traces))
		jq -e ".lost == {} and [.targets[].syscalls[] | select(.name == \"getsid\").count] == [$((i * 10000))]" \
			"$scratch/$i.json" >/dev/null && ((++exact))
		rm "$scratch/$i.log"
	done
	wait_until server_is_idle
}

tracer_start "$CTBPF" serve
wait_until test -S /run/ctbpf/ctbpf.sock
for ((i = 1; i <= TENANTS; i++)); do
	container_start --bind /run/ctbpf:/run/ctbpf:ro "tenant-$i" calls $((i * 10000))
done
traces=0 exact=0
for ((round = 0; round < CTBPF_BENCH_ROUNDS; round++)); do
	echo "serve: round $((round + 1)) of $CTBPF_BENCH_ROUNDS" >&2
	for count in 0 1 $TENANTS; do
		measure "$count"
	done
done

echo "serve: ns for one getppid, best of $CTBPF_BENCH_ROUNDS rounds; Linux $(uname -rm)"
printf '\n%7s %8s %7s %10s %7s %9s %10s\n' CLIENTS TENANT ADDED BYSTANDER ADDED 'HELD MiB' 'PEAKS MiB'
for count in 0 1 $TENANTS; do
	columns=()
	for who in traced bystander; do
		columns+=("$(result_best "$count" $who)" "$(added "$count" $who)")
	done
	printf '%7s %8.0f %7s %10.0f %7s %9s %10s\n' "$count" "${columns[@]}" \
		"$(calculate %.1f 'a / 1024' "$(result_worst "$count" held_kib)")" "$(calculate %.1f 'a / 1024' "$(result_worst "$count" memory_kib)")"
done
echo
target "Added to a bystander's call, over one client" "$(added $TENANTS bystander)" "$(added 1 bystander)" 1.5
target "MiB held with $TENANTS clients" "$(result_worst $TENANTS held_kib)" 1024 120
claim 'Traces with exact counts' $exact $traces
claim 'BPF descriptors of the idle server' "$(programs_of_server)" 0
all_targets_met

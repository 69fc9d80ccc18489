#!/bin/bash
# What `serve` costs, idle and with 20 clients. docs/benchmarks.md has the method.
# shellcheck source=tools/benchmarks/lib/containers.sh
. tools/benchmarks/lib/containers.sh
# shellcheck source=tools/benchmarks/lib/reads.sh
. tools/benchmarks/lib/reads.sh

TENANTS=20
cpu=$(($(nproc) - 1))
# What a bystander does, after the command of the clients that has probes there.
OTHERS=(syscall-latency/{signal,thread} why/{switch,message,thread,connection} block-latency/read stat/switch)
disk_start
install -D build/static/ctbpf build/bench/syscall_worker -t "$ROOTFS/bin"

# time_calls CLIENTS: of a tenant, and of a process that nobody traces.
time_calls() {
	result_add "$1" traced "$(taskset -c $cpu runc exec tenant-1 taskset -c $cpu syscall_worker <<<time | awk 'END { print $2 }')"
	result_add "$1" bystander "$(taskset -c $cpu build/bench/syscall_worker <<<time | awk 'END { print $2 }')"
}

time_event() {
	case $1 in
	switch) taskset -c $cpu build/bench/switch_worker <<<time ;;
	message) taskset -c $cpu build/bench/socket_worker unix ;;
	read) median_read_ns bystander ;;
	*) taskset -c $cpu build/bench/event_worker "$1" ;;
	esac | awk '{ print $NF }'
}

# time_others WHO [COMMAND]: those of OTHERS that are for that command, or all.
time_others() {
	local other

	for other in "${OTHERS[@]}"; do
		[[ $other == ${2:-*}/* ]] || continue
		for _ in 1 2 3; do
			result_add "$1" "$other" "$(time_event "${other#*/}")"
		done
	done
}

# added_to_other CLIENTS OTHER: by medians, since a virtual CPU is at times faster than it usually is.
added_to_other() {
	calculate %.0f 'a - b' "$(result_median "$1" "$2")" "$(result_median nothing "$2")"
}

programs_of_server() {
	sed 's|.*|/proc/&/fd|' "$cgroups/tracer/cgroup.procs" | xargs -I @ find @ -lname 'anon_inode:*bpf*' | wc -l
}

server_is_idle() {
	(($(wc -l <"$cgroups/tracer/cgroup.procs") == 1))
}

all_are_tracing() {
	(($(cat /dev/null "$scratch"/*.log 2>/dev/null | grep -c ^Tracing) == $1))
}

# clients_start COUNT COMMAND: fills `clients`, and samples the server's memory while they start.
clients_start() {
	local i deadline=$((SECONDS + 60))

	for ((i = 1; i <= $1; i++)); do
		runc exec --user 1000 "tenant-$i" ctbpf "$2" -d 5m --format json >"$scratch/$i.json" 2>"$scratch/$i.log" &
		clients+=($!)
	done
	until all_are_tracing "$1"; do
		((SECONDS < deadline)) || fail "not all of $1 clients started: $(cat "$scratch"/*.log)"
		result_add "$2-$1" starting_kib "$(tracer_held_kib)"
	done
}

clients_stop() {
	local client

	for client in "${clients[@]}"; do
		kill -TERM "$client" || fail 'a client ended before all was measured'
	done
	wait "${clients[@]}"
	rm "$scratch"/*.log
	wait_until server_is_idle
}

# measure_command COMMAND COUNT
measure_command() {
	local clients=()

	clients_start "$2" "$1"
	time_others "$2" "$1"
	result_add "$1-$2" held_kib "$(tracer_held_kib)"
	clients_stop
}

measure() {
	local clients=() i

	clients_start "$1" syscall-latency
	for ((i = 1; i <= $1; i++)); do
		workload_release "tenant-$i"
	done
	for ((i = 1; i <= $1; i++)); do
		workload_await "tenant-$i"
	done
	time_calls "$1"
	time_others "$1" syscall-latency
	(($1)) || { time_calls nothing && time_others nothing; }
	result_add "$1" held_kib "$(tracer_held_kib)"
	result_add "syscall-latency-$1" starting_kib "$(tracer_held_kib)"
	(($1)) || return 0
	clients_stop
	for ((i = 1; i <= $1; i++)); do
		((++traces))
		jq -e ".lost == {} and [.targets[].syscalls[] | select(.name == \"getsid\").count] == [$((i * 10000))]" \
			"$scratch/$i.json" >/dev/null && ((++exact))
	done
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
	for command in why block-latency stat; do
		measure_command $command 1
		measure_command $command $TENANTS
	done
done

echo "serve: ns for one getppid, best of $CTBPF_BENCH_ROUNDS rounds; Linux $(uname -rm)"
printf '\n%7s %8s %7s %10s %7s %9s %10s\n' CLIENTS TENANT ADDED BYSTANDER ADDED 'HELD MiB' 'MOST MiB'
for count in 0 1 $TENANTS; do
	columns=()
	for who in traced bystander; do
		columns+=("$(result_best "$count" $who)" "$(added "$count" $who)")
	done
	printf '%7s %8.0f %7s %10.0f %7s %9s %10s\n' "$count" "${columns[@]}" \
		"$(calculate %.1f 'a / 1024' "$(result_worst "$count" held_kib)")" "$(calculate %.1f 'a / 1024' "$(result_worst "syscall-latency-$count" starting_kib)")"
done
printf '\n%-24s %9s %13s %14s\n' "A BYSTANDER'S" UNTRACED 'ADDED BY ONE' "ADDED BY $TENANTS"
for other in "${OTHERS[@]}"; do
	printf '%-24s %9.0f %13s %14s\n' "$other" "$(result_median nothing "$other")" "$(added_to_other 1 "$other")" "$(added_to_other $TENANTS "$other")"
done
printf '\nMiB held with clients of why: %s with one, %s with %s\n\n' \
	"$(calculate %.1f 'a / 1024' "$(result_worst why-1 held_kib)")" \
	"$(calculate %.1f 'a / 1024' "$(result_worst why-$TENANTS held_kib)")" $TENANTS
for other in "${OTHERS[@]}"; do
	target "$other, over one client" "$(added_to_other $TENANTS "$other")" "$(added_to_other 1 "$other")" 1.5
done
target "Added to a bystander's call, over one client" "$(added $TENANTS bystander)" "$(added 1 bystander)" 1.5
target "Most MiB held with $TENANTS clients" "$(result_worst syscall-latency-$TENANTS starting_kib)" 1024 120
claim 'Traces with exact counts' $exact $traces
claim 'BPF descriptors of the idle server' "$(programs_of_server)" 0
all_targets_met

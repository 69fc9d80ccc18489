#!/bin/bash
# What timing system calls costs in a runc container that is traced by name. docs/benchmarks.md has the method.
# shellcheck source=tools/benchmarks/lib/containers.sh
. tools/benchmarks/lib/containers.sh

tools=(nothing ctbpf syscount)
cpu=$(($(nproc) - 1))
install -D build/bench/syscall_worker -t "$ROOTFS/bin"

count_ctbpf() {
	jq '.targets[].syscalls[] | select(.name == "getppid").count' "$scratch/stdout"
}

count_syscount() {
	awk '$1 == "getppid" { print $2 }' "$scratch/stdout"
}

# time_worker TOOL CONTAINER: also sets `calls`.
time_worker() {
	local call_ns

	read -r calls call_ns < <(runc exec "$2" taskset -c $cpu syscall_worker <<<time | tail -n 1)
	result_add "$1" "$2" "$call_ns"
}

measure() {
	local calls counted

	case $1 in
	ctbpf) tracer_start "$CTBPF" syscall-latency --container traced --format json ;;
	syscount) tracer_start syscount -L -T 100 -c "$(findmnt -fnt cgroup2 -o TARGET)$SANDBOX_CGROUP/traced" ;;
	esac
	[[ $1 == nothing ]] || tracer_wait_until_attached || fail "$1 did not attach: $(<"$scratch/stderr")"
	time_worker "$1" bystander
	time_worker "$1" traced
	[[ $1 != nothing ]] || return 0
	tracer_stop
	counted=$("count_$1")
	# runc makes a few such calls of its own.
	((counted >= calls && counted < calls + 10)) || fail "$1 counted ${counted:-none} of $calls calls"
}

container_start traced calls
container_start bystander calls
for ((round = 0; round < CTBPF_BENCH_ROUNDS; round++)); do
	for turn in "${!tools[@]}"; do
		measure "${tools[(round + turn) % ${#tools[@]}]}"
	done
done

echo "container: ns for one getppid, best of $CTBPF_BENCH_ROUNDS rounds; Linux $(uname -rm)"
printf '\n%-9s %7s %6s %10s %6s\n' TOOL TRACED ADDED BYSTANDER ADDED
for tool in "${tools[@]}"; do
	printf '%-9s %7.0f %6s %10.0f %6s\n' "$tool" "$(result_best "$tool" traced)" "$(added "$tool" traced)" \
		"$(result_best "$tool" bystander)" "$(added "$tool" bystander)"
done
echo
target "Added to a traced call, over syscount's" "$(added ctbpf traced)" "$(added syscount traced)" 0.55
target "Added to a bystander's call, over syscount's" "$(added ctbpf bystander)" "$(added syscount bystander)" 0.6
all_targets_met

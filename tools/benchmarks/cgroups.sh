#!/bin/bash
# What tracing costs where 5,000 cgroups take turns. docs/benchmarks.md has the method.
# shellcheck source=tools/benchmarks/lib/harness.sh
. tools/benchmarks/lib/harness.sh
# shellcheck source=tools/benchmarks/lib/tracer.sh
. tools/benchmarks/lib/tracer.sh
# shellcheck source=tools/benchmarks/lib/results.sh
. tools/benchmarks/lib/results.sh

COUNT=5000
tools=(nothing ctbpf syscount)
need_real_time

# measure TOOL ROLE: the cgroups are `traced`, or each a `bystander`.
measure() {
	local scope=$cgroups/$2 started_us=${EPOCHREALTIME/./} calls turn_ns counted

	case $1 in
	ctbpf) tracer_start build/ctbpf syscall-latency --cgroup "$scope" --format json ;;
	syscount) tracer_start syscount -L -c "$scope" ;;
	esac
	[[ $1 == nothing ]] || tracer_wait_until_attached || fail "$1 did not attach: $(<"$scratch/stderr")"
	echo >&"${worker[1]}"
	read -ru "${worker[0]}" calls turn_ns
	result_add "$1" "$2" "$turn_ns"
	[[ $1 != nothing ]] || return 0
	result_add "$1" memory_kib "$(tracer_memory_kib)"
	tracer_stop
	if [[ $1 == ctbpf ]]; then
		result_add ctbpf ready_ms $((($(tracer_announced_us) - started_us) / 1000))
		counted=$(jq '[.targets[].syscalls[] | select(.name == "getppid").count] | add' "$scratch/stdout")
	else
		counted=$(awk '$1 == "getppid" { print $2 }' "$scratch/stdout")
	fi
	[[ $2 == traced ]] || calls=0
	[[ ${counted/null/} -eq $calls ]] || fail "$1 counted ${counted:-none} of $calls calls"
}

mkdir "$cgroups"/{traced,bystander}
seq -f "$cgroups/traced/%g" $COUNT | xargs mkdir
coproc worker { exec_in_cgroup relay taskset -c $(($(nproc) - 1)) build/bench/relay_worker "$cgroups/traced" $COUNT; }
echo >&"${worker[1]}"
read -ru "${worker[0]}"
for ((round = 0; round < CTBPF_BENCH_ROUNDS; round++)); do
	for turn in "${!tools[@]}"; do
		measure "${tools[(round + turn) % ${#tools[@]}]}" traced
		measure "${tools[(round + turn) % ${#tools[@]}]}" bystander
	done
done

echo "cgroups: ns for a turn of one of $COUNT cgroups; Linux $(uname -rm)"
printf '\n%-9s %8s %7s   %9s %7s %11s\n' TOOL TRACED ADDED BYSTANDER ADDED 'MEMORY MiB'
for tool in "${tools[@]}"; do
	printf '%-9s %8s %7s   %9s %7s %11s\n' "$tool" "$(result_best "$tool" traced)" "$(added "$tool" traced)" \
		"$(result_best "$tool" bystander)" "$(added "$tool" bystander)" \
		"$(calculate %.1f 'a / 1024' "$(result_worst "$tool" memory_kib)")"
done
printf '\nctbpf is ready after %s ms.\n' "$(result_best ctbpf ready_ms)"
target "Added to a traced turn, over syscount's" "$(added ctbpf traced)" "$(added syscount traced)" 1
target "Added to a bystander's, over syscount's" "$(added ctbpf bystander)" "$(added syscount bystander)" 1
all_targets_met

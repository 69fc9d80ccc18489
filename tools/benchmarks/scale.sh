#!/bin/bash
# What many targets cost, at once and one after another. docs/benchmarks.md has the method.
# shellcheck source=tools/benchmarks/lib/harness.sh
. tools/benchmarks/lib/harness.sh
# shellcheck source=tools/benchmarks/lib/tracer.sh
. tools/benchmarks/lib/tracer.sh
# shellcheck source=tools/benchmarks/lib/results.sh
. tools/benchmarks/lib/results.sh

many=500
containers=2000

# visit_idle_targets COUNT: makes several kinds of call in each, so that it has histograms.
visit_idle_targets() (
	for ((i = 1; i <= $1; i++)); do
		echo "$BASHPID" >"$cgroups/idle-$i/cgroup.procs"
		read -r _ </proc/self/stat
		kill -0 "$BASHPID"
	done
)

# time_call TARGETS. The worker comes last, when the others have taken the quickest cells.
time_call() {
	local scope=(--cgroup "$cgroups/traced") i calls call_ns seen

	for ((i = 1; i < $1; i++)); do
		scope+=(--cgroup "$cgroups/idle-$i")
	done
	tracer_start build/ctbpf syscall-latency "${scope[@]}" --format json
	tracer_wait_until_announced || fail "ctbpf did not start: $(<"$scratch/stderr")"
	(taskset -pc "$cpu" "$BASHPID" >/dev/null && visit_idle_targets $(($1 - 1)))
	read -r calls call_ns < <(exec_in_cgroup traced taskset -c "$cpu" build/bench/syscall_worker \
		<<<time | tail -n 1)
	result_add "$1" memory_kib "$(tracer_memory_kib)"
	tracer_stop

	seen=$(jq -r '[.targets[] | select(.syscalls != [])]
		| "\(length) \([.[].syscalls[] | select(.name == "getppid").count] | add)"' "$scratch/stdout")
	[[ $seen == "$1 $calls" ]] || fail "wanted $1 targets with $calls calls, and saw: $seen"
	result_add "$1" call "$call_ns"
}

measure_many_at_once() {
	local round count counts=(1 "$many")

	cpu=$(grep Cpus_allowed_list /proc/self/status | grep -o '[0-9]*$')
	seq -f "$cgroups/idle-%g" $((many - 1)) | xargs mkdir "$cgroups/traced"
	for ((round = 0; round < CTBPF_BENCH_ROUNDS; round++)); do
		echo "scale: round $((round + 1)) of $CTBPF_BENCH_ROUNDS" >&2
		time_call "${counts[round % 2]}"
		time_call "${counts[1 - round % 2]}"
	done

	echo "scale: $CTBPF_BENCH_UNIT for one traced getppid, best and worst of $CTBPF_BENCH_ROUNDS rounds"
	printf 'Linux %s, %s CPUs\n\n' "$(uname -rm)" "$(nproc)"
	printf '%7s %8s %8s %11s\n' TARGETS BEST WORST 'MEMORY MiB'
	for count in "${counts[@]}"; do
		printf '%7s %8s %8s %11s\n' "$count" "$(result_best "$count" call)" \
			"$(result_worst "$count" call)" \
			"$(calculate %.1f 'a / 1024' "$(result_worst "$count" memory_kib)")"
	done
	echo
	target "A traced call with $many targets, over one" \
		"$(result_best "$many" call)" "$(result_best 1 call)" 1.1
}

# growth DESCRIPTION COLUMN LIMIT: the last sample over the first one after the warm-up.
growth() {
	target "$1, last over second sample" \
		"$(awk -v column="$2" 'END { print $column }' "$scratch/samples")" \
		"$(awk -v column="$2" 'NR == 2 { print $column }' "$scratch/samples")" "$3"
}

measure_churn() {
	local exact

	make -s workloads >&2
	tests/system/lib/sandbox tools/benchmarks/lib/churn.sh "$containers" "$scratch/results" \
		>"$scratch/samples" || fail 'the containers did not run'
	# Container job-N makes N calls.
	exact=$(jq -n 'reduce (inputs.targets[] | .name as $name | .syscalls[] | select(.name == "getsid")
		| [$name, .count]) as [$name, $count] ({}; .[$name] += $count)
		| with_entries(select(.key == "job-\(.value)")) | length' "$scratch/results")

	printf '\nscale: %s runc containers come and go\n\n' "$containers"
	xargs printf '%10s %12s %13s %12s %12s\n' \
		ENDED DESCRIPTORS 'RESIDENT KiB' 'MEMLOCK KiB' 'MAP ENTRIES' <"$scratch/samples"
	printf '\nNamed and counted exactly: %s. Lost: %s.\n\n' "$exact" \
		"$(jq -cn 'reduce (inputs.lost | to_entries[]) as $loss ({}; .[$loss.key] += $loss.value)' \
			"$scratch/results")"
	target 'Containers, over those named and exact' "$containers" "$exact" 1
	growth Descriptors 2 1
	growth 'Resident memory' 3 1.05
	growth 'Kernel memory' 4 1.01
	growth 'Map entries' 5 1
}

[[ ${CTBPF_BENCH_SKIP-} == *many* ]] || measure_many_at_once
# Emulation takes seconds to start one container.
[[ ${CTBPF_BENCH_SKIP-} == *churn* || $CTBPF_BENCH_UNIT != ns ]] || measure_churn
all_targets_met

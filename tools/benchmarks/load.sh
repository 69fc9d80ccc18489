#!/bin/bash
# Whether counts stay exact under load, and in how much memory. docs/benchmarks.md has the method.
# shellcheck source=tools/benchmarks/lib/containers.sh
. tools/benchmarks/lib/containers.sh

CALLS='sum(.targets[] | calls("getsid"))'
CALL_LOSSES='"map_full", "no_thread_state", "probe_skipped"'
WAIT_LOSSES='"map_full", "no_thread_state", "ring_full", "wait_without_stack"'
CONTAINER_LOSSES='"too_many_targets"'

# result FILTER: on the JSON of the last trace, with the words of the tests.
result() {
	jq -cr -L tests/system/lib "include \"result\"; $1" "$scratch/stdout"
}

# finish TITLE FILTER WANTED CAUSES: stops the trace. CAUSES are the losses that can lower this count.
finish() {
	local got verdict

	memory_kib=$(tracer_memory_kib)
	tracer_stop
	got=$(result "$2")
	verdict=$(count_verdict "$got" "$3" "$(result "sum(.lost[$4] // 0)")") || ((++targets_missed))
	printf '%-52s %11s %11s %7s  %s %s\n' "$1" "$got" "$3" "$(calculate %.1f 'a / 1024' "$memory_kib")" "$verdict" "$(result '.lost | select(. != {})')"
}

run_each() {
	local name

	for name; do
		workload_release "$name"
	done
	for name; do
		workload_await "$name"
	done
}

# With -i, as a tracer that runs for long would be.
memory_of() {
	trace_all "$@" -i 1
	run_each job-{1..100}
	sleep 3
	result_add "$1" memory_kib "$(tracer_memory_kib)"
	tracer_stop
}

many_containers() {
	local i

	for ((i = 1; i <= 500; i++)); do
		container_start "job-$i" calls $((i * 100))
		((i == 100)) || continue
		memory_of export
		for command in syscall-latency profile offcpu why; do
			memory_of $command --format json
		done
	done
	trace_all syscall-latency --format json
	run_each job-{1..500}
	finish '500 containers: those with exact counts' '[.targets[] | select(.name == "job-\(calls("getsid") / 100)")] | length' 500 "$CONTAINER_LOSSES"
	trace_all why -d 1h --format json
	run_each job-{1..500}
	finish '500 containers, why: those with one thread' '[.targets[] | select(.threads == 1)] | length' 500 "$CONTAINER_LOSSES"
	result_add why-500 memory_kib "$memory_kib"
	result_add why-500 lost "$(result 'sum(.lost[])')"
	container_remove job-{1..500}
}

# load TITLE FILTER WANTED CAUSES COMMAND ARGS...: one round of the container `load`.
load() {
	trace_all "${@:5}" --format json
	workload_run load
	finish "${@:1:4}"
}

echo "load: Linux $(uname -rm), $(nproc) CPUs"
printf '\n%-52s %11s %11s %7s\n' LOAD COUNTED MADE MiB
many_containers

container_start load storm threads 20000
load '20,000 threads: calls' "$CALLS" 200000 "$CALL_LOSSES" syscall-latency
load '20,000 threads, --by thread: calls' "$CALLS" 200000 "$CALL_LOSSES" syscall-latency --by thread
load '20,000 threads, offcpu: waits at their barrier' 'target | samples(passes("be_thread") and any(.frames[].name; test("barrier")?))' 20000 "$WAIT_LOSSES" offcpu
container_remove load

container_start load storm forks 50000
load '50,000 forks: calls' "$CALLS" 50000 "$CALL_LOSSES" syscall-latency
load '50,000 forks, --by process: calls' "$CALLS" 50000 "$CALL_LOSSES" syscall-latency --by process
load '50,000 forks, profile: samples shown less taken' 'target.samples - .taken' 0 '"ring_full"' profile -F 999
container_remove load

container_start load calls 20000000 $(($(nproc) - 1))
load 'every CPU calling flat out: calls' "$CALLS" $((20000000 * $(nproc))) "$CALL_LOSSES" syscall-latency
container_remove load

container_start load storm stacks 13
load '8,192 stacks, offcpu: distinct and whole' '[target.stacks[] | select(passes("branch") and .complete)] | length' 8192 "$WAIT_LOSSES" offcpu
container_remove load

container_start load calls 3000000
for ((round = 0; round < CTBPF_BENCH_ROUNDS; round++)); do
	trace_all syscall-latency --format json
	for signal in CONT STOP; do
		kill -$signal "$tracer"
		start_us=${EPOCHREALTIME/./}
		workload_run load
		result_add $signal time_us $((${EPOCHREALTIME/./} - start_us))
	done
	kill -CONT "$tracer"
	finish 'half of them with the tracer stopped: calls' "$CALLS" 6000000 "$CALL_LOSSES" >>"$scratch/rows"
done
grep -v ' exact $' "$scratch/rows" || tail -n 1 "$scratch/rows"

echo
target "A workload's time, tracer stopped over running" "$(result_best STOP time_us)" "$(result_best CONT time_us)" 1.05
for command in export syscall-latency profile offcpu why; do
	target "MiB for 100 containers: $command" "$(result_worst $command memory_kib)" 1024 64
done
target 'MiB for 500 containers: why' "$(result_worst why-500 memory_kib)" 1024 100
claim 'Its losses' "$(result_worst why-500 lost)" 0
all_targets_met

#!/bin/bash
# How soon a profile of a very large program ends. docs/benchmarks.md has the method.
# shellcheck source=tools/benchmarks/lib/harness.sh
. tools/benchmarks/lib/harness.sh
# shellcheck source=tools/benchmarks/lib/tracer.sh
. tools/benchmarks/lib/tracer.sh
# shellcheck source=tools/benchmarks/lib/results.sh
. tools/benchmarks/lib/results.sh

SECONDS_PROFILED=4
need_real_time
make -s build/maze >&2

exec_in_cgroup traced build/maze 1000000 &
maze=$!
disown

# measure HZ: from when sampling should stop to when ctbpf has ended.
measure() {
	tracer_start build/ctbpf profile --pid "$maze" -F "$1" -d $SECONDS_PROFILED --format json
	wait "$tracer" || fail "ctbpf failed: $(<"$scratch/stderr")"
	result_add "$1" late_ms $(((${EPOCHREALTIME/./} - $(tracer_announced_us)) / 1000 - SECONDS_PROFILED * 1000))
	jq -e '.lost == {} and all(.targets[0].stacks[].frames[]; .name)' "$scratch/stdout" >/dev/null ||
		fail 'ctbpf lost samples or names'
}

for ((round = 0; round < (CTBPF_BENCH_ROUNDS + 1) / 2; round++)); do
	measure 499
	measure 999
done

echo "maze: a million functions for $SECONDS_PROFILED s; Linux $(uname -rm)"
echo
for hz in 499 999; do
	target "Seconds from the end to the result, $hz Hz" "$(result_median $hz late_ms)" 1000 2
done
all_targets_met

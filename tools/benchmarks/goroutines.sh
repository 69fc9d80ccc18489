#!/bin/bash
# The CPU time that offcpu --goroutines takes, by the number of goroutines. docs/benchmarks.md has the method.
# shellcheck source=tools/benchmarks/lib/harness.sh
. tools/benchmarks/lib/harness.sh
# shellcheck source=tools/benchmarks/lib/results.sh
. tools/benchmarks/lib/results.sh

SECONDS_TRACED=10
need_real_time
make -s build/runtimes/parked-go

used_us() {
	awk '$1 == "usage_usec" { print $2 }' "$cgroups/tracer/cpu.stat"
}

# measure COUNT [OPTION]: the tracer's and its helpers' percentage of one CPU.
measure() {
	local before_us

	before_us=$(used_us)
	(exec_in_cgroup tracer build/ctbpf offcpu "${@:2}" --cgroup "$cgroups/crowd-$1" -d $SECONDS_TRACED \
		--format json >"$scratch/stdout" 2>"$scratch/stderr")
	result_add "$1" "${2:-plain}" "$(calculate %f "(a - b) / 1e4 / $SECONDS_TRACED" "$(used_us)" "$before_us")"
	[[ -z ${2-} ]] || jq -e "[.targets[0].goroutines[].average] | add / $1 | . > 0.95 and . < 1.15" \
		"$scratch/stdout" >/dev/null || fail "the count of $1 goroutines is wrong"
}

mkdir "$cgroups/tracer"
printf '%10s %16s %22s\n' GOROUTINES 'OFFCPU, % CPU' 'WITH --goroutines'
for count in 100 100000; do
	exec_in_cgroup crowd-$count build/runtimes/parked-go crowd $count &
	sleep 3
	for ((round = 0; round < 2; round++)); do
		measure $count
		measure $count --goroutines
	done
	printf '%10s %16.1f %22.1f\n' $count "$(result_best $count plain)" "$(result_best $count --goroutines)"
done
echo
target 'Added percentage of a CPU, with 100,000 goroutines' \
	"$(calculate %.1f 'a - b' "$(result_best 100000 --goroutines)" "$(result_best 100000 plain)")" 1 3.5
all_targets_met

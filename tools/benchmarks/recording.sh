#!/bin/bash
# A recording's size and its report's time, beside perf's. docs/benchmarks.md has the method.
# shellcheck source=tools/benchmarks/lib/harness.sh
. tools/benchmarks/lib/harness.sh
# shellcheck source=tools/benchmarks/lib/results.sh
. tools/benchmarks/lib/results.sh

need_real_time
make -s workloads test-workloads >&2

# record NAME HZ SECONDS: of $workload.
record() {
	build/ctbpf record --pid "$workload" -F "$2" -d "$3" --store "$scratch/store" -o "$scratch/$1" 2>"$scratch/log" ||
		fail "$(<"$scratch/log")"
}

# record_with_both NAME HZ: at once, so that both have the same run.
record_with_both() {
	perf record --no-buildid-cache --call-graph dwarf -F "$2" -p "$workload" -o "$scratch/perf-$1" \
		-- sleep 10 &>"$scratch/perf-log" &
	record "ctbpf-$1" "$2" 10
	wait $! || fail "$(<"$scratch/perf-log")"
}

time_report() {
	local command=(build/ctbpf report --store "$scratch/store") start_us

	[[ $1 != perf-* ]] || command=(perf report --stdio --no-inline -i)
	start_us=${EPOCHREALTIME/./}
	/usr/bin/time -f %M -o "$scratch/peak" "${command[@]}" "$scratch/$1" >"$scratch/stdout" 2>"$scratch/log" ||
		fail "$(<"$scratch/log")"
	result_add "$1" time_us $((${EPOCHREALTIME/./} - start_us))
	result_add "$1" memory_kib "$(<"$scratch/peak")"
	grep -qE '_PyEval_EvalFrameDefault|work[.]py|heavy' "$scratch/stdout" || fail "the report of $1 has no names"
}

size_of() {
	stat -c %s "$scratch/$1"
}

exec_in_cgroup traced /usr/bin/python3 build/runtimes/work.py 1000 &
workload=$!
disown
record_with_both 999 999
record_with_both 99 99
record python-x10 999 100
empty_cgroup "$cgroups/traced"

exec_in_cgroup traced build/workloads/cpu-split 1000000 &
workload=$!
disown
record few-stacks 9999 2
record few-stacks-x10 9999 20
empty_cgroup "$cgroups/traced"

files=(ctbpf-999 perf-999 ctbpf-99 perf-99 python-x10 few-stacks few-stacks-x10)
for ((round = 0; round < CTBPF_BENCH_ROUNDS; round++)); do
	for file in "${files[@]}"; do
		time_report "$file"
	done
done

echo "recording: Linux $(uname -rm), $(perf --version)"
printf '\n%-15s %9s %8s %11s %10s %11s\n' FILE SAMPLES STACKS BYTES 'REPORT ms' 'MEMORY MiB'
for file in "${files[@]}"; do
	counts=(- -)
	[[ $file == perf-* ]] || read -ra counts < <(build/ctbpf report "$scratch/$file" --format json |
		jq -r '.targets[0] | [.samples, (.stacks | length)] | @tsv')
	printf '%-15s %9s %8s %11s %10s %11s\n' "$file" "${counts[@]}" "$(size_of "$file")" \
		"$(calculate %.1f 'a / 1000' "$(result_best "$file" time_us)")" \
		"$(calculate %.1f 'a / 1024' "$(result_worst "$file" memory_kib)")"
done
echo
for hz in 999 99; do
	target "Size at $hz Hz, in hundredths of perf's" $(($(size_of "ctbpf-$hz") * 100)) "$(size_of "perf-$hz")" 1
	target "Time of a report at $hz Hz, over perf's" "$(result_best "ctbpf-$hz" time_us)" "$(result_best "perf-$hz" time_us)" 0.2
done
target 'Time for 10 times the samples of python3' "$(result_best python-x10 time_us)" "$(result_best ctbpf-999 time_us)" 11
target 'Time for 10 times the samples of few stacks' "$(result_best few-stacks-x10 time_us)" "$(result_best few-stacks time_us)" 11
target 'Memory for 10 times the samples of few stacks' "$(result_worst few-stacks-x10 memory_kib)" "$(result_worst few-stacks memory_kib)" 1.2
all_targets_met

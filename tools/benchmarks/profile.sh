#!/bin/bash
# What a profile of python3 costs, beside both modes of perf. docs/benchmarks.md has the method.
# shellcheck source=tools/benchmarks/lib/harness.sh
. tools/benchmarks/lib/harness.sh
# shellcheck source=tools/benchmarks/lib/tracer.sh
. tools/benchmarks/lib/tracer.sh
# shellcheck source=tools/benchmarks/lib/results.sh
. tools/benchmarks/lib/results.sh

SECONDS_PROFILED=10
HZ=999
need_real_time
make -s test-workloads >&2

tracer_cpu_ms() {
	mkdir -p "$cgroups/tracer"
	awk '$1 == "usage_usec" { printf "%d\n", $2 / 1000 }' "$cgroups/tracer/cpu.stat"
}

# run_measured COMMAND...: runs it to its end, and sets `memory_kib`. What it takes after the
# profile, while it writes the result, is added to what it held during it.
run_measured() {
	local main_kib

	tracer_start /usr/bin/time -f %M -o "$scratch/peak" "$@"
	sleep $((SECONDS_PROFILED - 1))
	main_kib=$(awk '$1 == "VmHWM:" { print $2 }' "/proc/$(pgrep -P "$tracer")/status")
	memory_kib=$(($(tracer_memory_kib) - main_kib - $(awk '$1 == "VmHWM:" { print $2 }' "/proc/$tracer/status")))
	wait "$tracer" || fail "$1 failed: $(<"$scratch/stderr")"
	memory_kib=$((memory_kib + $(<"$scratch/peak")))
}

# Each sets `memory_kib` and `samples`.
profile_with_ctbpf() {
	run_measured build/ctbpf profile --pid "$1" -F $HZ -d $SECONDS_PROFILED --format folded
	samples=$(awk '{ total += $NF } END { print total }' "$scratch/stdout")
}

# profile_with_perf PID [MODE]
profile_with_perf() {
	run_measured perf record --no-buildid-cache --call-graph "${2:-dwarf}" -F $HZ -p "$1" \
		-o "$scratch/perf.data" -- sleep $SECONDS_PROFILED
	(exec_in_cgroup tracer /usr/bin/time -f %M -o "$scratch/peak" \
		perf script --no-inline -i "$scratch/perf.data" >"$scratch/stdout")
	((memory_kib > $(<"$scratch/peak"))) || memory_kib=$(<"$scratch/peak")
	samples=$(grep -c '^python3' "$scratch/stdout")
	rm "$scratch/perf.data"
}

# Its stacks of python3 are not whole, but this is its cost for a program with frame pointers.
profile_with_perf-fp() {
	profile_with_perf "$1" fp
}

measure_cost() {
	local tool=$1 before_ms memory_kib samples

	exec_in_cgroup traced /usr/bin/python3 build/runtimes/work.py 1000 &
	local python=$!

	disown
	before_ms=$(tracer_cpu_ms)
	"profile_with_$tool" "$python"
	empty_cgroup "$cgroups/traced"
	((samples > SECONDS_PROFILED * HZ * 7 / 10)) || fail "$tool gave only $samples samples"
	result_add "$tool" cpu_ms $(($(tracer_cpu_ms) - before_ms))
	result_add "$tool" memory_kib "$memory_kib"
}

time_worker() {
	local time_us

	echo >&"${worker[1]}"
	read -ru "${worker[0]}" time_us
	result_add "$1" work_us "$time_us"
}

measure_slowdown() {
	time_worker nothing
	tracer_start build/ctbpf profile --cgroup "$cgroups/timed" --format json
	tracer_wait_until_attached || fail 'ctbpf did not start'
	time_worker ctbpf
	tracer_stop
	jq -e '.targets[0].samples > 50' "$scratch/stdout" >/dev/null || fail 'ctbpf took no samples'
}

# What a tool does in the sampling interrupt is charged to the workload, so it shows only here.
measure_interrupts() {
	local tool

	time_worker untraced
	for tool in ctbpf perf perf-fp; do
		case $tool in
		ctbpf) tracer_start build/ctbpf profile --cgroup "$cgroups/timed" -F $HZ --format json ;;
		perf) start_perf_on_worker dwarf ;;
		perf-fp) start_perf_on_worker fp ;;
		esac
		tracer_wait_until_attached || fail "$tool did not start"
		time_worker "$tool-$HZ"
		tracer_stop
	done
}

start_perf_on_worker() {
	tracer_start perf record --no-buildid-cache --call-graph "$1" -F $HZ \
		-p "$(<"$cgroups/timed/cgroup.procs")" -o "$scratch/perf.data"
}

tools=(ctbpf perf perf-fp)
for ((round = 0; round < (CTBPF_BENCH_ROUNDS + 1) / 2; round++)); do
	echo "profile: round $((round + 1))" >&2
	for turn in "${!tools[@]}"; do
		measure_cost "${tools[(round + turn) % ${#tools[@]}]}"
	done
done

coproc worker { exec_in_cgroup timed /usr/bin/python3 tools/benchmarks/programs/timed_work.py; }
for ((round = 0; round < CTBPF_BENCH_ROUNDS * 2; round++)); do
	measure_slowdown
	((round % 2)) || measure_interrupts
done

echo "profile: python3 at $HZ Hz for $SECONDS_PROFILED s; Linux $(uname -rm), $(perf --version)"
echo
printf '%-9s %8s %7s %11s %16s\n' TOOL 'CPU ms' WORST 'MEMORY MiB' "WORKLOAD'S TIME"
for tool in "${tools[@]}"; do
	printf '%-9s %8s %7s %11s %16s\n' "$tool" "$(result_best "$tool" cpu_ms)" \
		"$(result_worst "$tool" cpu_ms)" "$(calculate %.1f 'a / 1024' "$(result_worst "$tool" memory_kib)")" \
		"$(calculate %.3f 'a / b' "$(result_best "$tool-$HZ" work_us)" "$(result_best untraced work_us)")"
done
echo
target "CPU time, over perf's" "$(result_best ctbpf cpu_ms)" "$(result_best perf cpu_ms)" 0.25
target "Peak memory, over perf's" "$(result_worst ctbpf memory_kib)" "$(result_worst perf memory_kib)" 0.75
target "Workload's time at 99 Hz, over untraced" "$(result_best ctbpf work_us)" \
	"$(result_best nothing work_us)" 1.01
all_targets_met

#!/bin/bash
# What printing a large result adds to the memory of tracing. docs/benchmarks.md has the method.
# shellcheck source=tools/benchmarks/lib/harness.sh
. tools/benchmarks/lib/harness.sh
# shellcheck source=tools/benchmarks/lib/tracer.sh
. tools/benchmarks/lib/tracer.sh
# shellcheck source=tools/benchmarks/lib/results.sh
. tools/benchmarks/lib/results.sh

: "${CTBPF:=build/ctbpf}"

many_processes() {
	(exec_in_cgroup traced build/workloads/storm forks 41000)
}

# 151,552 of them, in processes with a name each. They sleep side by side, which is quicker.
many_stacks() {
	local levels name storms=()

	for levels in 14 14 14 14 14 14 14 14 14 12; do
		name=$scratch/storm-${#storms[@]}
		cp build/workloads/storm "$name"
		exec_in_cgroup traced "$name" stacks $levels &
		storms+=($!)
	done
	wait "${storms[@]}"
}

# Fails once the tracer has ended.
tracer_peak_kib() {
	grep -s VmHWM "/proc/$tracer/status" | grep -o '[0-9]\+'
}

# measure WORKLOAD FORMAT COMMAND ARGS...
measure() {
	local tracing_kib printing_kib kib

	tracer_start "$CTBPF" "${@:3}" --format "$2" --cgroup "$cgroups/traced" --map-size 500000
	tracer_wait_until_announced || fail "ctbpf did not start: $(<"$scratch/stderr")"
	"$1" >/dev/null
	# The kernel's sums are read once a second.
	sleep 2
	tracing_kib=$(tracer_peak_kib)
	kill -INT "$tracer"
	while kib=$(tracer_peak_kib); do
		printing_kib=$kib
		sleep 0.01
	done
	wait "$tracer" || fail "ctbpf failed: $(<"$scratch/stderr")"
	printf '%s, %s: %d MiB while tracing, %d MiB at most, for %d KiB of output\n' "$1" "$2" \
		$((tracing_kib / 1024)) $((printing_kib / 1024)) $(($(stat -c %s "$scratch/stdout") / 1024))
	target "  Printing, over tracing" "$printing_kib" "$tracing_kib" 1.5
}

need_real_time
make -s workloads >&2
# Or the trace would end with the workload.
exec_in_cgroup traced sleep infinity &
until grep -qs . "$cgroups/traced/cgroup.procs"; do
	sleep 0.01
done
for format in json text; do
	[[ ${CTBPF_BENCH_SKIP-} == *$format* ]] || measure many_processes $format syscall-latency --by process
done
for format in text json folded svg pprof; do
	[[ ${CTBPF_BENCH_SKIP-} == *$format* ]] || measure many_stacks $format offcpu
done
all_targets_met

#!/bin/bash
# What `why` and `record --dir` cost redis under redis-benchmark. docs/benchmarks.md has the method.
# shellcheck source=tools/benchmarks/lib/harness.sh
. tools/benchmarks/lib/harness.sh
# shellcheck source=tools/benchmarks/lib/tracer.sh
. tools/benchmarks/lib/tracer.sh
# shellcheck source=tools/benchmarks/lib/results.sh
. tools/benchmarks/lib/results.sh

REQUESTS=100000
need_real_time

exec_in_cgroup traced taskset -c $(($(nproc) - 1)) redis-server --port 0 --unixsocket "$scratch/redis" \
	--save '' >/dev/null &
redis=$!
until [[ -S $scratch/redis ]]; do
	sleep 0.05
done

# Nanoseconds a request, so that less is better as everywhere else.
time_requests() {
	local before_ns after_ns

	read -r before_ns _ <"/proc/$redis/schedstat"
	request_ns=$(taskset -c 0 redis-benchmark -s "$scratch/redis" -n $REQUESTS -t set,get --csv |
		awk -F '"' 'NR > 1 { total += 1e9 / $4 } END { print total / (NR - 1) }')
	read -r after_ns _ <"/proc/$redis/schedstat"
	cpu_ns=$((after_ns - before_ns))
	result_add "$1" request_ns "$request_ns"
}

# A machine's speed drifts, so each traced run is held against the untraced ones on either side.
time_requests nothing
# time_beside TOOL ARGS...
time_beside() {
	local before_ns=$request_ns cpu_before_ns=$cpu_ns traced_ns traced_cpu_ns

	tracer_start build/ctbpf "${@:2}" --cgroup "$cgroups/traced"
	tracer_wait_until_announced || fail "$1 did not start: $(<"$scratch/stderr")"
	sleep 0.3
	time_requests "$1"
	traced_ns=$request_ns traced_cpu_ns=$cpu_ns
	tracer_stop
	if [[ $1 == folder ]]; then
		build/ctbpf report "$scratch/folder" --format json >"$scratch/stdout"
		rm -r "$scratch/folder"
	fi
	jq -e '.targets[0].time_ns.running > 1e8 and .lost == {}' "$scratch/stdout" >/dev/null ||
		fail "$1 did not see redis run"
	time_requests nothing
	result_add "$1" ratio "$(calculate %f "2 * $traced_ns / (a + b)" "$before_ns" "$request_ns")"
	result_add "$1" cpu "$(calculate %.3f "2 * $traced_cpu_ns / (a + b)" "$cpu_before_ns" "$cpu_ns")"
}

for ((round = 0; round < CTBPF_BENCH_ROUNDS * 3; round++)); do
	time_beside why why -d 1h --format json
	time_beside folder record --dir "$scratch/folder" --store "$scratch/store"
done

echo "why: redis under redis-benchmark, 50 clients, no pipelining; Linux $(uname -rm)"
printf '\n%-8s %18s %8s %8s\n' TOOL 'BEST requests/s' MEDIAN WORST
for tool in nothing why folder; do
	printf '%-8s %18s %8s %8s\n' $tool "$(calculate %d '1e9 / a' "$(result_best $tool request_ns)")" \
		"$(calculate %d '1e9 / a' "$(result_median $tool request_ns)")" \
		"$(calculate %d '1e9 / a' "$(result_worst $tool request_ns)")"
done
echo
# Where the client is the slower of the two, the throughput hides a cost that this shows.
echo "redis's CPU time over untraced: why $(result_median why cpu), record --dir $(result_median folder cpu)"
# 1 / 0.95, and 1 / 0.98
target "why: a request's time over untraced, median" "$(result_median why ratio)" 1 1.053
target "record --dir: the same" "$(result_median folder ratio)" 1 1.02
all_targets_met

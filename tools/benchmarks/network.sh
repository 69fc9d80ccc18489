#!/bin/bash
# What following sockets costs a send or a receive, and redis over TCP. docs/benchmarks.md has the method.
[[ ${1-} == --inside ]] || exec unshare --net "$0" --inside
# shellcheck source=tools/benchmarks/lib/harness.sh
. tools/benchmarks/lib/harness.sh
# shellcheck source=tools/benchmarks/lib/tracer.sh
. tools/benchmarks/lib/tracer.sh
# shellcheck source=tools/benchmarks/lib/results.sh
. tools/benchmarks/lib/results.sh

REDIS_REQUESTS=50000
tools=(nothing floor net-latency)
last_cpu=$(($(nproc) - 1))

start() {
	case $1 in
	nothing) ;;
	floor)
		tracer_start build/bench/attach build/bench/socket_floor.bpf.o
		tracer_wait_until_attached
		;;
	*)
		tracer_start build/ctbpf "$1" --cgroup "$cgroups/traced" -d 1h --format json
		tracer_wait_until_announced
		;;
	esac || fail "$1 did not start: $(<"$scratch/stderr")"
}

# expect_requests COUNT: all of the traced cgroup's, and none of a bystander's.
expect_requests() {
	local counted

	counted=$(jq '[.targets[].served[].count] | add' "$scratch/stdout")
	[[ $counted == "$1" ]] || fail "net-latency counted $counted of $1 requests"
}

time_workers() {
	local tool=$1 family worker figures requests call_ns

	start "$tool"
	for family in tcp unix; do
		for worker in traced bystander; do
			figures=$(exec_in_cgroup $worker taskset -c $last_cpu build/bench/socket_worker $family)
			read -r requests call_ns <<<"$figures"
			result_add "$tool" "$family-$worker" "$call_ns"
		done
	done
	[[ $tool == nothing ]] || tracer_stop
	[[ $tool != net-latency ]] || expect_requests $((2 * requests))
}

report_workers() {
	local family worker metric

	echo "network: $CTBPF_BENCH_UNIT for one send or receive, best of $CTBPF_BENCH_ROUNDS rounds;" \
		"Linux $(uname -rm)"
	printf '\n%-16s %9s %12s %18s\n' '' UNTRACED 'FLOOR ADDS' 'net-latency ADDS'
	for metric in {tcp,unix}-{traced,bystander}; do
		printf '%-16s %9.0f %12s %18s\n' "$metric" "$(result_best nothing "$metric")" \
			"$(added floor "$metric")" "$(added net-latency "$metric")"
	done
	echo
	[[ $CTBPF_BENCH_UNIT == ns ]] || return 0
	for family in tcp unix; do
		target "ns added to a traced call, $family" "$(added net-latency $family-traced)" 1 150
		target "ns added to a bystander's call, $family" "$(added net-latency $family-bystander)" 1 40
	done
}

redis_cpu_ns() {
	awk '{ print $1 }' "/proc/$redis/schedstat"
}

# Sets the time that passed, and redis's own CPU time, for each request.
time_redis() {
	local before_ns

	before_ns=$(redis_cpu_ns)
	request_ns=$(taskset -c 0 redis-benchmark -n $REDIS_REQUESTS -t set,get --csv |
		awk -F '"' 'NR > 1 { total += 1e9 / $4 } END { print total / (NR - 1) }')
	cpu_ns=$((($(redis_cpu_ns) - before_ns) / (2 * REDIS_REQUESTS)))
}

# A machine's speed drifts, so each traced run is held against the untraced ones on either side.
compare_redis() {
	local tool=$1 before=("$request_ns" "$cpu_ns") traced

	start "$tool"
	time_redis
	traced=("$request_ns" "$cpu_ns")
	tracer_stop
	jq -e --argjson made $((2 * REDIS_REQUESTS)) '.lost == {} and (.targets[0] |
		.time_ns.running > 1e8 or ([.served[]?.count] | add) >= $made)' "$scratch/stdout" >/dev/null ||
		fail "$tool did not see all that redis did"
	time_redis
	result_add "$tool" time "$(calculate %.3f "2 * ${traced[0]} / (a + b)" "${before[0]}" "$request_ns")"
	result_add "$tool" cpu "$(calculate %.3f "2 * ${traced[1]} / (a + b)" "${before[1]}" "$cpu_ns")"
}

report_redis() {
	local tool

	printf '\nredis over TCP, 50 clients, no pipelining: a request, over an untraced one\n'
	printf '\n%-12s %12s %7s %7s %12s %7s %7s\n' TOOL 'MEDIAN TIME' BEST WORST 'MEDIAN CPU' BEST WORST
	for tool in net-latency why; do
		printf '%-12s %12s %7s %7s %12s %7s %7s\n' $tool \
			"$(result_median $tool time)" "$(result_best $tool time)" "$(result_worst $tool time)" \
			"$(result_median $tool cpu)" "$(result_best $tool cpu)" "$(result_worst $tool cpu)"
	done
	echo
	# 1 / 0.95
	target "Time of a request under why, over untraced" "$(result_median why time)" 1 1.053
}

ip link set lo up
mkdir "$cgroups/traced"
for ((round = 0; round < CTBPF_BENCH_ROUNDS; round++)); do
	# Rotate, so that no tool always has the same place in a round.
	for ((turn = 0; turn < ${#tools[@]}; turn++)); do
		time_workers "${tools[(round + turn) % ${#tools[@]}]}"
	done
done
report_workers
need_real_time

exec_in_cgroup traced taskset -c $last_cpu redis-server --bind 127.0.0.1 --save '' >/dev/null &
redis=$!
until redis-cli ping &>/dev/null; do
	kill -0 $redis || fail 'redis did not start'
	sleep 0.05
done
time_redis
for ((round = 0; round < CTBPF_BENCH_ROUNDS; round++)); do
	compare_redis net-latency
	compare_redis why
done
report_redis
all_targets_met

#!/bin/bash
# Memory and counts of net-latency under very many connections. docs/benchmarks.md has the method.
# shellcheck source=tools/benchmarks/lib/harness.sh
. tools/benchmarks/lib/harness.sh
# shellcheck source=tools/benchmarks/lib/tracer.sh
. tools/benchmarks/lib/tracer.sh
# shellcheck source=tools/benchmarks/lib/results.sh
. tools/benchmarks/lib/results.sh

BURSTS=4
need_real_time
make -s build/workloads/crowd

# Prints the tracer's resident memory and that of its BPF maps, in KiB.
memory_now() {
	cat "/proc/$tracer/status" "/proc/$tracer/fdinfo/"* 2>/dev/null | awk '
		$1 == "VmRSS:" { user = $2 }
		$1 == "memlock:" { bytes = $2 }
		$1 == "map_id:" && !seen[$2]++ { kernel += bytes / 1024 }
		END { printf "%d %d\n", user, kernel }'
}

# burst CASE NUMBER CROWD_ARGUMENT...: notes the most memory that was in use meanwhile.
burst() {
	local crowd user kernel

	exec_in_cgroup traced build/workloads/crowd "${@:3}" >"$scratch/report" &
	crowd=$!
	while kill -0 $crowd 2>/dev/null; do
		read -r user kernel < <(memory_now)
		result_add "$1" "user$2" "$user"
		result_add "$1" "kernel$2" "$kernel"
		result_add "$1" "both$2" $((user + kernel))
		sleep 0.3
	done
	wait $crowd || fail 'the workload failed'
	result_add "$1" rate "$(jq '.connections * 1e9 / .elapsed_ns | floor' "$scratch/report")"
}

# measure CASE CONNECTIONS PEERS HOLD_MS [PER_SECOND]
measure() {
	local name=$1 made=$((BURSTS * $2)) number part lost counted verdict

	tracer_start build/ctbpf net-latency --cgroup "$cgroups/traced" -i 1s --format json
	tracer_wait_until_announced || fail "net-latency did not start: $(<"$scratch/stderr")"
	for ((number = 1; number <= BURSTS; number++)); do
		burst "$name" $number "${@:2}"
	done
	tracer_stop

	printf '\n%s: %s connections, at best %s a second\n' "$name" $made "$(result_worst "$name" rate)"
	for part in user kernel; do
		printf '  %-22s' "$part MiB, by burst"
		for ((number = 1; number <= BURSTS; number++)); do
			calculate ' %7.1f' 'a / 1024' "$(result_worst "$name" "$part$number")" | tr -d '\n'
		done
		echo
	done
	lost=$(jq -n '[inputs.lost[]] | add // 0' "$scratch/stdout")
	for part in served peers; do
		counted=$(jq -n "[inputs.targets[].${part}[].count] | add" "$scratch/stdout")
		verdict=$(count_verdict "$counted" $made "$lost") || ((++targets_missed))
		printf '  %-22s %7s, with %s lost: %s\n' "exchanges, $part" "$counted" "$lost" "$verdict"
	done
	target "  Memory in the last burst, over the one before" "$(result_worst "$name" "both$BURSTS")" \
		"$(result_worst "$name" "both$((BURSTS - 1))")" 1.1
}

mkdir "$cgroups/traced"
echo "connections: net-latency -i 1s, $BURSTS bursts of each kind; Linux $(uname -rm)"
measure 'Held open' 100000 100 2000
measure 'Distinct peers' 30000 10000 0 10000
measure 'Short-lived' 100000 100 0 20000
all_targets_met

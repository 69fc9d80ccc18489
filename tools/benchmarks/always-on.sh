#!/bin/bash
# What `top` and `record --dir` take for many containers. docs/benchmarks.md has the method.
# shellcheck source=tools/benchmarks/lib/containers.sh
. tools/benchmarks/lib/containers.sh
# shellcheck source=tests/system/lib/incidents.bash
. tests/system/lib/incidents.bash

RECORDED_SECONDS=620
TOP_SECONDS=90
make -s test-workloads >&2

# The CPU time of the tracer's threads, those of its helper processes included.
tracer_cpu_us() {
	sed 's|.*|/proc/&/schedstat|' "$cgroups/tracer/cgroup.threads" | xargs cat | awk '{ ns += $1 } END { printf "%d\n", ns / 1000 }'
}

# redis_start FIRST LAST: each wakes ten times a second, and has no client.
redis_start() {
	for ((i = $1; i <= $2; i++)); do
		debian_start --cgroup "redis-$i" "redis-$i" redis-server --port 0 --unixsocket /tmp/redis --save ''
	done
}

services_start() {
	for ((i = 1; i <= 15; i++)); do
		script_start "api-$i" serve delay $((7000 + i)) 0.005
	done
	for ((i = 1; i <= 5; i++)); do
		service_start "front-$i" node /work/front.js in-turn $((8000 + i)) $((7000 + i)) $((7005 + i))
		script_start "visitors-$i" calls kept 2 0.1 $((8000 + i))
	done
	for ((i = 1; i <= 3; i++)); do
		container_start "batch-$i" paced 3000 1000 0
		workload_run "batch-$i"
	done
	redis_start 1 22
}

time_report() {
	local start_us=${EPOCHREALTIME/./}

	"$CTBPF" report "$scratch/folder" --store "$scratch/store" "${@:2}" >"$scratch/stdout" 2>"$scratch/log" || fail "$(<"$scratch/log")"
	result_add "$1" time_us $((${EPOCHREALTIME/./} - start_us))
}

measure_folder() {
	local first_kib last_kib cpu_us segments size

	services_start
	trace_all record --dir "$scratch/folder" --store "$scratch/store"
	sleep $((RECORDED_SECONDS / 2))
	first_kib=$(tracer_held_kib) cpu_us=$(tracer_cpu_us)
	sleep $((RECORDED_SECONDS / 2))
	last_kib=$(tracer_held_kib) cpu_us=$(($(tracer_cpu_us) - cpu_us))
	tracer_stop
	segments=("$scratch"/folder/*)
	size=$(stat -c %s "${segments[1]}")
	# A day has this many more, of which a report reads only the names.
	for ((i = 1; i <= 286; i++)); do
		ln "${segments[0]}" "$scratch/folder/$(date -ud "-$((RECORDED_SECONDS + 300 * i)) seconds" +%Y%m%dT%H%M%S.000Z.rec)"
	done
	container_remove {api-{1..15},front-{1..5},visitors-{1..5},batch-{1..3},redis-{1..22}}
	for ((round = 0; round < CTBPF_BENCH_ROUNDS; round++)); do
		time_report why --from -5m --format json
		jq -e '.lost == {} and (.targets | length) == 50 and .duration_ns > 295e9' "$scratch/stdout" >/dev/null ||
			fail 'the report does not have five whole minutes of 50 containers'
		time_report timeline --from -5m --timeline
	done
	time_report page --from -1m -c front-1 --format html
	printf 'record --dir, 50 containers: %s bytes in five minutes; %s%% of a CPU; %s KiB, then %s KiB\n' "$size" \
		"$(calculate %.2f 'a / b / 1e4' "$cpu_us" $((RECORDED_SECONDS / 2)))" "$first_kib" "$last_kib"
	target 'A day, extrapolated, in GB' $((size * 288)) 1000000000 1
	target 'Memory at the end, over that at half time' "$last_kib" "$first_kib" 1.05
	target 'Seconds for why on five minutes' "$(result_median why time_us)" 1000000 1
	target 'Seconds for their timeline' "$(result_median timeline time_us)" 1000000 1
	target "A page of one container's minute, in MB" "$(stat -c %s "$scratch/stdout")" 1000000 2
}

measure_top() {
	local cpu_us terminal=(tmux -S "$scratch/tmux" -f /dev/null)

	redis_start 1 20
	for ((i = 1; i <= 80; i++)); do
		container_start "idle-$i" calls 1 3
	done
	declare -f exec_in_cgroup >"$scratch/functions"
	(exec_in_cgroup terminal "${terminal[@]}" new-session -d -x 120 -y 50 bash -c \
		". $scratch/functions; cgroups=$cgroups exec_in_cgroup tracer $CTBPF top --under $SANDBOX_CGROUP")
	sleep $((TOP_SECONDS / 3))
	cpu_us=$(tracer_cpu_us)
	sleep $((TOP_SECONDS * 2 / 3))
	cpu_us=$(($(tracer_cpu_us) - cpu_us))
	"${terminal[@]}" capture-pane -p | grep -q ' of 100 with findings' || fail 'top does not show 100 containers'
	target 'top, 100 containers: percent of a CPU' "$cpu_us" $((TOP_SECONDS * 20000 / 3)) 2
	target 'The same: MiB that it holds' "$(tracer_held_kib)" 1024 80
	echo "The sum of its processes' peaks: $(($(tracer_memory_kib) / 1024)) MiB"
	empty_cgroup "$cgroups/tracer"
	container_remove idle-{1..80} redis-{1..20}
}

echo "always-on: Linux $(uname -rm), $(nproc) CPUs"
[[ ${CTBPF_BENCH_SKIP-} == *top* ]] || measure_top
[[ ${CTBPF_BENCH_SKIP-} == *folder* ]] || measure_folder
all_targets_met

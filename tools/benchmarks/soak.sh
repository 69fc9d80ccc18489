#!/bin/bash
# Three tracers run for 20 minutes while containers come and go. docs/benchmarks.md has the method.
# shellcheck source=tools/benchmarks/lib/containers.sh
. tools/benchmarks/lib/containers.sh

MINUTES=${CTBPF_BENCH_MINUTES:-20}
declare -A tracers=()

start() {
	exec_in_cgroup "$1" "$CTBPF" "$@" --all --under "$SANDBOX_CGROUP" >"$scratch/$1.out" 2>"$scratch/$1.log" &
	tracers[$1]=$!
	wait_until grep -qs ^Tracing "$scratch/$1.log"
}

# Its resident memory and descriptors; and the kernel's memory for maps, which does not count here otherwise.
sample() {
	local name pid

	printf '%6s %10s' "$1" "$made"
	for name in export why record; do
		pid=${tracers[$name]}
		result_add "$name" "$1" "$({ cat "/proc/$pid/status" "/proc/$pid/fdinfo/"* 2>/dev/null || true; } |
			awk '$1 == "VmRSS:" { kib += $2 } $1 == "memlock:" { kib += $2 / 1024 } END { print int(kib) }')"
		printf ' %11s' "$(result_best "$name" "$1")"
	done
	result_add file "$1" "$(stat -c %s "$scratch/window.rec")"
	printf ' %12s %7s\n' "$(result_best file "$1")" "$(curl --silent http://127.0.0.1:9817/metrics | grep -vc '^#')"
}

container_start resident cpu-split 100
start export
start why -d 1h -i 5 --format json
start record --with syscall-latency,profile,offcpu --keep-last 1m --store "$scratch/store" -o "$scratch/window.rec"

echo "soak: KiB of memory while containers come and go; Linux $(uname -rm)"
printf '\n%6s %10s %11s %11s %11s %12s %7s\n' MINUTE CONTAINERS EXPORT WHY RECORD 'FILE, BYTES' SERIES
made=0 began=$SECONDS
for quarter in 1 2 3 4; do
	while ((SECONDS - began < MINUTES * 15 * quarter)); do
		container_start --no-gate "job-$((++made))" sh -c "GATE= calls $made; sleep 0.4"
		POLL_SECONDS=0.1 wait_until process_has_ended "$(pid_of "job-$made")"
		container_remove "job-$made"
	done
	sleep 3
	sample $((MINUTES * quarter / 4))
done
lost=$(curl --silent http://127.0.0.1:9817/metrics | grep '^ctbpf_lost_total.* [1-9]') || true
kill -TERM "${tracers[@]}"
wait "${tracers[@]}"

printf '\nLost by export: %s. By why: %s.\n\n' "${lost:-nothing}" \
	"$(jq -cn 'reduce (inputs.lost | to_entries[]) as $loss ({}; .[$loss.key] += $loss.value)' "$scratch/why.out")"
claim 'Containers that why named' "$(jq -r '.targets[].name' "$scratch/why.out" | sort -u | grep -c ^job-)" "$made"
# Container job-N makes N calls. The window may start in the middle of its first.
read -r exact shown < <("$CTBPF" report "$scratch/window.rec" --format json | jq -r -L tests/system/lib \
	'include "result"; [.targets[] | select(calls("getsid") > 0)][1:] | [(map(select(.name == "job-\(calls("getsid"))")) | length), length] | @tsv')
claim 'Exact counts in the last window' "$exact" "$shown"
for name in export why record; do
	target "Memory of $name, end over middle" "$(result_best $name "$MINUTES")" "$(result_best $name $((MINUTES / 2)))" 1.05
done
target 'Size of the window, end over middle' "$(result_best file "$MINUTES")" "$(result_best file $((MINUTES / 2)))" 1.3
all_targets_met

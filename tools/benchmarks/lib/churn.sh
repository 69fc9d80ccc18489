#!/bin/bash
# Usage: sandbox churn.sh COUNT RESULTS
#
# Runs COUNT short containers under a trace that writes to RESULTS. At the start and after each
# quarter it prints: containers ended, descriptors, resident KiB, memlock KiB, hash map entries.
set -euo pipefail
# shellcheck source=tests/system/lib/containers.bash
. tests/system/lib/containers.bash

count=$1 results=$2
lanes=4
# Intervals until the kernel has freed what an ended target had.
settling_intervals=6

# run_lane FIRST LAST
run_lane() {
	local i

	for ((i = $1; i <= $2; i += lanes)); do
		container_start --no-gate "job-$i" sh -c "GATE= calls $i; sleep 0.1"
		wait_until process_has_ended "$(<"$BOXES/job-$i/pid")"
		runc delete "job-$i"
		rm -r "${BOXES:?}/job-$i"
	done
}

has_results() {
	(($(wc -l <"$results") >= $1))
}

hash_entries() {
	awk '$1 == "map_type:" { type = $2 } $1 == "map_id:" && type == 1 { print $2 }' <<<"$1" |
		xargs -n 1 bpftool --json map dump id | jq --slurp 'map(length) | add'
}

# The fewest of several looks, since the search for containers opens files for a moment.
descriptors() {
	for _ in {1..5}; do
		find "/proc/$tracer/fd" -mindepth 1 2>/dev/null | wc -l
	done | sort -n | sed -n 1p
}

sample() {
	local information

	POLL_SECONDS=0.1 wait_until has_results $(($(wc -l <"$results") + settling_intervals))
	information=$(cat "/proc/$tracer/fdinfo/"* 2>/dev/null || true)
	echo "$1" "$(descriptors)" "$(awk '$1 == "VmRSS:" { print $2 }' "/proc/$tracer/status")" \
		"$(awk '$1 == "memlock:" { bytes += $2 } END { print int(bytes / 1024) }' <<<"$information")" \
		"$(hash_entries "$information")"
}

image_build
# It stays, so that the maps are never empty.
container_start resident calls
: >"$results"
"$CTBPF" syscall-latency --all --under "$SANDBOX_CGROUP" -i 1 --format json >"$results" &
tracer=$!
sample 0
for ((ended = 0; ended < count; ended += count / 4)); do
	running=()
	for ((lane = 1; lane <= lanes; lane++)); do
		run_lane $((ended + lane)) $((ended + count / 4)) &
		running+=($!)
	done
	for lane in "${running[@]}"; do
		wait "$lane"
	done
	echo "scale: $((ended + count / 4)) of $count containers" >&2
	sample $((ended + count / 4))
done
kill -TERM "$tracer"
wait "$tracer"

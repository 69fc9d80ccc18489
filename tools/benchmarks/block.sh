#!/bin/bash
# What block-latency adds to a read, beside biolatency. docs/benchmarks.md has the method.
# shellcheck source=tools/benchmarks/lib/harness.sh
. tools/benchmarks/lib/harness.sh
# shellcheck source=tools/benchmarks/lib/tracer.sh
. tools/benchmarks/lib/tracer.sh
# shellcheck source=tools/benchmarks/lib/results.sh
. tools/benchmarks/lib/results.sh

READS=20000
tools=(nothing ctbpf biolatency)

# In memory, so that the device's own time is short and steady.
mount -t tmpfs disk "$scratch"
head -c 16M /dev/zero >"$scratch/image"
disk=$(losetup --find --show "$scratch/image")
trap 'losetup --detach "$disk"; umount --lazy "$scratch"; clean_up' EXIT

# time_reads TOOL CGROUP: their median.
time_reads() {
	result_add "$1" "$2" "$(exec_in_cgroup "$2" taskset -c $(($(nproc) - 1)) fio --name=reads --filename="$disk" \
		--direct=1 --rw=randread --bs=4k --io_size=$((READS * 4))k --norandommap --output-format=json |
		jq '.jobs[0].read.clat_ns.percentile["50.000000"]')"
}

# Each must have seen the traced reads. biolatency cannot tell whose they are without the io controller.
has_counted() {
	case $1 in
	ctbpf) jq -e "[.targets[0].io[].count] | add | . <= $READS and . > $READS * 0.99" "$scratch/stdout" >/dev/null ;;
	biolatency) awk -v made=$READS '$2 == "->" { seen += $5 } END { exit seen < made * 0.99 }' "$scratch/stdout" ;;
	esac
}

measure() {
	case $1 in
	ctbpf) tracer_start build/ctbpf block-latency --cgroup "$cgroups/traced" --device "$disk" --format json ;;
	biolatency) tracer_start biolatency -d "${disk##*/}" ;;
	esac
	[[ $1 == nothing ]] || tracer_wait_until_attached || fail "$1 did not attach: $(<"$scratch/stderr")"
	time_reads "$1" traced
	time_reads "$1" bystander
	[[ $1 != nothing ]] || return 0
	tracer_stop
	has_counted "$1" || fail "$1 missed reads: $(head -c 500 "$scratch/stdout")"
}

mkdir "$cgroups/traced"
for ((round = 0; round < CTBPF_BENCH_ROUNDS; round++)); do
	for turn in "${!tools[@]}"; do
		measure "${tools[(round + turn) % ${#tools[@]}]}"
	done
done

echo "block: $CTBPF_BENCH_UNIT for one direct read of 4 KiB; Linux $(uname -rm), $(fio --version)"
printf '\n%-11s %8s %7s   %9s %7s\n' TOOL TRACED ADDED BYSTANDER ADDED
for tool in "${tools[@]}"; do
	printf '%-11s %8s %7s   %9s %7s\n' "$tool" "$(result_best "$tool" traced)" "$(added "$tool" traced)" \
		"$(result_best "$tool" bystander)" "$(added "$tool" bystander)"
done

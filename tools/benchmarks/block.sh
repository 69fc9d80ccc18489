#!/bin/bash
# What block-latency adds to a read, beside biolatency. docs/benchmarks.md has the method.
# shellcheck source=tools/benchmarks/lib/harness.sh
. tools/benchmarks/lib/harness.sh
# shellcheck source=tools/benchmarks/lib/tracer.sh
. tools/benchmarks/lib/tracer.sh
# shellcheck source=tools/benchmarks/lib/results.sh
. tools/benchmarks/lib/results.sh
# shellcheck source=tools/benchmarks/lib/reads.sh
. tools/benchmarks/lib/reads.sh

tools=(nothing ctbpf biolatency)
disk_start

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
	result_add "$1" traced "$(median_read_ns traced)"
	result_add "$1" bystander "$(median_read_ns bystander)"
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

#!/bin/bash
# Script frames beside py-spy's and rbspy's: agreement and cost. docs/benchmarks.md has the method.
# shellcheck source=tools/benchmarks/lib/harness.sh
. tools/benchmarks/lib/harness.sh
# shellcheck source=tools/benchmarks/lib/tracer.sh
. tools/benchmarks/lib/tracer.sh
# shellcheck source=tools/benchmarks/lib/results.sh
. tools/benchmarks/lib/results.sh
# shellcheck source=tools/benchmarks/lib/shares.sh
. tools/benchmarks/lib/shares.sh

SECONDS_PROFILED=20
HZ=99
# The cost of one sample is too small to time at the rate above.
FAST_HZ=3999
WORKERS=50
PYTHON=(/usr/bin/python3 -B tools/benchmarks/programs/highlight.py)
PATH+=$(printf ":${CTBPF_DEV_CACHE:-/var/cache/ctbpf-dev}/%s/bin" py-spy rbspy)

need_real_time
type -P py-spy rbspy >/dev/null || fail 'py-spy and rbspy are missing; tools/install-deps gets them with micromamba'

# application_start COMMAND...: sets `application`.
application_start() {
	exec_in_cgroup traced "$@" &
	application=$!
	disown
	sleep 2
}

# The peers show neither classes nor the same words for a block, so both sides drop them.
# rbspy cannot name the C methods of a stripped Ruby, so their time goes to their callers.
ctbpf_shares() {
	jq -r '.targets[0].stacks[] | [(.frames[] | select(.kind == "script" and .file)
		| "\(.file | sub(".*/"; "")) \(.name | sub("^.*(#|\\.| in )"; ""))"), .count] | join(";")' "$1" | own_shares
}

py-spy_shares() {
	sed -E 's/ ([0-9]+)$/;\1/; s|([^;]*) \(([^;]*/)?([^;/:]*)(:[0-9]+)?\)|\3 \1|g' "$1" | own_shares
}

rbspy_shares() {
	sed -E 's/ ([0-9]+)$/;\1/; s/[^;]*\[c function\][^;]*//g' "$1" |
		sed -E 's@([^;]*(#|\.| in ))?([^; ]*) - ([^;]*/)?([^;/:]*)(:[0-9]+)?@\5 \3@g' | own_shares
}

# compare PEER PEER_ARGUMENTS...: both sample the application at the same time.
compare() {
	tracer_start build/ctbpf profile --pid "$application" -F 499 --format json
	tracer_wait_until_announced || fail 'ctbpf did not start'
	"$@" --pid "$application" --rate 499 --duration $SECONDS_PROFILED --nonblocking &>"$scratch/log" ||
		fail "$1 failed: $(<"$scratch/log")"
	tracer_stop
	empty_cgroup "$cgroups/traced"
	compare_shares "$1" 3 <("$1_shares" "$scratch/peer") <(ctbpf_shares "$scratch/stdout")
}

tracer_cpu_ms() {
	mkdir -p "$cgroups/tracer"
	awk '$1 == "usage_usec" { printf "%d\n", $2 / 1000 }' "$cgroups/tracer/cpu.stat"
}

# measure_cpu TOOL COMMAND...
measure_cpu() {
	local before_ms

	before_ms=$(tracer_cpu_ms)
	tracer_start "${@:2}"
	wait "$tracer" || fail "$1 failed: $(<"$scratch/stderr")"
	result_add "$1" cpu_ms $(($(tracer_cpu_ms) - before_ms))
}

time_worker() {
	local time_us

	echo >&"${worker[1]}"
	read -ru "${worker[0]}" time_us
	result_add "$1" work_us "$time_us"
}

measure_samples() {
	time_worker nothing
	tracer_start build/ctbpf profile --cgroup "$cgroups/timed" -F $FAST_HZ --format folded
	tracer_wait_until_announced || fail 'ctbpf did not start'
	time_worker ctbpf
	tracer_stop
	grep -q 'get_tokens_unprocessed' "$scratch/stdout" || fail 'ctbpf found no script frames'
}

measure_memory() {
	local named

	for ((i = 0; i < WORKERS; i++)); do
		exec_in_cgroup traced "${PYTHON[@]}" 1 &
		disown
	done
	sleep 10
	tracer_start build/ctbpf profile --cgroup "$cgroups/traced" --by process --format json
	sleep $SECONDS_PROFILED
	result_add workers memory_kib "$(tracer_memory_kib)"
	tracer_stop
	empty_cgroup "$cgroups/traced"
	named=$(jq '[.targets[] | select(any(.stacks[].frames[]; .name == "colour"))] | length' "$scratch/stdout")
	((named == WORKERS)) || fail "only $named workers have script frames"
}

echo "scripts: Linux $(uname -rm), $(py-spy --version), $(rbspy --version)"
application_start "${PYTHON[@]}" 0
compare py-spy record --format raw --output "$scratch/peer"
application_start /usr/bin/ruby tools/benchmarks/programs/highlight.rb
compare rbspy record --format collapsed --file "$scratch/peer" --raw-file "$scratch/raw" --silent

application_start "${PYTHON[@]}" 0
for ((round = 0; round < (CTBPF_BENCH_ROUNDS + 2) / 3; round++)); do
	measure_cpu ctbpf build/ctbpf profile --pid "$application" -F $HZ -d $SECONDS_PROFILED --format folded
	measure_cpu py-spy py-spy record --nonblocking --pid "$application" --rate $HZ --duration $SECONDS_PROFILED \
		--format raw --output "$scratch/peer"
done
empty_cgroup "$cgroups/traced"

coproc worker { exec_in_cgroup timed "${PYTHON[@]}" timed; }
for ((round = 0; round < CTBPF_BENCH_ROUNDS; round++)); do
	measure_samples
done
measure_memory

sample_us=$(calculate %.1f "(1 - b / a) * 1e6 / $FAST_HZ" "$(result_best ctbpf work_us)" "$(result_best nothing work_us)")
total_ms=$(calculate %d "a + b * $HZ * $SECONDS_PROFILED / 1000" "$(result_best ctbpf cpu_ms)" "$sample_us")
echo
echo "A sample takes $sample_us µs of the workload's time. CPU time for $SECONDS_PROFILED s at $HZ Hz:"
echo "ctbpf $(result_best ctbpf cpu_ms) ms, or $total_ms ms with its samples; py-spy $(result_best py-spy cpu_ms) ms"
echo
target "Workload's time at $HZ Hz, over untraced" "$(calculate %f "1 + a * $HZ / 1e6" "$sample_us")" 1 1.01
target "CPU time with the samples, over py-spy's" "$total_ms" "$(result_best py-spy cpu_ms)" 1
target "MiB for $WORKERS workers" "$(result_worst workers memory_kib)" 1024 64
all_targets_met

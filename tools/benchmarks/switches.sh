#!/bin/bash
# What runq-latency and offcpu add to a context switch. docs/benchmarks.md has the method.
# shellcheck disable=SC2317 # start_TOOL is called by name
# shellcheck source=tools/benchmarks/lib/harness.sh
. tools/benchmarks/lib/harness.sh
# shellcheck source=tools/benchmarks/lib/tracer.sh
. tools/benchmarks/lib/tracer.sh
# shellcheck source=tools/benchmarks/lib/results.sh
. tools/benchmarks/lib/results.sh

tools=(nothing empty floor runq-latency runqlat offcpu wakers offcputime)
declare -A worker_pid worker_input worker_output

start_tool() {
	case $1 in
	empty | floor) tracer_start build/bench/attach "build/bench/switch_$1.bpf.o" ;;
	runq-latency | offcpu) tracer_start build/ctbpf "$1" --cgroup "$cgroups/traced" --format json ;;
	wakers) tracer_start build/ctbpf offcpu --wakers --cgroup "$cgroups/traced" --format json ;;
	runqlat) tracer_start runqlat -p "${worker_pid[traced]}" ;;
	offcputime) tracer_start offcputime -p "${worker_pid[traced]}" ;;
	esac
}

# Each tool must have seen the switches.
has_counted() {
	case $1 in
	empty | floor) true ;;
	runq-latency) jq -e ".targets[0].wait.count > $2 * 0.9 and .lost == {}" "$scratch/stdout" ;;
	offcpu) jq -e "([.targets[0].stacks[] | select(.complete).count] | add) > $2 * 0.4" "$scratch/stdout" ;;
	wakers) jq -e "([.targets[0].stacks[].wakers[] | select(.complete).count] | add) > $2 * 0.4" "$scratch/stdout" ;;
	runqlat) awk -v made="$2" '$2 == "->" { seen += $5 } END { exit seen < made * 0.9 }' "$scratch/stdout" ;;
	offcputime) grep -q pipe_read "$scratch/stdout" ;;
	esac >/dev/null
}

start_worker() {
	local input output

	mkfifo "$scratch/$1".{in,out}
	exec_in_cgroup "$1" taskset -c $(($(nproc) - 1)) build/bench/switch_worker \
		<"$scratch/$1.in" >"$scratch/$1.out" &
	worker_pid[$1]=$!
	exec {input}>"$scratch/$1.in" {output}<"$scratch/$1.out"
	worker_input[$1]=$input
	worker_output[$1]=$output
}

measure() {
	local tool=$1 worker switches switch_ns

	if [[ $tool != nothing ]]; then
		start_tool "$tool"
		tracer_wait_until_attached || fail "$tool did not attach: $(<"$scratch/stderr")"
	fi
	for worker in traced bystander; do
		echo >&"${worker_input[$worker]}"
		read -ru "${worker_output[$worker]}" switches switch_ns
		result_add "$tool" "$worker" "$switch_ns"
	done
	if [[ $tool != nothing ]]; then
		tracer_stop
		has_counted "$tool" "$switches" || fail "$tool missed switches: $(head -c 500 "$scratch/stdout")"
	fi
}

start_worker traced
start_worker bystander
for ((round = 0; round < CTBPF_BENCH_ROUNDS; round++)); do
	echo "switches: round $((round + 1)) of $CTBPF_BENCH_ROUNDS" >&2
	for ((turn = 0; turn < ${#tools[@]}; turn++)); do
		measure "${tools[(round + turn) % ${#tools[@]}]}"
	done
done

echo "switches: $CTBPF_BENCH_UNIT for one switch of a pipe ping-pong; Linux $(uname -rm)"
printf '\n%-13s %8s %7s %7s   %9s %7s\n' TOOL TRACED WORST ADDED BYSTANDER ADDED
for tool in "${tools[@]}"; do
	printf '%-13s %8.0f %7.0f %7s   %9.0f %7s\n' "$tool" "$(result_best "$tool" traced)" \
		"$(result_worst "$tool" traced)" "$(added "$tool" traced)" \
		"$(result_best "$tool" bystander)" "$(added "$tool" bystander)"
done
echo
target "runq-latency's added time, over runqlat's" "$(added runq-latency traced)" "$(added runqlat traced)" 0.75
target "offcpu's added time, over offcputime's" "$(added offcpu traced)" "$(added offcputime traced)" 1
target "The same for a bystander" "$(added offcpu bystander)" "$(added offcputime bystander)" 1.1
target "A bystander's, over two empty programs'" "$(added offcpu bystander)" "$(added empty bystander)" 1.1
target "With --wakers, over offcpu alone" "$(added wakers traced)" "$(added offcpu traced)" 1.5
all_targets_met

#!/bin/bash
# What timing system calls costs a traced process and a bystander. docs/benchmarks.md has the method.
# shellcheck disable=SC2317 # start_TOOL and count_TOOL are called by name
# shellcheck source=tools/benchmarks/lib/harness.sh
. tools/benchmarks/lib/harness.sh
# shellcheck source=tools/benchmarks/lib/tracer.sh
. tools/benchmarks/lib/tracer.sh
# shellcheck source=tools/benchmarks/lib/results.sh
. tools/benchmarks/lib/results.sh

# These count nothing; their loader exits unless both programs are attached.
floors=(empty floor events_empty events_floor)
tools=(nothing "${floors[@]}" ctbpf chosen syscount bpftrace perf)
declare -A worker_pid worker_input worker_output syscall_number left_out=()

# Each tool has start_TOOL, and count_TOOL SYSCALL to read from its output how many it saw.

start_ctbpf() {
	tracer_start build/ctbpf syscall-latency --cgroup "$cgroups/traced" --format json
}

count_ctbpf() {
	jq --arg name "$1" '.targets[].syscalls[] | select(.name == $name).count' "$scratch/stdout"
}

# The calls that are timed are then "other" calls, and it must count none of them.
start_chosen() {
	tracer_start build/ctbpf syscall-latency --cgroup "$cgroups/traced" --syscall fsync --format json
}

start_syscount() {
	tracer_start syscount -L -c "$cgroups/traced"
}

count_syscount() {
	awk -v name="$1" '$1 == name { print $2 }' "$scratch/stdout"
}

start_bpftrace() {
	tracer_start bpftrace -f json -e "
		tracepoint:raw_syscalls:sys_enter /cgroup == $traced_cgroup_id/ {
			@start[tid] = nsecs;
		}
		tracepoint:raw_syscalls:sys_exit /cgroup == $traced_cgroup_id/ {
			\$start = @start[tid];
			if (\$start) {
				@ns[args->id] = hist(nsecs - \$start);
				delete(@start[tid]);
			}
		}"
}

count_bpftrace() {
	jq --arg number "${syscall_number[$1]}" \
		'select(.type == "hist") | [.data["@ns"][$number][]?.count] | add' "$scratch/stdout"
}

# By pid, because perf's cgroup filter does not work on every cgroup layout.
start_perf() {
	tracer_start perf trace -s -p "${worker_pid[traced]}"
}

count_perf() {
	awk -v name="$1" '$1 == name { print $2 }' "$scratch/stdout" "$scratch/stderr"
}

# All workers are on one CPU, and take turns.
start_worker() {
	local name=$1 input output last_cpu

	last_cpu=$(grep Cpus_allowed_list /proc/self/status | grep -o '[0-9]*$')
	mkfifo "$scratch/$name".{in,out}
	exec_in_cgroup "$name" taskset -c "$last_cpu" build/bench/syscall_worker \
		<"$scratch/$name.in" >"$scratch/$name.out" &
	worker_pid[$name]=$!
	exec {input}>"$scratch/$name.in" {output}<"$scratch/$name.out"
	worker_input[$name]=$input
	worker_output[$name]=$output
	read -ru "$output" 'syscall_number[getppid]' 'syscall_number[getsid]'
}

# ask WORKER REQUEST VARIABLE...
ask() {
	echo "$2" >&"${worker_input[$1]}"
	read -ru "${worker_output[$1]}" "${@:3}"
}

# time_workers TOOL: also sets `calls`.
time_workers() {
	local worker call_ns workers=(traced bystander)

	[[ $1 != @(nothing|chosen) ]] || workers+=(filtered)
	for worker in "${workers[@]}"; do
		ask "$worker" time calls call_ns
		result_add "$1" "$worker" "$call_ns"
	done
}

# give_up TOOL REASON: none of its figures are shown, and it gets no further turn.
give_up() {
	left_out[$1]=$2
	result_discard "$1"
	echo "tools/bench: $1 $2" >&2
	tail -n 5 "$scratch/stderr" | sed 's/^/  | /' >&2
}

# The tool must count all of the traced worker's calls and none of the bystander's.
verify_count() {
	local counted

	counted=$("count_$1" getppid) || true
	[[ $counted == "$calls" ]] && return
	give_up "$1" "counted ${counted:-none} of $calls calls"
	return 1
}

# record_start_time TOOL TICKS STARTED_US
record_start_time() {
	local missed_ms=$(($2 - $("count_$1" getsid)))
	local announced_ms=$((($(tracer_announced_us) - $3) / 1000))

	result_add "$1" ready_ms $((missed_ms > announced_ms ? missed_ms : announced_ms))
}

measure() {
	local tool=$1 attached=true started_us ticks calls

	if [[ $tool == nothing ]]; then
		time_workers "$tool"
		return
	fi

	ask traced tick started_us
	if [[ " ${floors[*]} " == *" $tool "* ]]; then
		tracer_start build/bench/attach "build/bench/syscall_$tool.bpf.o"
	else
		"start_$tool"
	fi
	tracer_wait_until_attached || attached=false
	ask traced stop ticks
	if ! $attached; then
		tracer_stop
		give_up "$tool" 'did not attach'
		return
	fi

	time_workers "$tool"
	result_add "$tool" memory_kib "$(tracer_memory_kib)"
	tracer_stop
	if [[ $tool == chosen ]]; then
		chosen_notice=$(grep -v ^Tracing "$scratch/stderr") || true
		jq -e '.targets[0].syscalls == []' "$scratch/stdout" >/dev/null || give_up chosen 'did not count only fsync'
	elif [[ " ${floors[*]} " != *" $tool "* ]] && verify_count "$tool"; then
		record_start_time "$tool" "$ticks" "$started_us"
	fi
}

print_row() {
	printf '%-12s %9s %7s %7s %6s   %9s %7s %7s %6s   %8s %10s\n' "$@"
}

print_tool() {
	local tool=$1 worker cells=()

	for worker in traced bystander; do
		cells+=("$(calculate %.0f a "$(result_best "$tool" "$worker")")"
			"$(calculate %.0f a "$(result_worst "$tool" "$worker")")"
			"$(calculate %.0f a "$(added "$tool" "$worker")")"
			"$(calculate %.2f 'a / b' "$(added "$tool" "$worker")" "$(added syscount "$worker")")")
	done
	print_row "$tool" "${cells[@]}" "$(result_best "$tool" ready_ms)" \
		"$(calculate %.1f 'a / 1024' "$(result_worst "$tool" memory_kib)")"
}

print_report() {
	local tool

	echo "syscalls: $CTBPF_BENCH_UNIT for one getppid, best and worst of $CTBPF_BENCH_ROUNDS" \
		"rounds; RATIO is ADDED over syscount's"
	echo "Linux $(uname -rm), $(nproc) CPUs; $(syscount --version | sed -n 1p)," \
		"$(bpftrace --version), $(perf --version)"
	echo
	print_row TOOL TRACED WORST ADDED RATIO BYSTANDER WORST ADDED RATIO 'READY ms' 'MEMORY MiB'
	for tool in "${tools[@]}"; do
		if [[ ${left_out[$tool]-} ]]; then
			printf '%-12s %s\n' "$tool" "${left_out[$tool]}"
		else
			print_tool "$tool"
		fi
	done
	echo
	[[ -z ${chosen_notice-} ]] || printf 'chosen: %s\n\n' "$chosen_notice"
	target "Added to a traced call, over syscount's" \
		"$(added ctbpf traced)" "$(added syscount traced)" 0.55
	target "Added to a bystander's call, over syscount's" \
		"$(added ctbpf bystander)" "$(added syscount bystander)" 0.6
	target "Another call under --syscall, over untraced" \
		"$(result_best chosen traced)" "$(result_best nothing traced)" 1.02
	target "The same, with a seccomp filter" \
		"$(result_best chosen filtered)" "$(result_best nothing filtered)" 1.02
	target "Time until ready, over syscount's" \
		"$(result_best ctbpf ready_ms)" "$(result_best syscount ready_ms)" 2
	target "Peak memory, over bpftrace's" \
		"$(result_worst ctbpf memory_kib)" "$(result_worst bpftrace memory_kib)" 0.333
}

for tool in ${CTBPF_BENCH_SKIP-}; do
	[[ " ${tools[*]} " == *" $tool "* ]] || fail "cannot skip '$tool'; the tools are ${tools[*]}"
	left_out[$tool]=skipped
done

start_worker traced
start_worker bystander
start_worker filtered
ask filtered filter _
traced_cgroup_id=$(stat -c %i "$cgroups/traced")

for ((round = 0; round < CTBPF_BENCH_ROUNDS; round++)); do
	echo "syscalls: round $((round + 1)) of $CTBPF_BENCH_ROUNDS" >&2
	# Rotate, so that no tool always has the same place in a round.
	for ((turn = 0; turn < ${#tools[@]}; turn++)); do
		tool=${tools[(round + turn) % ${#tools[@]}]}
		[[ ${left_out[$tool]-} ]] || measure "$tool"
	done
done
print_report
all_targets_met

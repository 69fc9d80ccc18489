#!/bin/bash
# What 100 containers of one image cost the worker, over one. docs/benchmarks.md has the method.
# shellcheck source=tools/benchmarks/lib/containers.sh
. tools/benchmarks/lib/containers.sh

MANY=100
OBSERVED_HZ=4999
# They share this much work, so that both cases have as many samples of the same code.
TURNS=20000
JOB='
import json, os, re, sys
open("/run/box/ready", "w").close()
gate = open("/run/box/gate", "r+b", 0)
while gate.read(1) == b"g":
    for turn in range(int(sys.argv[1])):
        re.findall(r"\d+", json.dumps(sorted(str(n * n) for n in range(1000))))
    open("/run/box/report", "w").write("{}")'

# Each has the host's /usr as the lower layer of an overlay of its own, as an engine would do it.
python_start() {
	local layers=$SANDBOX/layers/$1

	mkdir -p "$layers"/{upper,work,root/usr}
	ln -sf usr/bin usr/lib usr/lib64 "$layers/root"
	mount -t overlay overlay "$layers/root/usr" -o "lowerdir=/usr,upperdir=$layers/upper,workdir=$layers/work"
	echo "$JOB" >"$layers/root/job.py"
	container_start --cgroup "$2/$1" --rootfs "$layers/root" "$1" python3 -B /job.py "$3"
}

# The worker's time in any question about a file's content, or in opening a file for those.
parsing_ms() {
	awk -v hz=$OBSERVED_HZ '/;(ask_binary|parsed_file_open|elf_begin|elf_end|elf_section_listed)[; ]/ { samples += $NF }
		END { print samples * 1000 / hz }' "$scratch/worker.folded"
}

# measure COUNT NAME...
measure() {
	local name worker observer

	mkdir -p "$cgroups/tracer"
	"$CTBPF" profile -F $OBSERVED_HZ --cgroup "$cgroups/tracer" --comm ctbpf-worker --format folded \
		>"$scratch/worker.folded" 2>"$scratch/observer" &
	observer=$!
	wait_until grep -q ^Tracing "$scratch/observer"
	tracer_start "$CTBPF" profile -F 499 --all --under "$SANDBOX_CGROUP/group-$1" -i 1 --format json
	tracer_wait_until_announced || fail "ctbpf did not start: $(<"$scratch/stderr")"
	for name in "${@:2}"; do
		workload_run "$name"
	done
	sleep 2
	worker=$(pgrep --parent "$tracer" ctbpf-worker)
	result_add "$1" worker_kib "$(awk '$1 == "VmHWM:" { print $2 }' "/proc/$worker/status")"
	result_add "$1" worker_ns "$(cut -d ' ' -f 1 "/proc/$worker/schedstat")"
	result_add "$1" memory_kib "$(tracer_memory_kib)"
	kill -TERM $observer
	wait $observer
	rm "$scratch/observer"
	result_add "$1" parsing_ms "$(parsing_ms)"
	tracer_stop
	jq -se --argjson count "$1" 'all(.lost == {}) and $count ==
		([.[].targets[] | select(any(.stacks[]; .complete and any(.frames[]; .name == "Py_RunMain"))).name] | unique | length)' \
		"$scratch/stdout" >/dev/null || fail "not each of $1 containers has whole, named stacks"
}

python_start alone group-1 $TURNS
for ((i = 1; i <= MANY; i++)); do
	python_start "python-$i" "group-$MANY" $((TURNS / MANY))
	names+=("python-$i")
done
for ((round = 0; round < CTBPF_BENCH_ROUNDS; round++)); do
	measure 1 alone
	measure $MANY "${names[@]}"
done

printf 'sharing: Linux %s\n\n%10s %11s %10s %11s %11s\n' "$(uname -rm)" CONTAINERS 'WORKER MiB' 'WORKER ms' 'PARSING ms' 'IN ALL MiB'
for count in 1 $MANY; do
	printf '%10s %11s %10s %11s %11s\n' "$count" "$(calculate %.1f 'a / 1024' "$(result_worst "$count" worker_kib)")" \
		"$(calculate %.0f 'a / 1e6' "$(result_best "$count" worker_ns)")" \
		"$(calculate %.0f a "$(result_median "$count" parsing_ms)")" \
		"$(calculate %.1f 'a / 1024' "$(result_worst "$count" memory_kib)")"
done
echo
target "Its time for parsing, over one's" "$(result_median $MANY parsing_ms)" "$(result_median 1 parsing_ms)" 2
target "The worker's CPU time, over one's" "$(result_best $MANY worker_ns)" "$(result_best 1 worker_ns)" 2
target "The worker's memory, over one's" "$(result_worst $MANY worker_kib)" "$(result_worst 1 worker_kib)" 2
target "All memory, over one's" "$(result_worst $MANY memory_kib)" "$(result_worst 1 memory_kib)" 2
all_targets_met

#!/bin/bash
# What the probes cost the kernel with 255 possible CPUs, in a guest. docs/benchmarks.md has the method.
set -euo pipefail

if [[ ${1-} != --in-guest ]]; then
	[[ $CTBPF_BENCH_UNIT == ns ]] || exit 0
	echo 'cpus: KiB of kernel memory, on Linux 6.12 with one CPU online'
	printf '\n%8s %-16s %14s %9s\n' POSSIBLE COMMAND 'PER-CPU ARRAYS' 'ALL ELSE'
	for count in 1 255; do
		tools/vm --cpus $count --append maxcpus=1 6.12 -- "$0" --in-guest $count
	done
	exit
fi

possible=$(($(sed 's/.*-//' /sys/devices/system/cpu/possible) + 1))
if ((possible != $2)); then
	echo "cpus: the guest has $possible possible CPUs, not $2" >&2
	exit 1
fi

# The kernel charges everything to the tracer's cgroup but per-CPU arrays, so those are asked for their size.
for command in syscall-latency profile offcpu runq-latency block-latency stat why; do
	cgroup=/sys/fs/cgroup/$command
	mkdir "$cgroup"
	(
		echo $BASHPID >"$cgroup/cgroup.procs"
		exec build/ctbpf "$command" -o /dev/null -- \
			sh -c "sleep 3; cp $cgroup/memory.stat /run/stat; /usr/sbin/bpftool --json map >/run/maps" 2>/dev/null
	)
	printf '%8d %-16s %14d %9d\n' "$possible" "$command" \
		"$(jq 'map(select(.type == "percpu_array").bytes_memlock) | (add // 0) / 1024 | floor' /run/maps)" \
		"$(awk '$1 == "kernel" { print int($2 / 1024) }' /run/stat)"
done

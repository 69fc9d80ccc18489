#!/bin/bash
# What the probes cost the kernel with 256 possible CPUs, in a guest. docs/benchmarks.md has the method.
set -euo pipefail

if [[ ${1-} != --in-guest ]]; then
	[[ $CTBPF_BENCH_UNIT == ns ]] || exit 0
	echo 'cpus: KiB of kernel memory, on Linux 6.12 with one CPU online'
	printf '\n%8s %-16s %9s %9s\n' POSSIBLE COMMAND PER-CPU OTHER
	# Linux 6.1 does not charge per-CPU arrays to the cgroup.
	for count in 1 256; do
		tools/vm --cpus 1 --append "possible_cpus=$count" 6.12 -- "$0" --in-guest
	done
	exit
fi

# The whole cost of a cgroup in the kernel, and the part of it that is for each CPU.
for command in syscall-latency profile offcpu runq-latency block-latency stat why; do
	cgroup=/sys/fs/cgroup/$command
	mkdir "$cgroup"
	(
		echo $BASHPID >"$cgroup/cgroup.procs"
		exec build/ctbpf "$command" -o /dev/null -- sh -c "sleep 3; cp $cgroup/memory.stat /run/stat" 2>/dev/null
	)
	awk -v possible=$(($(sed 's/.*-//' /sys/devices/system/cpu/possible) + 1)) -v command="$command" '
		{ bytes[$1] = $2 }
		END { printf "%8d %-16s %9d %9d\n", possible, command, bytes["percpu"] / 1024, (bytes["kernel"] - bytes["percpu"]) / 1024 }' /run/stat
done

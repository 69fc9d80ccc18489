# shellcheck shell=bash
# What every benchmark starts with: its settings, a scratch directory, and cgroups of its own.
# Whatever runs in those cgroups is ended at exit.
set -euo pipefail
export LC_ALL=C PATH=$PATH:/usr/sbin
: "${CTBPF_BENCH_ROUNDS:?run tools/bench instead}" "${CTBPF_BENCH_UNIT:?}"

fail() {
	echo "tools/bench: $*" >&2
	exit 1
}

# For a benchmark that says nothing under emulation.
need_real_time() {
	[[ $CTBPF_BENCH_UNIT == ns ]] && return
	echo "${0##*/}: left out, since it needs real time"
	exit
}

# exec_in_cgroup NAME COMMAND...: replaces the calling subshell.
exec_in_cgroup() {
	mkdir -p "$cgroups/$1"
	echo "$BASHPID" >"$cgroups/$1/cgroup.procs"
	exec "${@:2}"
}

# empty_cgroup DIRECTORY
empty_cgroup() {
	echo 1 >"$1/cgroup.kill"
	while grep -q 'populated 1' "$1/cgroup.events"; do
		sleep 0.02
	done
}

clean_up() {
	# Or bash reports each job as killed.
	disown -a
	empty_cgroup "$cgroups"
	find "$cgroups" -type d -delete
	rm -rf "$scratch"
}

cgroups=$(findmnt -fnt cgroup2 -o TARGET) || fail 'the peers need cgroup v2 to be mounted'
cgroups=$(mktemp -d "$cgroups/ctbpf-bench.XXXXXX")
scratch=$(mktemp -d)
trap clean_up EXIT
mountpoint -q /sys/kernel/tracing || mount -t tracefs tracefs /sys/kernel/tracing

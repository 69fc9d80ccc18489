# Cgroups on pure v2, hybrid and v1 machines. A CGROUP is spelled as in /proc/PID/cgroup.

# CGROUP_MOUNT is the hierarchy in which the tests move processes: v2 wherever there is one.
if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then
	CGROUP_MOUNT=/sys/fs/cgroup
elif [[ -e /sys/fs/cgroup/unified/cgroup.controllers ]]; then
	CGROUP_MOUNT=/sys/fs/cgroup/unified
else
	CGROUP_MOUNT=/sys/fs/cgroup/pids
fi

# cgroup_move CGROUP PID: creates the cgroup if need be.
cgroup_move() {
	mkdir -p "$CGROUP_MOUNT$1" && echo "$2" >"$CGROUP_MOUNT$1/cgroup.procs"
}

# cgroup_move_everywhere CGROUP PID: in each hierarchy, as a runtime does.
cgroup_move_everywhere() {
	local mount

	for mount in /sys/fs/cgroup /sys/fs/cgroup/*; do
		if [[ -e $mount$SANDBOX_CGROUP/cgroup.procs && $mount != */cpuset ]]; then
			CGROUP_MOUNT=$mount cgroup_move "$1" "$2"
		fi
	done
}

# cgroup_exec CGROUP COMMAND...: replaces this shell, so call it with & or in parentheses.
cgroup_exec() {
	cgroup_move "$1" "$BASHPID" && exec "${@:2}"
}

cgroup_is_empty() {
	[[ -z $(<"$CGROUP_MOUNT$1/cgroup.procs") ]]
}

# cgroup_destroy CGROUP: kills all that is in or below it, and removes it from every hierarchy.
cgroup_destroy() {
	if [[ -z ${SANDBOX_CGROUP-} || $1/ != "$SANDBOX_CGROUP"/* ]]; then
		echo "will not destroy $1, which is outside the sandbox" >&2
		return 1
	fi
	wait_until cgroup_try_destroy "$1"
}

cgroup_try_destroy() {
	local directory directories=() pids

	for directory in /sys/fs/cgroup"$1" /sys/fs/cgroup/*"$1"; do
		if [[ -d $directory ]]; then
			directories+=("$directory")
		fi
	done
	((${#directories[@]})) || return 0

	mapfile -t pids < <(grep -rhs --include=cgroup.procs '^[1-9]' "${directories[@]}")
	if ((${#pids[@]})); then
		kill -KILL "${pids[@]}" 2>/dev/null
		cgroup_thaw_v1 "$1"
	fi
	find "${directories[@]}" -depth -type d -delete 2>/dev/null
}

# Under the v1 freezer even SIGKILL waits for the thaw.
cgroup_thaw_v1() {
	local state

	[[ -d /sys/fs/cgroup/freezer$1 ]] || return 0
	while read -r state; do
		echo THAWED >"$state"
	done < <(find "/sys/fs/cgroup/freezer$1" -name freezer.state)
}

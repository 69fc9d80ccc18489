# Holding containers back: CPUs, quotas and memory, on any cgroup layout.

# pin NAME...: all onto the last CPU.
pin() {
	local name

	for name; do
		taskset --all-tasks --pid --cpu-list $(($(nproc) - 1)) "$(pid_of "$name")" >/dev/null
	done
}

# controller_directory CONTROLLER CGROUP: CGROUP is below the sandbox's.
controller_directory() {
	if [[ -d /sys/fs/cgroup/$1 ]]; then
		echo "/sys/fs/cgroup/$1$SANDBOX_CGROUP/$2"
	else
		echo "/sys/fs/cgroup$SANDBOX_CGROUP/$2"
	fi
}

# set_weight CGROUP WEIGHT: 100 is the usual.
set_weight() {
	local directory

	directory=$(controller_directory cpu "$1")
	if [[ -e $directory/cpu.weight ]]; then
		echo "$2" >"$directory/cpu.weight"
	else
		echo $(($2 * 1024 / 100)) >"$directory/cpu.shares"
	fi
}

# favour CGROUP: so that the only neighbour that matters is the one that a test plants.
favour() {
	set_weight "$1" 10000
}

# For this test, over whatever else the machine runs.
favour_sandbox() {
	favour .
	defer set_weight . 100
}

# limit_cpu CGROUP PERCENT
limit_cpu() {
	local directory

	directory=$(controller_directory cpu "$1")
	if [[ -e $directory/cpu.max ]]; then
		echo "$(($2 * 1000)) 100000" >"$directory/cpu.max"
	else
		echo $(($2 * 1000)) >"$directory/cpu.cfs_quota_us"
	fi
}

# limit_memory CGROUP SIZE
limit_memory() {
	local directory

	directory=$(controller_directory memory "$1")
	if [[ -e $directory/memory.max ]]; then
		echo "$2" >"$directory/memory.max"
	else
		echo "$2" >"$directory/memory.limit_in_bytes"
	fi
}

# throttled_ns CGROUP: by the kernel's own count.
throttled_ns() {
	awk '$1 == "throttled_time" { print $2 } $1 == "throttled_usec" { print $2 "000" }' \
		"$(controller_directory cpu "$1")/cpu.stat"
}

# run_delay_ns NAME: likewise.
run_delay_ns() {
	cut -d ' ' -f 2 "/proc/$(pid_of "$1")/schedstat"
}

# hog_start NAME: a container that wants a whole CPU until the test ends.
hog_start() {
	container_start "$1" cpu-split 600000
	pin "$1"
	favour "$1"
	# With no other CPU to go to, the test and its tracer would starve.
	if (($(nproc) == 1)); then
		mkdir -p "$(controller_directory cpu tracer)"
		favour tracer
		favour main
		defer set_weight main 100
	fi
	workload_release "$1"
}

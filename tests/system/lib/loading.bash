# Loading the probes, for what the verifier makes of them. That differs by compiler and by kernel.

BRIEFLY=(-d 0.1 --no-store --output /dev/null)

# One that has requests of its own.
any_device() {
	sort /sys/block/*/mq/../dev | head -n 1
}

# `why` goes with few of these options, so they are not among the widest combinations.
expect_filters_to_load() {
	local probes=(record --with 'profile,offcpu,syscall-latency,runq-latency,block-latency,net-latency'
		--syscall read --port 80 --errors --slower-than 1 --min 1ms --device "$(any_device)" "${BRIEFLY[@]}")

	trace "${probes[@]}" --cgroup "$SANDBOX_CGROUP" --user-only --state disk
	trace "${probes[@]}" --pid $$ --kernel-only --state sleep --by process
	trace "${probes[@]}" --all --under "$SANDBOX_CGROUP" --exclude twin --comm 'a*' --unwind fp --by thread
}

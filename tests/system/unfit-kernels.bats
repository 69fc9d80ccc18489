#!/usr/bin/env bats
# Kernels on which ctbpf cannot work. Each run of it here boots a guest.
# bats file_tags=boots

load lib/harness

# in_guest VM_ARGUMENTS...
in_guest() {
	export WAIT_SECONDS=300
	trace_through "$BATS_TEST_DIRNAME/../../tools/vm" --cpus 1 "$@" --
}

@test "on Linux 5.10 the tracers refuse, and say which kernel they need" {
	in_guest 5.10
	trace_fails 1 '6\.1' profile --pid 1 --duration 1
	trace_fails 125 '6\.1' syscall-latency -- true
}

@test "on Linux 5.10 doctor blames the kernel" {
	in_guest 5.10
	trace_launch doctor --format json
	trace_wait 1
	expect '.ok | is(false)' \
		'check("kernel") | .status == "failed" and (.advice | test("6\\.1"))' \
		'check("privileges").status | is("ok")'
}

@test "under lockdown a tracer refuses, and names it" {
	in_guest --append lockdown=confidentiality 6.12
	trace_fails 1 lockdown profile --pid 1 --duration 1
}

@test "under lockdown doctor says what to change" {
	in_guest --append lockdown=confidentiality 6.12
	trace_launch doctor --format json
	trace_wait 1
	expect '.ok | is(false)' \
		'check("lockdown") | .status == "failed" and (.advice | test("lockdown|integrity"))'
}

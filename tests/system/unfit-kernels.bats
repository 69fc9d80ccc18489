#!/usr/bin/env bats
# Kernels on which ctbpf cannot work. Each test boots a guest.
# bats file_tags=boots

load lib/harness

# Prints a line of JSON for each of its arguments, which is a command line of ctbpf.
# shellcheck disable=SC2016 # for the guest's shell
EACH='for line; do
	"$0" $line >/run/out 2>/run/err
	jq -cn --argjson status $? --rawfile out /run/out --rawfile err /run/err "{\$status, \$out, \$err}"
done'

# in_guest VM_ARGUMENTS...: from now on, each argument of `trace` is a run of its own.
in_guest() {
	export WAIT_SECONDS=300
	trace_through "$BATS_TEST_DIRNAME/../../tools/vm" --cpus 1 --append norandmaps "$@" -- sh -c "$EACH"
}

# expect_refusal RUN STATUS PATTERN
expect_refusal() {
	expect_lines ".[$1] | [.status, .out] | is([$2, \"\"])" \
		".[$1].err | test(\"$3\"; \"i\") and (test(\"Tracing |libbpf: |PROG LOAD\") | not)"
}

@test "on Linux 5.10 the tracers say which kernel they need, and doctor blames the kernel" {
	in_guest 5.10
	trace 'profile --pid 1 --duration 1' 'syscall-latency -- true' 'doctor --format json'
	expect_refusal 0 1 '6[.]1'
	expect_refusal 1 125 '6[.]1'
	expect_lines '.[2] | [.status, (.out | fromjson.ok)] | is([1, false])' \
		'.[2].out | fromjson | check("kernel") | .status == "failed" and (.advice | test("6[.]1"))' \
		'.[2].out | fromjson | check("privileges").status | is("ok")'
}

@test "under lockdown a tracer names it, and doctor says what to change" {
	in_guest --append lockdown=confidentiality 6.12
	trace 'profile --pid 1 --duration 1' 'doctor --format json'
	expect_refusal 0 1 lockdown
	expect_lines '.[1] | [.status, (.out | fromjson.ok)] | is([1, false])' \
		'.[1].out | fromjson | check("lockdown") | .status == "failed" and (.advice | test("lockdown|integrity"))'
}

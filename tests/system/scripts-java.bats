#!/usr/bin/env bats
# Each version of HotSpot with no flag, and with those that change its frames.

load lib/harness
load lib/scripts
load lib/compiled

prepare() {
	# It is a true neighbour.
	export TWIN_MAY_SHOW=yes
	favour_sandbox
}

@test "Java 8" {
	check_java 8
}

# bats test_tags=scripts
@test "Java 11" {
	check_java 11
}

@test "Debian's Java" {
	check_java debian
	check_why
}

# bats test_tags=scripts
@test "Java 21" {
	check_java 21
	check_virtual_thread
}

@test "Java 25" {
	check_java 25
	check_virtual_thread
}

# bats test_tags=scripts
@test "a virtual thread, with wide pointers or compact headers" {
	use_interpreter java 25 -XX:-UseCompressedOops
	check_virtual_thread
	use_interpreter java 25 -XX:+UseCompactObjectHeaders -Xint
	check_virtual_thread
}

@test "methods that are only interpreted, or only compiled by C1" {
	use_interpreter java debian -Xint
	check_busy calls calls
	use_interpreter java debian -XX:TieredStopAtLevel=1
	check_busy calls calls
}

@test "code that is freed and made again in a small cache never has a stale name" {
	use_interpreter java debian -XX:ReservedCodeCacheSize=3m -XX:CompileThresholdScaling=0.01
	check_classes_come_and_go
}

@test "names on pages that the kernel drops are soon back" {
	use_interpreter java debian
	known_start split
	trace_start profile --container "$APP" -F 999 --ring-size 16M --format json
	for _ in {1..15}; do
		"$ROOTFS/bin/page-out" "$(pid_of "$APP")" '* r--p *libjvm.so*'
		let_time_pass 0.1
	done
	trace_stop
	need 'a libjvm.so that no other process maps' grep -q '"name":null[^}]*"kind":"script"' "$OUT"
	expect_script 'target | share(any(script[]; .name == null)) | between(0; 0.15)'
}

@test "a line says that places between safepoints are not exact, unless they are" {
	use_interpreter java debian
	attach_to inlined
	expect_script 'target | advises("DebugNonSafepoints")'
	use_interpreter java debian -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints -XX:+UseSerialGC
	check_inlined
	expect 'target.advice | is([])'
}

@test "a JVM that starts during the trace has its methods, in threads that come and go" {
	use_interpreter java debian
	debian_trace profile -F 999 --ring-size 16M --format json
	known_start threads 2
	wait_until process_has_ended "$(pid_of "$APP")"
	trace_stop
	expect_script 'target | splits_rightly' 'target | share(.complete) | at_least(0.97)' \
		'target | samples(runs("split") and .complete) / samples(runs("split")) | at_least(0.99)'
}

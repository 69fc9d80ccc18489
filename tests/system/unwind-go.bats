#!/usr/bin/env bats
# Go's stacks go on from the thread's own stack to the goroutine's, and back through C.
# shellcheck disable=SC2016

load lib/harness

# in_order: these names appear in this order. Wrappers between them differ from release to release.
GO='def in_order($names): reduce user_names[] as $name ($names; if .[0] == $name then .[1:] else . end) == [];
	def from($first): .complete and user_names[0] == $first;
	def into_c($function): ["runtime.cgocall", "runtime.asmcgocall", $function];
	def into_go: ["crosscall2", "runtime.cgocallback", "main.calledBack"];
	def direct($work): from("runtime.goexit") and in_order(["main.direct"] + into_c($work));
	def nested($work): from("runtime.goexit") and in_order(["main.nested"]
		+ into_c("calls_back") + into_go + into_c("calls_back") + into_go + into_c($work));
	def on_c_thread($work): .complete and (passes("runtime.goexit") | not)
		and in_order(["c_thread", "calls_back"] + into_go + into_c($work));
	def moved: from("runtime.goexit") and in_order(["main.moved"] + into_c("after_move") + ["burn"]);
	def any_way($work): direct($work) or nested($work) or on_c_thread($work);
	def crossed($inner; $outer): samples(passes($inner)) as $all
		| ($all | at_least(5)),
		(samples(from("runtime.goexit") and in_order($outer + [$inner])) / $all | at_least(0.95));'

expect_go() {
	local claims=("${@/#/"$GO" }")

	expect "${claims[@]}"
}

need_program() {
	need "the workload $1" test -x "$BUILD/runtimes/$1"
}

# expect_crossed_on_cpu PROGRAM
expect_crossed_on_cpu() {
	local mode

	need_program "$1"
	for mode in auto user; do
		debian_trace profile -F "${TRICKY_HZ:-999}" --ring-size 64M --unwind "$mode" --user-only --format json
		debian_start "$mode" "/work/$1" burn "${TRICKY_MS:-250}"
		wait_until process_has_ended "$(pid_of "$mode")"
		trace_stop
		expect_go 'target | samples(direct("burn"), nested("burn"), on_c_thread("burn"), moved) == samples(passes("burn"))' \
			'target | samples(direct("burn")), samples(nested("burn")), samples(on_c_thread("burn")), samples(moved) | at_least(100)' \
			'target | samples(from("runtime.goexit") and in_order(["main.callsBriefly", "runtime.asmcgocall"])) | at_least(3)' \
			'target | crossed("runtime.Stack.func1"; ["main.printsStack", "runtime.Stack", "runtime.systemstack"])' \
			'target | crossed("runtime.copystack"; ["runtime.morestack", "runtime.newstack"])' \
			'target | samples(from("runtime.goexit") and has_chain(["main.grow", "main.grow", "runtime.morestack"])) | at_least(20)' \
			'target | samples(from("runtime.goexit") and in_order(["main.yields", "runtime.mcall", "runtime.goschedImpl"])) | at_least(3)' \
			'target | samples(from("runtime.mcall") and passes("runtime.schedule")) | at_least(10)' \
			'target | samples(passes("runtime.schedule") and passes("runtime.goexit")) | is(0)' \
			'target | samples(.complete and (user_names[0] | IN("runtime.asmcgocall", "runtime.systemstack",
				"runtime.cgocallback", "runtime.sigtramp"))) | is(0)' \
			'def own: .comm | startswith("runc") | not;
				target | samples(own and .complete) / samples(own) | at_least(0.97)'
	done
}

# expect_crossed_off_cpu PROGRAM
expect_crossed_off_cpu() {
	local mode

	need_program "$1"
	for mode in auto user; do
		debian_trace offcpu --ring-size 32M --unwind "$mode" --format json
		debian_start "$mode" "/work/$1" nap 200
		wait_until process_has_ended "$(pid_of "$mode")"
		trace_stop
		expect_go 'target | blocked(direct("nap")), blocked(nested("nap")), blocked(on_c_thread("nap")) | at_least(1e8)' \
			'target | blocked(passes("nap") and (any_way("nap") | not)) | is(0)'
	done

	debian_start asleep "/work/$1" hang 0
	wait_until file_has_lines "$BOXES/asleep/log" 3
	trace offcpu --container asleep --duration 0.2 --format json
	expect_go 'target | blocked(direct("hang")), blocked(nested("hang")), blocked(on_c_thread("hang")) | at_least(1e8)'
}

# bats test_tags=arch-go
@test "Debian's Go: samples cross between its stacks" {
	expect_crossed_on_cpu crossing-go
}

# bats test_tags=arch-go
@test "a current Go: samples cross between its stacks" {
	expect_crossed_on_cpu crossing-current-go
}

# bats test_tags=arch-go
@test "Debian's Go: waits cross between its stacks, also those from before the trace" {
	expect_crossed_off_cpu crossing-go
}

# bats test_tags=arch-go
@test "a current Go: waits cross between its stacks, also those from before the trace" {
	expect_crossed_off_cpu crossing-current-go
}

#!/usr/bin/env bats
# Stacks through frames that are hard to unwind, in code with no frame pointers.

load lib/harness

# profile_tricky PROGRAM KIND [OPTIONS]
profile_tricky() {
	local name=$1-$2-$((++runs))

	container_start "$name" "$1" "$2" "${TRICKY_MS:-250}"
	trace_round "$name" profile --container "$name" -F "${TRICKY_HZ:-999}" --ring-size 32M --format json "${@:3}"
	expect 'target.samples | at_least(100)'
}

# expect_whole CONDITION: nearly all stacks are whole, and those of the work meet it. The gate is
# not work: an emulator that first has to translate its code can spend a sixth of a round there.
expect_whole() {
	expect 'target | share(.complete) | at_least(0.99)' \
		"target | samples($1) / samples(passes(\"gate_wait\") or passes(\"gate_report\") | not) | at_least(0.9)"
}

# profile_warm KIND [OPTIONS]: keeps only the intervals after ctbpf has dealt with a first round.
# Until then all stacks are copied, and how long that takes depends on the machine.
profile_warm() {
	local cold

	container_start "$1" tricky "$1" "${TRICKY_MS:-500}"
	trace_start profile --container "$1" -F "${TRICKY_HZ:-499}" --ring-size 32M -i 200ms --format json "${@:2}"
	workload_run "$1"
	trace_await_lines 2
	cold=$(wc -l <"$OUT")
	wait_until run_has_400_samples "$1" "$cold"
	trace_stop
	sed -i "1,${cold}d" "$OUT"
}

# run_has_400_samples NAME COLD_LINES: runs another round.
run_has_400_samples() {
	workload_run "$1"
	trace_await_lines 1
	jq --exit-status --slurp "[.[$2:][].targets[].samples] | add >= 400" "$OUT" >/dev/null
}

# expect_walked_in_kernel CONDITION: after profile_warm.
expect_walked_in_kernel() {
	local all='map(target) | {stacks: map(.stacks[]), samples: sum(.[].samples), copied: sum(.[].copied)}'

	expect_lines "$all | share(.complete) | at_least(0.99)" "$all | share($1) | at_least(0.9)" \
		"$all | .copied / .samples | between(0; 0.2)"
}

# both_ways PROGRAM KIND CONDITION: in the kernel and in user space.
both_ways() {
	profile_tricky "$1" "$2" --unwind auto
	expect_whole "$3"
	profile_tricky "$1" "$2" --unwind user
	expect_whole "$3"
	expect 'target | .copied / .samples | at_least(0.99)'
}

# bats test_tags=core
@test "300 frames are all there, and most samples need no copy" {
	profile_warm deep --user-only
	expect_walked_in_kernel 'user_names | .[0] == "_start"
		and .[index("main"):][1:302] == [range(300) | "descend"] + ["burn"]'
}

# bats test_tags=arch-stacks
@test "the kernel itself walks through a signal's frame and the vDSO" {
	local kind

	for kind in signal-leaf vdso; do
		profile_warm "$kind"
		expect_walked_in_kernel 'passes("main")'
	done
}

@test "a stack beyond the limit of depth keeps its inner frames and says so" {
	profile_tricky tricky too-deep
	expect 'target | share((.complete | not) and has_chain(["descend", "burn"])) | at_least(0.9)' \
		'target | .truncated.too_deep / .samples | at_least(0.9)' \
		'target.stacks[] | user_names | length | between(0; 2048)'
}

# bats test_tags=arch-stacks
@test "the kernel and user space find the same stacks" {
	local mode query='[.targets[].stacks[] | select(.count > 2 and .frames[-1].name == "burn")
		| [.frames[:-1][] | [.file, .offset]]] | unique'

	for mode in auto user; do
		profile_tricky tricky signal --unwind "$mode"
		expect "$query | length | is(1)"
		jq "$query" "$OUT" >"$BATS_TEST_TMPDIR/$mode"
	done
	diff "$BATS_TEST_TMPDIR"/{auto,user}
}

# bats test_tags=full-core
@test "a stack goes on through a signal handler on a stack of its own" {
	# An emulator drops the samples that fall due while it has no CPU itself.
	TRICKY_MS=${TRICKY_MS:-1500} profile_tricky tricky-static signal-stack
	expect_whole 'has_chain(["handler", "burn"]) and passes("main")'
}

# bats test_tags=arch-stacks
@test "a stack goes on through signal handlers" {
	both_ways tricky signal 'has_chain(["handler", "burn"]) and has_chain(["main", "interrupted"])'
	both_ways tricky signal-stack 'has_chain(["handler", "burn"]) and passes("interrupted")'
}

# bats test_tags=arch-stacks
@test "a leaf that keeps no frame has its caller, also below a signal handler" {
	both_ways tricky leaf 'has_chain(["main", "calls_leaf", "leaf"])'
	both_ways tricky signal-leaf \
		'has_chain(["main", "interrupted_leaf", "waiting_leaf"]) and has_chain(["ending_handler", "burn"])'
}

# bats test_tags=arch-stacks
@test "a stack goes on through PLT stubs, whether or not the linker describes them" {
	local program

	for program in tricky tricky-lld; do
		both_ways "$program" plt 'has_chain(["main", "through_plt"])'
		expect 'target | samples(user_names[-2] == "through_plt"
			and (.frames[-1].file | startswith("/bin/tricky"))) / .samples | at_least(0.9)'
	done
}

# bats test_tags=arch-stacks
@test "a stack goes on through lazy binding" {
	both_ways tricky lazy 'has_chain(["main", "binds_lazily"])'
	expect 'target | share(any(.frames[].file | values; contains("/ld-"))) | at_least(0.5)'
}

# bats test_tags=arch-stacks
@test "a stack goes on through the vDSO" {
	both_ways tricky vdso 'has_chain(["main", "in_vdso"])'
	expect 'target | share(.frames[-1].file == "[vdso]") | at_least(0.1)'
}

# bats test_tags=arch-stacks
@test "a stack goes on through assembly whose base is in another register or in memory" {
	both_ways tricky assembly \
		'has_chain(["main", "base_in_register", "call_base_in_memory", "base_in_memory", "burn"])'
}

# bats test_tags=arch-stacks
@test "a stack goes on through realigned and very large frames" {
	both_ways tricky realigned 'has_chain(["main", "realigned", "burn"])'
	both_ways tricky large-frame 'has_chain(["main", "large_frame", "burn"])'
}

# bats test_tags=arch-stacks
@test "a function with no rules is passed if it sets up a frame pointer" {
	both_ways tricky frame-pointer 'has_chain(["main", "frame_pointer_only", "burn"])'
}

# bats test_tags=arch-stacks
@test "stacks of threads and forked children are whole" {
	both_ways tricky thread 'has_chain(["thread_main", "burn"]) and (passes("main") | not)'
	both_ways tricky fork 'has_chain(["main", "in_child", "burn"])'
	profile_tricky tricky-static threads
	expect 'target | share(.complete) | at_least(0.98)'
}

# bats test_tags=arch-stacks
@test "code with no rules ends the stack, and its false frame is not believed" {
	local mode

	for mode in auto user; do
		profile_tricky tricky no-rules --unwind "$mode"
		expect 'target | share(user_names[:2] == ["without_rules", "burn"]) | at_least(0.9)' \
			'target | samples(passes("decoy") or (passes("burn") and .complete)) | is(0)' \
			'target | .truncated.no_unwind_data / .samples | at_least(0.9)'
	done
}

@test "musl gives the right leaf and an honest [truncated]" {
	container_start web tricky-musl plain 300
	trace_round web profile --container web -F 999 --format folded
	assert_matches "$OUT" '^web;tricky-musl;\[truncated\];[^;]+;main;burn [0-9]+$'
	refute_matches "$OUT" 'burn;burn|main;main|burn;.*;main'
	assert_matches "$ERR" 'no unwind data'
}

# bats test_tags=arch-stacks
@test "--unwind fp follows frame pointers, and copies nothing" {
	local chain='"main", "heavy", "burn", "spin"'

	# There a leaf has no frame, which hides its caller.
	[[ $(uname -m) != aarch64 ]] || chain='"main", "heavy", "spin"'
	container_start web cpu-split 300
	trace_round web profile --container web -F 999 --unwind fp --format json
	expect "target | share(has_chain([$chain])) | at_least(0.5)" \
		'target.copied | is(0)'
}

@test "a ring too small for a copy still gives the leaf, and says why" {
	profile_tricky tricky plain --ring-size 4K --unwind user --user-only
	expect 'target | share(user_names == ["burn"] and (.complete | not)) | at_least(0.9)' \
		'target | .truncated.ring_full / .samples | at_least(0.9)' \
		'target.samples + lost == .taken'
}

@test "a bad --unwind is a usage error" {
	trace_fails 2 'auto, user or fp' profile --unwind dwarf -- true
}

#!/usr/bin/env bats
# Stacks through frames that are hard to unwind, in code with no frame pointers.

load lib/harness
load lib/tricky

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

# bats test_tags=arch-stacks
@test "a fiber's stack is whole" {
	both_ways tricky fiber 'passes("burn") and (passes("main") | not)'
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

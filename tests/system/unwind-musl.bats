#!/usr/bin/env bats
# Stacks through code that has no unwind data: musl's, and busybox's.

load lib/harness
load lib/tricky

# bats test_tags=arch-musl
@test "stacks in musl are whole, whether it is linked in or shared" {
	local program

	for program in tricky-musl-{static,shared}; do
		both_ways "$program" library 'has_chain(["main", "in_library"])'
	done
}

# bats test_tags=arch-musl
@test "stacks go on through musl's threads and signal handlers" {
	local program

	for program in tricky-musl-{static,shared}; do
		profile_tricky "$program" thread
		expect_whole 'has_chain(["thread_main", "burn"]) and (passes("main") | not)'
		profile_tricky "$program" signal
		expect_whole 'has_chain(["handler", "burn"]) and has_chain(["main", "interrupted"])'
	done
}

@test "stacks are whole while musl starts and ends threads" {
	profile_tricky tricky-musl-shared threads
	# A thread that exits wakes the one that then unmaps its stack.
	expect 'target | share(.complete) | at_least(0.98)' \
		'target | samples(passes("exit_mm") and any(.frames[]; .kind == "user")) | is(0)'
}

# bats test_tags=arch-musl
@test "a program with neither symbols nor unwind data has every frame" {
	profile_tricky tricky-musl-bare library
	expect 'target | share(.complete) | at_least(0.99)'
	profile_tricky tricky-musl-bare deep --user-only
	expect 'target | share(.complete) | at_least(0.99)' \
		'target | share([.frames[].offset] | group_by(.) | map(length) | max == 299) | at_least(0.8)'
}

@test "the kernel itself walks through musl" {
	TRICKY_PROGRAM=tricky-musl-shared profile_warm library
	expect_walked_in_kernel 'passes("in_library")'
}

# bats test_tags=arch-musl
@test "threads that block in musl have their callers, also if they did before the trace" {
	local program

	for program in tricky-musl-{static,shared}; do
		container_start "$program" "$program" blocks
		trace_round "$program" offcpu --container "$program" --format json
		expect '[target.stacks[] | select(.complete | not)] | is([])' \
			'sum(target.stacks[] | select(passes("waiting_thread")).total_ns) | at_least(0.9e9)' \
			'[target.stacks[] | select(passes("waiting_thread"))] | length | at_least(3)' \
			'[target.stacks[] | select(has_chain(["main", "gate_wait"]))] | length | at_least(1)'
	done
}

# bats test_tags=arch-musl
@test "busybox's stacks are whole, on a CPU and blocked" {
	mkdir -p "$BOXES/web"
	cat >"$BOXES/web/work" <<-'END'
		touch /run/box/ready
		sleep 600 &
		while :; do
			i=0; while [ $i -lt 3000 ]; do i=$((i + 1)); done
			seq 20000 | sort -r | sed s/1/x/g | awk '{ n += length } END { print n }' | cat
			head -c 300000 /bin/busybox | gzip | sha256sum
		done >/dev/null
	END
	container_start web sh /run/box/work
	trace profile --container web -F "${TRICKY_HZ:-999}" -d "${GO_SECONDS:-3}" --ring-size 32M --format json
	expect 'target.samples | at_least(300)' 'target | share(.complete) | at_least(0.99)'
	trace offcpu --container web -d 1 --format json
	expect 'sum(target.stacks[] | select(.complete).total_ns) / sum(target.stacks[].total_ns) | at_least(0.99)'
}

#!/usr/bin/env bats
# `why` names who holds a lock. Each fault has a twin that looks similar, and must give no finding.

load lib/harness
load lib/incidents

prepare() {
	# It is a true neighbour.
	export TWIN_MAY_SHOW=yes
	favour_sandbox
}

@test "request threads share a semaphore of one, whose holder calls a slow backend" {
	script_start orders serve delay 7002 0.05
	script_start web serve limited 8080 7002 1 1
	load_start 8 0.01
	first_finding_is lock_wait \
		'^Requests spend [789][0-9]% .* lock in charge \(serve.py:[0-9]+\)\..* waits for orders \(127\.0\.0\.1:7002\)' \
		'target.findings[0] | [.remedy, .next] | is(["do not hold the lock across the call", "ctbpf offcpu --wakers -c web"])' \
		'target.findings[0].holders | map(.peer.port) | is([7002])'
}

@test "a client leaves its transaction open, and others wait for the row" {
	script_start web serve rows 8080 8081
	script_start batch calls kept 1 0.2 8081
	load_start 4 0.02
	first_finding_is lock_wait 'lock in update_row .* held by commit .*, whose thread first waits for its own client'
}

@test "twin: the semaphore has room, and the backend is quick" {
	script_start orders serve delay 7002 0
	script_start web serve limited 8080 7002 1 8
	load_start 8 0.05
	nothing_is_found
}

# bats test_tags=core
@test "a pthread mutex is held across a sleep" {
	planted web holding held
	first_finding_is lock_wait 'most in quote\. The lock is held by reprice, which meanwhile sleeps\.$' \
		'target.findings[0].holders[0] | [.comm, (.released_in, .waits_in | passes("reprice"))] | is(["pricer", true, true])'
}

@test "so is musl's" {
	planted web holding-musl held
	first_finding_is lock_wait 'most in quote\. The lock is held by reprice, which meanwhile sleeps\.$'
}

@test "twin: the sleep is outside the mutex" {
	planted web holding brief
	nothing_is_found
}

@test "the holder waits for a second lock, and a recording says the same" {
	local chain='held by convert, which meanwhile waits for another lock\. That lock is held by reload_rates, which meanwhile sleeps'

	planted web holding nested
	first_finding_is lock_wait "most in quote\\. The lock is $chain"
	trace record --container web --with why --no-store -d 1 -o "$BATS_TEST_TMPDIR/nested.rec"
	trace report "$BATS_TEST_TMPDIR/nested.rec"
	assert_matches "$OUT" "^1\\. .*$chain"
	assert_matches "$OUT" '^   Holder waits in loader: .* < reload_rates'
}

@test "a semaphore that passes from waiter to waiter is a lock" {
	planted web holding semaphore
	first_finding_is lock_wait 'most in take_turn\. The lock is held by take_turn, which meanwhile sleeps'
}

@test "twin: workers wait at a semaphore and a condition variable, in glibc and in musl" {
	planted web holding queue
	nothing_is_found
	start_over
	planted web holding-musl queue
	nothing_is_found
}

@test "twin: idle workers take turns to accept, under a mutex" {
	planted web holding acceptors
	nothing_is_found 'target.stuck | is([])'
}

@test "a mutex is never released" {
	planted web holding forgotten
	first_finding_is lock_wait 'held by the thread keeper \(tid [0-9]+\), which meanwhile sleeps in forget_to_unlock\. 2 threads were stuck'
	assert_equal "$(<"/proc/$(jq '.targets[0].findings[0].holders[0].tid' "$OUT")/comm")" keeper
}

# bats test_tags=full-core,arch
@test "two threads take two mutexes in opposite order" {
	local buyer='buyer \(tid [0-9]+\)' seller='seller \(tid [0-9]+\)'

	planted web holding deadlock
	first_finding_is deadlock \
		"^Deadlock: $buyer waits in buy for a lock held by $seller, which waits in sell for a lock held by $buyer\\." \
		'target.findings | length | is(1)'
}

@test "twin: they take them in one order" {
	planted web holding ordered
	nothing_is_found
}

@test "another container holds a flock" {
	mkdir -p "$BOXES/shared"
	planted --bind "$BOXES/shared:/tmp/shared" backup holding flock /tmp/shared/ledger
	planted --bind "$BOXES/shared:/tmp/shared" web holding flock /tmp/shared/ledger
	first_finding_is lock_wait "most in lock_ledger\\. The lock is held by holding in the container backup \\(pid $(pid_of backup)\\)"
}

@test "twin: the flock is shared" {
	planted web holding shared-flock /tmp/ledger
	nothing_is_found
}

@test "a Python Lock is held across a sleep" {
	script_start web threads held
	first_finding_is lock_wait 'most in quote \(threads.py:[0-9]+\)\. The lock is held by reprice \(threads.py:[0-9]+\), which meanwhile sleeps'
}

@test "twin: the Lock is held briefly; and Python's queues and pool wait for work" {
	script_start web threads brief
	nothing_is_found
	start_over
	script_start web threads queues
	nothing_is_found
}

@test "Python threads are bound by the CPU" {
	script_start web threads busy
	first_finding_is interpreter_lock '\(the GIL\).* held most by render \(threads.py:[0-9]+\)' \
		'target.findings | map(.rule) | index("lock_wait") | is(null)'
}

@test "one such thread runs beside an asyncio loop" {
	script_start web threads busy-beside-loop
	load_start 4 0.01
	first_finding_is interpreter_lock '^Requests spend .*\(the GIL\).* held most by render '
}

@test "the loop waits for the GIL before it reads a request, on one CPU" {
	script_start web threads native-beside-loop 0
	pin web
	load_start 4 0.01
	first_finding_is interpreter_lock '^Requests spend ([6-9]|10)[0-9]% .*\(the GIL\).* held most by add_up '
}

@test "twin: the threads beside the loop mostly sleep" {
	script_start web threads calm-beside-loop
	load_start 4 0.05
	nothing_is_found
}

@test "a Java ReentrantLock is held across a sleep" {
	service_start web java -cp /work Shared lock
	first_finding_is lock_wait 'most in Shared.quote .* held by Shared.reprice .*, which meanwhile sleeps'
}

@test "so is a Java monitor" {
	service_start web java -cp /work Shared monitor
	first_finding_is lock_wait 'most in Shared.convert .* held by Shared.reloadRates .*, which meanwhile sleeps'
}

@test "twin: a Java pool waits for work, and takes both briefly" {
	service_start web java -cp /work Shared pool
	nothing_is_found
}

@test "a Go mutex is held across a sleep, with no requests" {
	service_start web parked-go held
	first_finding_is lock_wait 'most in main.quote, by samples .* held by main.reprice, which meanwhile sleeps' \
		'target.findings[0].next | is("ctbpf offcpu --goroutines -c web")'
}

@test "requests wait for that mutex, in the newest Go" {
	need 'the newest Go' test -x "$BUILD/runtimes/parked-current-go"
	service_start web parked-current-go held-serving
	load_start 4 0.01
	# Goroutines are sampled ten times a second, and these all wait together.
	SECONDS_TRACED=8 first_finding_is lock_wait '^Requests spend (8|9|10)[0-9]% .* lock in main.quote, .* held by main.reprice, which meanwhile sleeps'
}

@test "Go's handlers queue at a channel" {
	service_start web parked-go channel-serving
	load_start 8 0.01
	first_finding_is parked_handler 'parked in main.reserve, sending to a full channel'
}

@test "twin: the Go mutex is held briefly, and many goroutines are idle" {
	service_start web parked-go brief-serving
	load_start 4 0.02
	nothing_is_found
}

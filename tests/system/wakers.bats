#!/usr/bin/env bats
# `offcpu --wakers` and `offcpu --goroutines`.

load lib/harness
load lib/incidents
load lib/disks
load lib/serve

prepare() {
	# It is a true neighbour.
	export TWIN_MAY_SHOW=yes
	favour_sandbox
}

# woken STACK WAKER: jq for the share of the time at those stacks that those wakers have ended.
woken() {
	echo "(target | sum(.stacks[] | select($1) | .wakers[] | select($2) | .total_ns) / blocked($1))"
}

wakers() {
	trace offcpu --wakers --container web -d 1 "$@"
}

# bats test_tags=core
@test "two functions end a thread's waits in turn, and a timer ends the sleeps" {
	planted web holding messages
	wakers --format json -d 2
	expect '.lost | is({})' \
		"$(woken 'passes("receive")' '.comm == "sender" and .kind == "thread" and passes("send_late")') | between(0.66; 0.78)" \
		"$(woken 'passes("receive")' 'passes("send_soon") and .frames[-1].kind == "kernel"') | between(0.21; 0.32)" \
		"$(woken 'passes("send_both")' '[.comm, .kind, .frames] == ["[timer]", "timer", []]') | between(0.95; 1)"
}

@test "wakers are in text, folded stacks, the flame graph and a recording, and only if asked for" {
	local file=$BATS_TEST_TMPDIR/wakers.rec

	planted web holding messages
	trace record --container web --with offcpu --wakers --no-store -d 1 -o "$file"
	trace report "$file"
	assert_matches "$OUT" '^ +[0-9]+ ms    woken by sender: .*send_late < send_both'
	assert_matches "$OUT" ' woken by \[timer\]$'
	trace report "$file" --format svg
	assert_matches "$OUT" 'woken by sender'
	trace report "$file" --format folded
	assert_matches "$OUT" '^web;receiver;.*;receive;.*;woken by sender;.*;send_both;send_soon;.* [0-9]+$'

	local total
	total=$(awk '{ sum += $NF } END { print sum }' "$OUT")
	trace report "$file" --format json
	expect "target.total_ns / 1000 | near($total; 0.01)"
	trace offcpu --container web -d 0.2 --format json
	expect 'target.stacks | any(has("wakers")) | is(false)'
}

@test "the disk and the network end waits" {
	volume_create
	planted --bind "$VOLUME:/tmp/volume" web holding save /tmp/volume/file
	wakers --format json
	expect "$(woken 'passes("save")' '.kind == "disk"') | at_least(0.9)"
	start_over
	script_start orders serve delay 7002 0.02
	script_start web calls kept 1 0 7002
	wakers --format json
	expect "$(woken 'passes("Client.call")' '.kind == "network"') | at_least(0.9)"
}

fifo_create() {
	mkdir -p "$BOXES/shared"
	mkfifo "$BOXES/shared/fifo"
	BIND=(--bind "$BOXES/shared:/tmp/shared")
}

@test "a waker outside the scope is only named" {
	fifo_create
	planted "${BIND[@]}" secret holding send /tmp/shared/fifo
	planted "${BIND[@]}" web holding receive /tmp/shared/fifo
	wakers --format json
	expect "$(woken 'passes("receive")' '[.comm, .kind, .container, .frames] == ["sender", "container", "secret", []]') | at_least(0.9)"
	refute_matches "$OUT" send_late
	wakers --container secret --format json
	expect '.targets |= map(select(.name == "web")) | '"$(woken 'passes("receive")' '.container == "secret" and passes("send_both")') | at_least(0.9)"
}

@test "for a tenant, it is another container" {
	fifo_create
	serve_start
	planted "${BIND[@]}" secret holding send /tmp/shared/fifo
	tenant_start "${BIND[@]}" web holding receive /tmp/shared/fifo
	workload_run web
	trace_inside web
	trace offcpu --wakers -d 1 --format json
	expect "$(woken 'passes("receive")' '[.comm, .frames] == ["another container", []]') | at_least(0.9)"
	refute_matches "$OUT" 'secret|send_late|"sender"'
}

# parked FUNCTION REASON: jq for how many goroutines are there, on average.
parked() {
	echo "sum(target.goroutines[] | select(passes(\"$1\") and .reason == \"$2\" and .sampled and .complete) | .average)"
}

check_crowd() {
	service_start web "$1" crowd "$2"
	trace offcpu --goroutines --container web -d 1 --format json
	expect '.lost | is({})' "$(parked main.awaitNews 'chan receive') | near($2 * 3 / 4; 5)" \
		"$(parked main.doze sleep) | near($2 / 4; 5)"
}

# bats test_tags=arch-go
@test "parked goroutines are counted in a stripped program" {
	check_crowd parked-go 40
	trace offcpu --goroutines --container web -d 0.5
	assert_matches "$OUT" '^ +(29|30)\.[0-9] +[0-9]+  chan receive: main\.awaitNews < '
	assert_matches "$OUT" '^Goroutines are sampled'
	trace offcpu --goroutines --container web -d 0.5 --format folded
	assert_matches "$OUT" '^web;\[goroutine\];runtime\.goexit;.*;main\.doze;time\.Sleep;'
}

@test "100,000 goroutines of the newest Go take a bounded number of samples" {
	need 'the newest Go' test -x "$BUILD/runtimes/parked-current-go"
	check_crowd parked-current-go 100000
	expect 'sum(target.goroutines[].samples) | between(256; 256 * 15)'
}

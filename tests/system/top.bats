#!/usr/bin/env bats
# top, in a real terminal and in a pipe.

load lib/harness
load lib/incidents
load lib/screen
load lib/serve
load lib/browser

prepare() {
	export TWIN_MAY_SHOW=yes
	favour_sandbox
}

TOP="ctbpf top --under $SANDBOX_CGROUP --exclude twin"

a_slow_service_starts() {
	backends_start
	script_start web front calling 8080 7001 7002
	load_start 8 0.02
}

@test "the worst comes first, and keys sort, filter, open, pause, save and quit" {
	local before saved

	a_slow_service_starts
	container_start idle calls 1
	screen_open
	before=$(terminal_state)
	press "$TOP --exclude orders --exclude load" Enter
	wait_until row_is 1 '^web +[0-9]+% +[234][0-9] +(193|2[0-9][0-9]) ms  r?n{9,10} +slow_peer orders'
	assert_matches "$OUT" '^Requests spend .* waiting for orders'
	assert_matches "$OUT" '^idle +0% +- +- +-$'
	assert_matches "$OUT" '^Enter open .* q quit$'
	press o o o o
	wait_until row_is 1 '^cache '
	press / I D x BSpace Enter
	wait_until row_is 1 '^idle '
	refute_matches "$OUT" '^web '
	press Escape
	see '^web '
	press o '?'
	see 'save the last minute'
	press '?' Enter
	see '^ +[0-9]+ +(19|2[0-5])[0-9] ms .* orders \(127.0.0.1:7002\)$'
	assert_matches "$OUT" '^1\. Requests spend '

	press p
	see PAUSED
	cp "$OUT" "$OUT.paused"
	let_time_pass 1.2
	screen_has PAUSED
	cmp "$OUT" "$OUT.paused"
	press p
	# What came during the pause is taken only now.
	wait_until screen_lacks "^ctbpf top +$(grep -om 1 '[0-9:]\{8\}' "$OUT.paused")"
	press s
	see '^Saved .* ctbpf report ctbpf-top-[0-9-]+\.rec$'
	saved=$BATS_TEST_TMPDIR/$(grep -o 'ctbpf-top-.*' "$OUT")

	press Escape
	in_tmux resize-window -x 120 -y 10
	see 'slow_peer orders \(127.0.0.1:7002\)$'
	assert_matches <(sed -n 10p "$OUT") '^Enter open'
	in_tmux resize-window -x 5 -y 2
	in_tmux resize-window -x 80 -y 24
	see '^Requests spend'
	press q
	wait_until terminal_is "$before"
	trace report "$saved" -c web --format json
	expect 'target.findings[0].rule | is("slow_peer")' '.duration_ns | at_least(2e9)'
}

@test "a call tree folds and is searched, and a container's text stays text" {
	hostile_copy cpu-split light
	container_start web sh -c 'exec /run/box/ev* 60000'
	workload_release web
	screen_open
	press "$TOP" Enter
	wait_until row_is 1 '^web +(9[0-9]|10[0-9])% +- +- +r{9,10}q? +cpu_bound spin'
	press Enter Tab Tab
	see '^ ?[5-8][0-9]\.[0-9]% +- heavy$'
	press p / T I T L E Enter Right
	see '- </title><script>burn\(\)</script>\]\]>&x;.\\x1b\[2J\\xff$'
	assert_matches "$OUT" '^ctbpf top '
	press / m a i n Enter n n Enter
	see '\+ main$'
	refute_matches "$OUT" ' heavy$'
	press p
	wait_until screen_lacks PAUSED
	let_time_pass 1.2
	screen_has '\+ main$'
	press / n o n e s u c h Enter
	see "No call matches 'nonesuch'"
	press w
	see 'Calls, by blocked time'
}

@test "the terminal is left as it was after any signal, and after Ctrl-Z" {
	local before signal pid

	container_start web calls 1
	screen_open
	press 'ulimit -c 0' Enter
	before=$(terminal_state)
	for signal in INT TERM HUP QUIT SEGV USR1; do
		press "clear; ctbpf top -c web -i 100ms" Enter
		see '^web '
		pid=$(top_pid)
		kill "-$signal" "$pid"
		wait_until process_has_ended "$pid"
		wait_until terminal_is "$before"
	done
	press "ctbpf top -c web -i 100ms" Enter
	see '^web '
	pid=$(top_pid)
	press C-z
	wait_until process_is "$pid" T
	wait_until terminal_is "$before"
	press fg Enter
	see '^web '
	press q
	wait_until process_has_ended "$pid"
	press 'echo "status $?"' Enter
	see '^status 0$'
	terminal_is "$before"
	press 'TERM=nonesuch ctbpf top -c web' Enter
	see "cannot draw on a terminal of type 'nonesuch'"
}

@test "it works through serve, and answers keys while its records do not come" {
	local before pid

	serve_start
	tenant_start web cpu-split 60000
	workload_release web
	screen_open
	before=$(terminal_state)
	press "ctbpf top -c web --socket $SOCKET" Enter
	wait_until row_is 1 '^web .* cpu_bound spin'
	pid=$(top_pid)
	pkill -STOP --parent "$SERVER"
	defer pkill -CONT --parent "$SERVER"
	let_time_pass 1.2
	press Enter
	see '^1\. Bound by its own work'
	# The first signal cannot end it now.
	kill -TERM "$pid"
	let_time_pass 0.1
	kill -INT "$pid"
	wait_until process_has_ended "$pid"
	wait_until terminal_is "$before"
}

@test "with no terminal it prints a table each interval, with a finding only where there is a fault" {
	script_start web serve delay 8080 0.001
	load_start 2 0.02
	trace top -c web -c load -d 2.5
	assert_equal "$(grep -c '^CONTAINER  *CPU  *REQ/S  *P99  TIME  *FIRST FINDING$' "$OUT")" 3
	refute_matches "$OUT" $'\e'
	trace top -c web -d 2 --format json
	expect_lines '.[:2][] | target | [.rule, (.requests_per_second | between(60; 100)), (.p99_ns | at_least(1e6))] | is([null, true, true])'
	planted stuck holding deadlock
	trace top -c stuck -i 200ms -d 1.1 --format json
	expect_lines '.[2:] | map(target.rule) | unique | is(["deadlock"])'
	trace top -- "$ROOTFS/bin/cpu-split" 1200
	assert_matches "$OUT" '^cpu-split .* cpu_bound spin$'
}

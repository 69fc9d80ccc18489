#!/usr/bin/env bats
# Each incident is planted in real containers. The first finding must be right, and name the culprit.

load lib/harness
load lib/incidents

prepare() {
	# It is a true neighbour.
	export TWIN_MAY_SHOW=yes
	favour_sandbox
}

the_slow_backend_is_named() {
	load_start 8 0.02
	first_finding_is slow_peer '^Requests spend (8|9|10)[0-9]% .* orders \(127\.0\.0\.1:7002\)' \
		'target.findings[0].next | is("ctbpf why -c orders")' 'target.findings | length | is(1)' \
		'target.requests.p50_ns | between(190e6; 260e6)'
}

@test "Node.js calls a fast backend and a slow one, in turn" {
	backends_start
	service_start web node /work/front.js in-turn 8080 7002 7001
	the_slow_backend_is_named

	trace why --container web -d 1
	# A percentile is the middle of its bucket, and 200 ms is in that of 185 to 201.
	assert_matches "$OUT" '^web .* requests on \[::\]:8080   median (193|2[0-9][0-9]) ms   p99 '
	assert_matches "$OUT" '^  network +(19|20|21)[0-9] ms '
	assert_matches "$OUT" '^   Next: ctbpf why -c orders$'
}

@test "Node.js calls both at once" {
	backends_start
	service_start web node /work/front.js at-once 8080 7001 7002
	the_slow_backend_is_named
}

@test "asyncio calls both, on a new connection each time" {
	backends_start
	script_start web front calling 8080 7001 7002
	the_slow_backend_is_named
}

@test "Go calls both" {
	backends_start
	service_start web front-go 8080 7001 7002
	the_slow_backend_is_named
}

@test "nginx is a proxy to the slow one" {
	need_command nginx
	backends_start
	mkdir -p "$BOXES/web"
	cat >"$BOXES/web/nginx.conf" <<-END
		daemon off; master_process off; user root; pid /run/box/ready; events {}
		http {
			access_log off; $(printf '%s_temp_path /tmp; ' client_body proxy fastcgi uwsgi scgi)
			server { listen 8080; location / { proxy_pass http://127.0.0.1:7002; } }
		}
	END
	service_start web /usr/sbin/nginx -e stderr -c /run/box/nginx.conf
	the_slow_backend_is_named
}

@test "HTTP/2 requests overlap on one connection, and so seem quick" {
	backends_start
	service_start web node /work/multiplexed.js serve 7002
	service_start load node /work/multiplexed.js load
	first_finding_is slow_peer 'orders \(127\.0\.0\.1:7002\)' 'target.requests.lower_bound | is(true)'
}

@test "a threaded client with no listener calls both" {
	backends_start
	script_start web calls kept 4 0 7001 7002
	first_finding_is slow_peer '^It spends (9[0-9]|100)% .* orders \(127\.0\.0\.1:7002\)' 'target.requests | is(null)'
}

@test "a threaded server calls a slow backend over a Unix socket" {
	mkdir -p "$BOXES/sockets"
	script_start --bind "$BOXES/sockets:/tmp/sockets" orders serve delay /tmp/sockets/orders 0.2
	script_start --bind "$BOXES/sockets:/tmp/sockets" web serve calling 8080 /tmp/sockets/orders 1
	load_start 4 0.02
	first_finding_is slow_peer 'orders \(/tmp/sockets/orders\)'
}

@test "each request makes many quick calls" {
	script_start orders serve delay 7002 0.001
	script_start web serve calling 8080 7002 100
	load_start 1 0.02
	first_finding_is slow_peer '7002\): .* for each request'
}

@test "a backend has stopped answering, and the requests hung on it before the trace" {
	script_start orders serve silent 7002
	service_start web node /work/front.js in-turn 8080 7002
	load_start 4 0
	let_time_pass 1
	first_finding_is slow_peer '7002\): no answered calls; 4 still open' 'target.requests.open | is(4)'
}

@test "the name server drops every third query" {
	printf 'nameserver 127.0.0.1\noptions timeout:1\n' >"$BATS_TEST_TMPDIR/resolv.conf"
	script_start cache serve delay 7001 0
	CAPABILITIES='"CAP_NET_BIND_SERVICE"' script_start names name_server 3
	script_start --bind "$BATS_TEST_TMPDIR/resolv.conf:/etc/resolv.conf:ro" web calls by-name 2 0.01 7001
	SECONDS_TRACED=3 first_finding_is dns 'DNS: .* 127\.0\.0\.1:53 left .* backend\.test unanswered.* timeouts'
}

@test "a listener has a backlog of 1, and accepts slowly" {
	script_start web serve slow-accept 8080 0
	CALLS=anew load_start 12 0
	first_finding_is listen_queue 'listen queue of 0\.0\.0\.0:8080 .* backlog is 1,.* [0-9]+ drops?'
}

@test "a client makes two small writes, and then reads" {
	script_start cache serve delay 7001 0
	script_start web calls two-writes 1 0 7001
	first_finding_is nagle "Nagle's .*127\\.0\\.0\\.1:7001.* delayed ACK.* TCP_NODELAY"
}

@test "a server answers in two small writes" {
	script_start web serve two-writes 8080
	load_start 1 0
	first_finding_is nagle "Nagle's .* answers on 0\\.0\\.0\\.0:8080.* TCP_NODELAY"
}

@test "one packet in twenty is dropped" {
	need_command nft
	script_start cache serve delay 7001 0
	script_start web calls kept 4 0.002 7001
	nft 'table inet lossy { chain in { type filter hook input priority 0; numgen inc mod 41 { 0, 21 } drop; }; }'
	defer nft delete table inet lossy
	first_finding_is retransmits '127\.0\.0\.1:7001.* packets are lost: [0-9]+ retransmits'
}

@test "a peer refuses connections" {
	script_start web calls anew 1 0.02 7009
	first_finding_is connect_failures 'connects to 127\.0\.0\.1:7009 failed: [0-9]+ with ECONNREFUSED'
}

@test "the ephemeral ports run out" {
	local range=/proc/sys/net/ipv4/ip_local_port_range

	script_start cache serve delay 7001 0
	defer sh -c "echo '$(<$range)' >$range"
	echo '45000 45019' >$range
	script_start web calls hoarding 1 0.01 7001
	first_finding_is ports_exhausted '127\.0\.0\.1:7001\) failed with EADDRNOTAVAIL.* port range 45000-45019'
}

@test "a handler keeps the event loop busy for 300 ms, while a quick peer's replies lie unread" {
	script_start cache serve delay 7001 0.002
	service_start web node /work/front.js blocking 8080 7001
	load_start 8 0.02
	first_finding_is cpu_bound 'its own code.* lay unread' 'target.findings | map(.cause) - ["neighbour"] | is(["cpu"])'
}

@test "a handler sleeps in the event loop for 300 ms" {
	script_start cache serve delay 7001 0.002
	script_start web front blocking 8080 7001
	load_start 8 0.02
	first_finding_is blocked_handler 'its own code.*sleep.* lay unread' 'target.findings | length | is(1)'
}

@test "requests wait for a timer, which no rule explains" {
	script_start web front timer 8080
	load_start 4 0.02
	first_finding_is unexplained '^Requests are slow, and the cause was not seen' \
		'target.findings[0] | [.cause, (.stack.frames | length > 3)] | is(["stalled", true])'
}

# clients_hang_on_a_table_lock HOST
clients_hang_on_a_table_lock() {
	in_background sh -c '(echo "BEGIN; LOCK stock;" && sleep 600) | psql'
	wait_until postgres_has 1 "state = 'idle in transaction' AND query LIKE 'LOCK%'"
	for _ in 1 2 3; do
		in_background psql --host "$1" -c 'SELECT * FROM stock'
	done
	wait_until postgres_has 3 "wait_event_type = 'Lock'"
	let_time_pass 1
	first_finding_is lock_wait 'lock in ProcSleep, below LockAcquireExtended\. 3 requests are open, the oldest for' \
		'target.requests.open | is(3)' 'target.findings[0].stuck_threads | is(3)'
}

@test "PostgreSQL's clients hung on a table lock before the trace" {
	postgres_start
	clients_hang_on_a_table_lock 127.0.0.1
	expect 'target.requests.oldest_ns - .duration_ns | between(0.95e9; 30e9)'

	trace why --container web -d 0.5
	assert_matches "$OUT" '^   In postgres: .*ProcSleep.* < LockAcquireExtended'
	trace offcpu --container web -d 0.5
	assert_matches "$OUT" ' LockAcquireExtended$'
	assert_matches "$OUT" ' ProcSleep$'
	refute_matches "$OUT" 'do_syscall_64'
}

@test "the same over its Unix socket" {
	postgres_start
	clients_hang_on_a_table_lock "$PGHOST"
}

@test "16 clients of PostgreSQL update one row" {
	postgres_start
	printf '%s\n' 'BEGIN;' 'UPDATE stock SET sold = sold + 1 WHERE id = 1;' 'SELECT pg_sleep(0.005);' 'COMMIT;' >"$BATS_TEST_TMPDIR/update.sql"
	in_background pgbench --host 127.0.0.1 --no-vacuum --client 16 --time 600 --file "$BATS_TEST_TMPDIR/update.sql"
	wait_until postgres_has 16 "application_name = 'pgbench'"
	first_finding_is lock_wait '^Requests spend .* waiting for a lock in .*Lock'
}

#!/usr/bin/env bats
# net-latency: requests and calls, against what both ends measured themselves.

load lib/harness
load lib/net

prepare() {
	favour_sandbox
}

@test "TCP over IPv4, IPv6 and mapped addresses has exact counts and true times" {
	pair_start four tcp,127.0.0.1,7001
	pair_start six tcp,::1,7002 fresh
	LISTEN_AT=tcp,::,7003 pair_start mapped tcp,::ffff:127.0.0.1,7003
	LISTEN_AT=tcp,0.0.0.0,7004 pair_start any tcp,127.0.0.2,7004 fresh
	pairs_trace
	expect_pairs_to_agree
	expect '[.targets[].served[] | [.port, .address, .protocol, .backlog, .drops]] | sort
			| is([[7001, "127.0.0.1", "tcp", 16, 0], [7002, "::1", "tcp", 16, 0], [7003, "::", "tcp", 16, 0], [7004, "0.0.0.0", "tcp", 16, 0]])' \
		'[.targets[].peers[] | [.port, .address, .name]] | sort
			| is([[7001, "127.0.0.1", "four-server"], [7002, "::1", "six-server"], [7003, "127.0.0.1", "mapped-server"], [7004, "127.0.0.2", "any-server"]])' \
		'.targets[].peers[] | (.rtt_ns | between(1; 2e6)), ([.retransmits, .resets, .connect_failures] | is([0, 0, {}]))'
}

@test "Unix sockets and connected UDP have exact counts and true times" {
	pair_start path unix,/tmp/s/web
	pair_start abstract unix,@web fresh
	pair_start packet packet,/tmp/s/packets
	pair_start udp udp,127.0.0.1,7001
	pairs_trace
	expect_pairs_to_agree
	expect '[.targets[].peers[] | [.protocol, .address, .port, (select(.protocol == "unix") | .name)]] | sort
		| is([["udp", "127.0.0.1", 7001], ["unix", "/tmp/s/packets", null, "packet-server"],
			["unix", "/tmp/s/web", null, "path-server"], ["unix", "@web", null, "abstract-server"]])'
}

# bats test_tags=core
@test "each kind of socket is counted on this kernel" {
	local options=(count=4 delay=50)

	pair_start four tcp,127.0.0.1,7001 "${options[@]}" fresh peek
	pair_start six tcp,::1,7002 "${options[@]}" early sendfile
	pair_start path unix,/tmp/s/web "${options[@]}" peek
	pair_start packet packet,@packets "${options[@]}"
	pair_start udp udp,127.0.0.1,7003 "${options[@]}" peek
	pairs_trace
	expect_pairs_to_agree
}

@test "a connection from before the trace, a greeting and a half-close change nothing" {
	pair_start early tcp,127.0.0.1,7001 early
	pair_start early-unix unix,@early early
	pair_start greet tcp,127.0.0.1,7002 greet fresh
	pair_start greet-unix unix,@greet greet fresh
	pair_start half tcp,127.0.0.1,7003 halfclose fresh
	pair_start half-unix unix,@half halfclose fresh
	pairs_trace
	expect_pairs_to_agree
}

# bats test_tags=full-core
@test "MSG_PEEK, sendfile, splice and io_uring count like read and write" {
	local way port=7000

	for way in peek sendfile splice uring; do
		pair_start "$way" "tcp,127.0.0.1,$((++port))" "$way" count=4 delay=50
		[[ $way == splice ]] || pair_start "$way-unix" "unix,@$way" "$way" count=4 delay=50
	done
	pairs_trace
	expect_pairs_to_agree
}

# shellcheck disable=SC2016 # jq's variables
@test "a reply that lies unread is not the peer's time" {
	pair_start tcp tcp,127.0.0.1,7001 lag=60 count=8
	pair_start unix unix,@web lag=60 count=8
	pair_start udp udp,127.0.0.1,7001 lag=60 count=8
	pairs_trace
	expect_pairs_to_agree
	expect '.targets[].peers[] | .unread_ns + .total_ns | at_least(8 * 59e6)' \
		'("tcp", "unix", "udp") as $name | target("\($name)-caller") | peer | times_agree_with(report["\($name)-server"])'
}

@test "a request's wait in the accept queue is part of it" {
	pair_start web tcp,127.0.0.1,7001 late=60 fresh halfclose count=7
	pairs_trace
	expect_pairs_to_agree
	expect 'target("web-server") | listener | (.p50_ns | near(report["web-server"].p50_ns[1]; 7)), (.unread_ns | at_least(6 * 4e7))'
}

# bats test_tags=core
@test "a request from before the trace is open, with its age, and then counts whole" {
	local began_ns=${EPOCHREALTIME/./}000

	pair_start web tcp,127.0.0.1,7001 ahead hold count=1
	pair_start idle tcp,127.0.0.1,7002 early count=1
	workload_run idle-caller
	let_time_pass 1
	trace net-latency -c '*-server' -c '*-caller' --under "$SANDBOX_CGROUP" -d 0.1 --format json
	expect "(target(\"web-server\") | listener), (target(\"web-caller\") | peer)
			| ([.open, .count] | is([1, 0])), (.oldest_ns | between(1.09e9; ${EPOCHREALTIME/./}000 - $began_ns))" \
		'sum(.targets[] | .served[], .peers[] | .open) | is(2)'

	trace_start net-latency -c web-server -c web-caller --format json
	workload_run web-server web-caller
	trace_stop
	expect '.targets[] | .served[], .peers[] | ([.open, .count] | is([0, 1])), times_agree_with(report)'
}

@test "a stream that expects no answer is not open" {
	pair_start tcp tcp,127.0.0.1,7001 oneway early count=24
	pair_start unix unix,@log oneway early count=24
	pairs_trace
	expect '[.targets[] | .served[], .peers[] | [.count, .open, .abandoned, .bytes_sent + .bytes_received]] | is([range(4) | [0, 0, 0, 2400]])'
	trace net-latency -c '*-server' -c '*-caller' --under "$SANDBOX_CGROUP" -d 0.1 --format json
	expect 'sum(.targets[] | .served[], .peers[] | .open) | is(0)'
}

@test "a pipelined connection says that its times are a lower bound" {
	pair_start web tcp,127.0.0.1,7001 depth=3 count=10
	pairs_trace
	expect 'target("web-caller") | peer | [.lower_bound, .bytes_sent] | is([true, 3000])' \
		'target("web-server") | listener.lower_bound | is(true)'
	trace_round web-caller net-latency -c web-caller
	assert_matches "$OUT" 'These times are a lower bound'
}

# bats test_tags=full-core
@test "a request that splice has read is answered though the next has arrived" {
	pair_start web tcp,127.0.0.1,7001 splice depth=2 count=5 delay=50
	pairs_trace
	expect 'target("web-server") | listener | [.count, .open, .lower_bound] | is([report["web-server"].count, 0, true])'
}

@test "TLS needs nothing special" {
	local files=$BATS_TEST_TMPDIR/tls

	need_command openssl /usr/bin/python3
	mkdir "$files"
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
		-keyout "$files/key" -out "$files/certificate" 2>/dev/null
	cp "$HARNESS/../../workloads/net/tls.py" "$files"
	debian_start --bind "$files:/tmp/tls" --cgroup server server /usr/bin/python3 /tmp/tls/tls.py serve
	workload_wait_for server ready
	debian_trace net-latency -c server --format json
	debian_start --bind "$files:/tmp/tls" app /usr/bin/python3 /tmp/tls/tls.py call
	workload_await app
	trace_stop
	# The handshake is one or two exchanges more.
	expect '[.targets[] | .served[], .peers[]] | (length | is(2)),
		(.[] | (.count | between(31; 32)), (.p50_ns | near(report.p50_ns; 7)), ([.open, .lower_bound] | is([0, false])))'
}

@test "--port chooses, and --slower-than lists the slow ones" {
	pair_start web tcp,127.0.0.1,7001 count=10 delay=40
	pair_start db tcp,127.0.0.1,7002 count=3
	pair_start unix unix,@web count=3
	pairs_trace --port 7001,9 --slower-than 110ms
	expect '[.targets[] | .served[], .peers[] | [.port, .count]] | is([[7001, 10], [7001, 10]])' \
		'[.targets[].slow[] | [.kind, .port, .comm]] | sort | is([["call", 7001, "talk"], ["request", 7001, "talk"]])' \
		'.targets[].slow[].duration_ns | between(report["web-server"].p99_ns[0]; report["web-caller"].p99_ns[1])' \
		'.filters | map(.option) | is(["port"])'
	trace_fails 2 'port' net-latency -c web-server --port 70000
}

@test "the text has a row for each listener and peer" {
	pair_start web tcp,::1,7001
	trace_round web-caller net-latency -c web-server -c web-caller --slower-than 25ms
	assert_matches "$OUT" '^LISTENER +REQUESTS +TOTAL +P50 +P99 +MAX +OPEN$'
	assert_matches "$OUT" '^\[::1\]:7001 +30 .* 0$'
	assert_matches "$OUT" '^web-server \(\[::1\]:7001\) +30 '
	assert_matches "$OUT" 'received, accept queue up to 1 of 16'
	assert_matches "$OUT" 'received, 1 connect, round trip '
	assert_matches "$OUT" 'call to web-server .*, in talk '
}

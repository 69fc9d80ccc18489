#!/usr/bin/env bats
# net-latency: full queues, failed connects, lost packets, and DNS.

load lib/harness
load lib/net

prepare() {
	favour_sandbox
}

# The kernel's own count, for the sandbox's network or another. Usage: kernel_count PID GROUP NAME
kernel_count() {
	awk -v group="$2:" -v name="$3" '$1 == group {
		if (column) print $column; else for (i = 2; i <= NF; i++) if ($i == name) column = i }' \
		"/proc/$1/net/netstat" "/proc/$1/net/snmp"
}

@test "a full accept queue shows its length and its drops" {
	network_create own
	container_start --network own web knock tcp,127.0.0.1,7001 backlog=2
	container_start --network own caller knock tcp,127.0.0.1,7001 count=8 wait=20
	trace_start net-latency -c web -c caller --format json
	workload_run caller
	# So that it sends no SYN again.
	workload_quit caller
	trace_stop
	expect 'report | [.connected, .waiting] | is([3, 5])' \
		"target(\"web\") | listener | [.backlog, .queue_max, .drops] | is([2, 3, $(kernel_count "$(pid_of web)" TcpExt ListenDrops)])" \
		'target("web") | listener.drops | at_least(5)' \
		'target("caller") | peer | [.connects, .connect_failures] | is([3, {ECANCELED: 5}])'
}

# bats test_tags=core
@test "failed connects count by their error" {
	network_create own
	ip netns exec own sh -c 'echo 40000 40003 >/proc/sys/net/ipv4/ip_local_port_range'
	container_start --network own web knock tcp,127.0.0.1,7001 backlog=16
	container_start --network own greedy knock tcp,127.0.0.1,7001 count=10
	container_start lonely knock tcp,::1,7002 count=7
	trace_start net-latency -c greedy -c lonely --format json
	workload_run lonely greedy
	trace_stop
	expect 'target("lonely") | peer | [.connects, .connect_failures, .resets, .open] | is([0, {ECONNREFUSED: 7}, 0, 0])' \
		'target("greedy") | peer | [.connects, .connect_failures] | is([4, {EADDRNOTAVAIL: 6}])' \
		'report | [.connected, .no_port] | is([4, 6])' '.lost | is({})'
}

@test "retransmits are the sender's, and the calls include their wait" {
	need_command nft
	network_create own
	ip netns exec own nft 'table ip lossy { chain in { type filter hook input priority 0;
		tcp dport 7001 meta length > 140 numgen inc mod 5 == 3 drop; }; }'
	container_start --network own web talk serve tcp,127.0.0.1,7001
	container_start --network own caller talk call tcp,127.0.0.1,7001 count=10
	trace_round caller net-latency -c web -c caller --format json
	expect 'target("caller") | peer | agrees_with(report), (.max_ns | at_least(1e8)), (.retransmits | at_least(2))' \
		"sum(.targets[] | .served[], .peers[] | .retransmits) | is($(kernel_count "$(pid_of web)" Tcp RetransSegs))" \
		'target("web") | listener.count | is(10)'
}

@test "resets count for the end that gets them" {
	pair_start web tcp,127.0.0.1,7001 reset fresh count=10
	pairs_trace
	expect_pairs_to_agree
	expect 'target("web-caller") | peer.resets | is(10)' 'target("web-server") | listener.resets | is(0)'
}

names_start() {
	process_start names name-server udp,127.0.0.53,53
	process_start db knock tcp,127.0.0.9,7001 backlog=16
}

# lookups_are_counted LIBC: afterwards `report` is the name server's.
lookups_are_counted() {
	resolver_start "$1" "$1" db.test db.test DB.Test
	trace_round "$1" net-latency -c "$1" --format json
	expect 'report.found | is(3)' '.lost | is({})' \
		'target | (.dns | length | is(1)), (query("db.test") | [.server, .count, .unanswered, .errors] | is(["127.0.0.53", 6, 0, 0]))' \
		'target.peers[] | select(.port == 7001) | [.address, .name, .host, .connects] | is(["127.0.0.9", "db.test", "db.test", 3])'
	workload_run names
}

# bats test_tags=core
@test "lookups are counted, and name the peer" {
	defer repeat_if_probes_were_skipped
	names_start
	lookups_are_counted glibc
}

@test "the times of lookups are true, with glibc and with musl" {
	local libc

	names_start
	for libc in glibc musl; do
		lookups_are_counted "$libc"
		expect 'target | query("db.test") | times_agree_with(report)'
	done
}

@test "unanswered queries and errors count, and malformed replies harm nothing" {
	local libc

	names_start
	for libc in glibc musl; do
		resolver_start "$libc" "$libc" silent.test. missing.test. garbled.test. broken.test.
	done
	trace_start net-latency -c glibc -c musl --format json
	workload_run glibc musl
	trace_stop
	expect '.targets[] | [.dns[].name] | sort | is(["broken.test", "garbled.test", "missing.test", "silent.test"])' \
		'.targets[] | query("silent.test") | [.count, .unanswered] | is([0, 2])' \
		'.targets[] | query("missing.test") | [.count, .errors, .rcodes, .unanswered] | is([2, 2, {NXDOMAIN: 2}, 0])' \
		'.targets[] | query("broken.test") | (.rcodes | keys | is(["SERVFAIL"])), (.errors | at_least(2))' \
		'.targets[] | query("garbled.test") | [.count, .errors] | is([2, 0])'
	trace_round glibc net-latency -c glibc
	assert_matches "$OUT" '^silent.test +0 .* 127.0.0.53, 2 unanswered$'
	assert_matches "$OUT" '^missing.test +2 .* 127.0.0.53, 2 NXDOMAIN$'
}

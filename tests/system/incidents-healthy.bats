#!/usr/bin/env bats
# Services that look like those of incidents.bats, and are well. An alarm here is a wrong answer.

load lib/harness
load lib/incidents

prepare() {
	# It is a true neighbour.
	export TWIN_MAY_SHOW=yes
	favour_sandbox
}

@test "a server under light load, on a busy machine" {
	script_start cache serve delay 7001 0
	service_start web front-go 8080 7001
	load_start 2 0.02
	pin web
	favour web
	hog_start batch
	nothing_is_found 'target.requests.count | at_least(20)' 'target.time_ns.runqueue | at_least(1e6)'
}

@test "an idle server with keep-alive connections, to it and from it" {
	script_start cache serve delay 7001 0
	script_start web serve calling 8080 7001 1
	load_start 5 600
	let_time_pass 0.5
	first_finding_is nothing '^Nothing stands out\.$' 'target.requests | [.count, .open] | is([0, 0])'
}

@test "a server whose quick requests run beside a long poll of its own" {
	script_start config serve delay 7002 0.7
	script_start web serve beside-poll 8080 0 7002
	load_start 2 0.02
	nothing_is_found
}

@test "an event loop that holds long polls says so, and raises no alarm" {
	script_start web front parking 8080
	load_start 3 0
	let_time_pass 0.5
	first_finding_is nothing '3 requests have had no answer .* long polls' 'target.requests.open | is(3)'
}

@test "a subscriber that waits for news says so, and raises no alarm" {
	script_start cache serve delay 7001 0
	script_start web calls subscribing 1 0 7001
	let_time_pass 0.3
	first_finding_is nothing 'usual for a subscriber'
}

@test "redis with clients that block on an empty list, and one that subscribes" {
	need_command redis-server redis-cli
	service_start web redis-server --port 8080 --save '' --pidfile /run/box/ready
	for _ in 1 2 3; do
		in_background redis-cli -p 8080 blpop jobs 0
	done
	in_background redis-cli -p 8080 subscribe news
	in_background redis-cli -p 8080 -r -1 -i 0.02 ping
	let_time_pass 0.5
	nothing_is_found 'target.requests.count | at_least(20)'
}

@test "a client whose name has an IPv6 address that refuses, and an IPv4 one that works" {
	printf '::1 localhost\n127.0.0.1 localhost\n' >"$BATS_TEST_TMPDIR/hosts"
	script_start cache serve delay 7001 0
	script_start --bind "$BATS_TEST_TMPDIR/hosts:/etc/hosts:ro" web calls localhost 1 0.1 7001
	trace net-latency --container web -d 0.5 --format json
	expect 'target.peers | map(select(.address == "::1").connect_failures.ECONNREFUSED)[0] | at_least(2)'
	nothing_is_found
}

@test "PostgreSQL with idle sessions, one of them in a transaction, and a few queries" {
	postgres_start
	in_background sh -c '(echo "BEGIN; SELECT 1;" && sleep 600) | psql'
	in_background sh -c '(echo "SELECT 1;" && sleep 600) | psql --host 127.0.0.1'
	in_background sh -c 'while sleep 0.05; do echo "SELECT * FROM stock;"; done | psql'
	wait_until postgres_has 3 "state LIKE 'idle%'"
	nothing_is_found 'target.requests.count | at_least(10)' 'target.requests.oldest_ns | between(0; 0.5e9)'
}

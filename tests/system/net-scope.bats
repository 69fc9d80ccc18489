#!/usr/bin/env bats
# net-latency: whose sockets count, and who may see them.

load lib/harness
load lib/net
load lib/recording
load lib/serve

prepare() {
	favour_sandbox
}

@test "every kind of scope sees its own sockets, and not those beside it" {
	local pid scope words

	pair_start web tcp,127.0.0.1,7001 count=5 fresh
	pair_start other tcp,127.0.0.1,7002 count=3
	pid=$(pid_of web-server)
	for scope in '-c web-server' "--pid $pid" "--cgroup $SANDBOX_CGROUP/pairs/web-server" \
		"--ns /proc/$pid/ns/pid" "--ns /proc/$pid/ns/mnt"; do
		read -ra words <<<"$scope"
		trace_start net-latency "${words[@]}" --format json
		pairs_run
		trace_stop
		expect 'target | (.peers | is([])), (listener | agrees_with(report["web-server"]))' '.lost | is({})'
	done
	trace net-latency --format json -o "$BATS_TEST_TMPDIR/result.json" -- "$ROOTFS/bin/talk" call tcp,127.0.0.1,7001 count=5
	cp "$OUT" "$REPORT"
	OUT=$BATS_TEST_TMPDIR/result.json expect 'target | (.served | is([])), (peer | agrees_with(report))'
}

# bats test_tags=guest-only,full-core
@test "the whole machine has both ends" {
	pair_start web tcp,127.0.0.1,7001 count=5 fresh
	trace_start net-latency --host --port 7001 --format json
	pairs_run
	TWIN_MAY_SHOW=yes trace_stop
	expect '[(target("web-server") | listener.count), (target("web-caller") | peer | .count, .connects)] | is([5, 5, 5])' \
		'.lost | is({})'
}

@test "containers that share a port are kept apart" {
	local name

	container_start one talk serve tcp,127.0.0.1,7001 delay=5
	container_start two talk serve tcp,127.0.0.1,7001 delay=15
	container_start caller talk call tcp,127.0.0.1,7001 fresh count=40
	trace_round caller net-latency -c one -c two --format json
	for name in one two; do
		workload_run "$name"
		expect "target(\"$name\") | listener | agrees_with(report)"
	done
	trace_round caller net-latency -c one --format json
	workload_run one
	expect 'target | listener | agrees_with(report)'
}

@test "a peer across a veth pair is named, and equal addresses elsewhere are not mistaken" {
	network_create left
	network_create right
	ip -n left link add wire type veth peer name wire netns right
	ip -n left address add 10.9.0.1/24 dev wire
	ip -n right address add 10.9.0.2/24 dev wire
	ip -n left link set wire up
	ip -n right link set wire up
	container_start --network right db talk serve tcp,0.0.0.0,7001
	container_start --network left web talk call tcp,10.9.0.2,7001 count=10
	container_start --network left cache talk serve tcp,127.0.0.1,7001
	container_start --network left near talk call tcp,127.0.0.1,7001 count=3
	container_start --network right far talk call tcp,127.0.0.1,7001 count=3
	trace_start net-latency -c web -c near -c far --format json
	workload_run near far web
	trace_stop
	expect 'target("web") | peer | agrees_with(report), ([.address, .name] | is(["10.9.0.2", "db"]))' \
		'[target("near", "far") | peer.name] | is(["cache", "db"])'
}

@test "containers that start later count from their first request" {
	watch_start net-latency --all --format json
	pair_start web tcp,127.0.0.1,7001 fresh
	pair_start unix unix,@web
	pairs_run
	trace_stop
	expect_pairs_to_agree
}

@test "a recording and its intervals give what a live trace gives" {
	pair_start web tcp,127.0.0.1,7001 fresh
	pair_start unix unix,@web
	record_start --with net-latency -c '*-server' -c '*-caller' --under "$SANDBOX_CGROUP"
	pairs_run
	trace_stop
	report
	expect_pairs_to_agree
	expect 'target("web-caller") | peer.name | is("web-server")'

	pairs_trace -i 0.1
	expect_lines 'length | at_least(5)' 'sum(.[] | lost) | is(0)' \
		'[sum(.[].targets[].served[].count), sum(.[].targets[].peers[].count)] | is([60, 60])' \
		'[sum(.[].targets[].served[].bytes_sent), sum(.[].targets[].peers[].bytes_sent)] | is([18000, 6000])'
}

@test "a tenant sees its peers' addresses, and no neighbour's name" {
	serve_start
	container_start secret talk serve tcp,127.0.0.1,7001
	tenant_start web talk call tcp,127.0.0.1,7001 count=10
	trace_inside web
	trace_round web net-latency --format json
	expect 'target | (.served | is([])), (peer | agrees_with(report), ([.address, .port, .name, .container] | is(["127.0.0.1", 7001, null, null])))'
	refute_matches "$OUT" secret
	trace_fails 1 'net-latency = own' net-latency -c secret
}

@test "the policy's net-latency follows why, unless it is named" {
	serve_start '[container closed]' 'why = none' '[container open]' 'why = none' 'net-latency = own' \
		'[container blind]' 'net-latency = none'
	tenant_start closed calls
	tenant_start open calls
	tenant_start blind calls
	trace_inside closed
	trace_fails 1 'why = none \(line 2\)' net-latency
	trace_inside open
	trace net-latency -d 0.1
	trace_inside blind
	trace_fails 1 'net-latency = none \(line 7\)' net-latency
	trace why -d 0.1
}

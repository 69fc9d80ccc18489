#!/usr/bin/env bats
# net-latency with more connections and peers than fit. tools/bench connections has the full sizes.

load lib/harness

crowd_trace_start() {
	trace_start net-latency --cgroup "$SANDBOX_CGROUP/web" --format json "$@"
}

# expect_all_accounted_for: some were shown, and the others were counted as lost.
expect_all_accounted_for() {
	# shellcheck disable=SC2016 # a variable of jq
	expect 'lost as $lost | target | sum(.served[].count), sum(.peers[].count) |
		between([1, report.connections - $lost] | max; report.connections)'
}

@test "connections that come and go need no more room than those that are open at once" {
	process_start web crowd 5000 4 0
	crowd_trace_start --map-size 256
	workload_run web
	trace_stop
	expect 'lost | is(0)'
	expect 'target | sum(.served[].count), sum(.peers[].count), sum(.peers[].connects) | is(5000)'
}

@test "open connections that do not fit are counted" {
	process_start web crowd 1000 4 1
	crowd_trace_start --map-size 256
	workload_run web
	trace_stop
	expect '.lost.map_full | at_least(1000 - 256)'
	expect_all_accounted_for
}

@test "peers that do not fit are counted" {
	process_start web crowd 1000 1000 0
	crowd_trace_start --map-size 256
	workload_run web
	trace_stop
	expect '.lost.map_full | at_least(1000 - 256)'
	expect_all_accounted_for
}

# Runs a round of `later`, and succeeds if any round so far has had all of its peers shown.
later_peers_are_shown() {
	workload_run later
	jq -en '[inputs.targets[] | select(.name | endswith("later")) | .peers[] | select(.count > 0).address] |
		unique | length == 20' "$OUT" &>/dev/null
}

@test "after a burst of connections and peers has filled the maps, new ones are followed again" {
	process_start web crowd 1000 1000 1
	process_start later crowd 20 20 1
	crowd_trace_start --cgroup "$SANDBOX_CGROUP/later" --map-size 128 -i 500ms
	workload_run web
	wait_until later_peers_are_shown
	trace_stop
	assert_matches "$OUT" '"map_full": ?[1-9]'
}

#!/usr/bin/env bats
# The first release and today's, as each other's client, server and reader.

load lib/harness
load lib/serve
load lib/recording

RELEASED=$BUILD/released/ctbpf

prepare() {
	need "the first release, which is built from the repository's history" test -x "$RELEASED"
}

every_command_works_inside() {
	tenant_start web calls 1000
	tenant_start db naps 3
	trace_inside web
	trace_round web syscall-latency --by thread --format json
	expect 'sum(.targets[] | calls("getsid")) | is(1000)' '.lost | is({})'
	trace profile -F 499 --format json -- red 200
	expect 'target | share(passes("red_leaf")) | at_least(0.8)'
	trace_inside db
	trace_round db offcpu --format json
	expect 'target | [samples(passes("long_nap")), samples(passes("never_wakes"))] | is([3, 1])'
	trace_round db runq-latency --format json
	expect 'target.wait.count | at_least(6)' 'target | sum(.delayed_by[].total_ns) - .waiting_ns | between(0; 1e5)'
	trace_round db stat -e cs --format json
	expect 'target.counters["context-switches"] | at_least(6)'
	trace why -d 0.3 --format json
	expect 'target | [.threads, .findings[0].cause] | is([2, "idle"])'
	trace block-latency -d 0.1 --format json
	expect 'target.name | is("db")'
	trace list --format json
	expect 'target | [.name, .pid] | is(["db", 1])'
}

@test "the first release's client works against this server" {
	serve_start
	install "$RELEASED" "$CLIENT"
	every_command_works_inside
}

@test "this client works against the first release's server, and says what to upgrade" {
	CTBPF=$RELEASED serve_start
	every_command_works_inside
	assert_matches "$ERR" 'older ctbpf.*upgrade ctbpf on the host'
	trace_fails 2 'upgrade ctbpf on the host' offcpu --min 1m30s
	trace_fails 2 'upgrade ctbpf on the host' net-latency
}

@test "the first release reads today's recordings" {
	container_start web calls 1000
	record_start -c web --with why,syscall-latency --syscall getsid
	workload_run web
	trace_stop
	# shellcheck disable=SC2034 # trace.bash reads it
	TRACER_COMMAND=("$RELEASED")
	report --view syscall-latency
	expect 'target | calls("getsid") | is(1000)'
	report --view why
	expect 'target.threads | is(1)'
}

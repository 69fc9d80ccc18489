#!/usr/bin/env bats
# Lists and patterns after -c, --label, --image, --exclude and --comm. tests/unit/test_selection.c
# has the rules in detail.

load lib/harness
load lib/recording

COUNTS='[.targets[] | [.name, calls("getsid")]] | sort'

@test "-c takes a list, unless a container has that very name" {
	container_start web calls 100
	container_start db calls 30
	container_start db,web calls 7
	trace_start syscall-latency -c 'web, db,' --format json
	workload_run web db db,web
	trace_stop
	expect "$COUNTS"' | is([["db", 30], ["web", 100]])'
	trace_round db,web syscall-latency -c db,web --format json
	expect "$COUNTS"' | is([["db,web", 7]])'
	trace_fails 1 "no container has the name or id 'cache'" syscall-latency -c web,cache
}

@test "a pattern after -c matches now and later, and report takes lists and patterns too" {
	container_start web-1 calls 100
	container_start db calls 30
	container_start cache calls 5
	trace_fails 1 "no running container matches 'job-\*'.*--wait" syscall-latency -c 'web-*,job-*' --under "$SANDBOX_CGROUP"
	record_start --with syscall-latency -c 'web-*,db' --under "$SANDBOX_CGROUP"
	container_start web-2 calls 7
	container_start other calls 3
	workload_run web-1 web-2 db cache other
	trace_stop
	report
	expect "$COUNTS"' | is([["db", 30], ["web-1", 100], ["web-2", 7]])' \
		'target("web-2") | calls("pivot_root") | is(1)'
	report -c 'db,web-[2,3]'
	expect "$COUNTS"' | is([["db", 30], ["web-2", 7]])'
	report --exclude db,web-2
	expect "$COUNTS"' | is([["web-1", 100]])'
	trace_fails 1 "no container matches 'job-\*' in" report "$RECORDING" -c 'db,job-*'
}

@test "--label and --image select containers now and later, and narrow each other" {
	ENGINE_OPTIONS='--label tier=front' engine_start podman web calls 100
	ENGINE_OPTIONS='--label tier=back' engine_start podman db calls 30
	watch_start syscall-latency --label 'tier=fr*' --image workloads --format json
	ENGINE_OPTIONS='--label tier=front' engine_start podman web2 calls 7
	workload_run web db web2
	trace_stop
	expect '[.targets[] | [.name, calls("getsid")]] | is([["web", 100], ["web2", 7]])'

	trace_fails 1 'no running container matches.*--wait' syscall-latency --label tier=front --image other \
		--under "$SANDBOX_CGROUP"
}

@test "--exclude drops containers by name, from a cgroup too" {
	container_start --cgroup shop/web web calls 100
	container_start --cgroup shop/side-1 side-1 calls 30
	watch_start syscall-latency --cgroup "$SANDBOX_CGROUP/shop" --exclude 'proxy,side-*' --format json
	workload_run web side-1
	trace_stop
	expect 'target | calls("getsid") | is(100)'
}

@test "--comm keeps only threads with such a name" {
	mkdir "$BATS_TEST_TMPDIR/bin"
	for name in wanted-1 wanted-x other a-very-long-program-name; do
		cp "$ROOTFS/bin/calls" "$BATS_TEST_TMPDIR/bin/$name"
	done
	PATH=$BATS_TEST_TMPDIR/bin:$PATH trace syscall-latency --comm 'w*-[0-9]' --comm a-very-long-program-name \
		--format json -- sh -c 'wanted-1 100; wanted-x 1000; other 1000; a-very-long-program-name 30'
	expect 'target | calls("getsid") | is(130)' 'target | calls("wait4") | is(0)'
}

@test "wrong uses of the selectors are named" {
	trace_fails 2 'expected container, pod' syscall-latency --by user -- true
	trace_fails 2 'use --cgroup' syscall-latency --under / -- true
	trace_fails 2 'shorten them' profile --comm=aaaaaaaaaaaaaa{1,2,3,4,5} -- true
	trace_fails 1 'not a cgroup' profile --all --under /no/such
	trace_fails 1 'no running container matches' profile --pod shop/web --under "$SANDBOX_CGROUP"
	trace_fails 1 'not a namespace' profile --ns /etc/passwd
}

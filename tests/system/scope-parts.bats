#!/usr/bin/env bats
# --by container and --by pod tell apart the containers inside a wider scope.

load lib/harness
load lib/recording
load lib/serve

COUNTS='[.targets[] | [.name, calls("getsid")]] | sort'

prepare() {
	SHOP=$SANDBOX_CGROUP/shop
	DIVIDED=(--by container --under "$SANDBOX_CGROUP")
}

# service_start NAME CGROUP COUNT: in no container, and in that cgroup of every hierarchy.
service_start() {
	process_start "$1" calls "$3"
	cgroup_move_everywhere "$2" "$(pid_of "$1")"
}

# shellcheck disable=SC2016 # the variables are jq's
# bats test_tags=core,v1
@test "the containers of a cgroup are told apart, now and later, and the sums stay" {
	local merged=$BATS_TEST_TMPDIR/merged.json other

	container_start --cgroup shop/web web calls 100
	container_start --cgroup shop/idle idle calls
	container_start outside calls 1000
	service_start service "$SHOP/service" 5
	trace_start syscall-latency --cgroup "$SHOP" --format json
	other=$TRACER
	mv "$OUT" "$merged"
	trace_start syscall-latency --cgroup "$SHOP" "${DIVIDED[@]}" --format json
	container_start --cgroup shop/db db calls 30
	container_start later-outside calls 2000
	service_start later-service "$SHOP/later-service" 2
	service_start service-outside "$SANDBOX_CGROUP/service-outside" 4000
	workload_run web db outside later-outside service later-service service-outside
	trace_stop
	kill -INT "$other"
	wait "$other"
	expect "$COUNTS | is([[\"$SHOP\", 7], [\"db\", 30], [\"idle\", 0], [\"web\", 100]])" \
		'target("db") | [.runtime, calls("pivot_root")] | is(["runc", 1])' \
		'.lost | is({})' '[.targets[].advice[]] | is([])'
	REPORT=$merged expect "report | $COUNTS | is([[\"$SHOP\", 137]])" \
		'def totals: [.targets[].syscalls[] | select(.name | IN("getsid", "mount", "execve", "close"))]
			| group_by(.name) | map([.[0].name, sum(.[].count)]);
		(report | totals) as $merged | totals | is($merged)'
}

@test "ten short containers are each named, leave nothing in the kernel, and with -i are shown once ended" {
	local i

	service_start service "$SHOP" 1
	trace_start syscall-latency --cgroup "$SHOP" "${DIVIDED[@]}" -i 100ms --format json
	for i in {1..10}; do
		container_start --cgroup "shop/job-$i" "job-$i" calls $((i * 100))
		workload_run "job-$i"
		wait_until grep -q "\"job-$i\"" "$OUT"
		wait_until runc delete --force "job-$i"
	done
	# The twin's is left.
	wait_until claims_are 1
	trace_await_lines 3
	trace_stop
	expect_lines '[.[].targets[] | select(.runtime)] | group_by(.name) | map([.[0].name, sum(.[] | calls("getsid"))])
		| is([range(1; 11) | ["job-\(.)", . * 100]] | sort)' ".[-1] | names | is([\"$SHOP\"])"
}

claims_are() {
	local id

	while read -r id; do
		if bpftool map show id "$id" | grep -q scope_claims; then
			(($(bpftool --json map dump id "$id" | jq length) == $1))
			return
		fi
	done < <(cat "/proc/$TRACER/fdinfo/"* 2>/dev/null | awk '$1 == "map_id:" { print $2 }')
	return 1
}

@test "a program's containers are told apart, and only the threads in scope count" {
	container_start web calls 100
	wait_until runc delete --force web
	rm -f "$BOXES/web/ready"
	trace_start syscall-latency "${DIVIDED[@]}" --format json -o "$BATS_TEST_TMPDIR/result" -- \
		runc run --bundle "$BOXES/web" --pid-file "$BOXES/web/pid" web
	wait_until test -e "$BOXES/web/ready"
	wait_until runc exec --env GATE= web calls 7
	workload_run web
	workload_quit web
	trace_wait
	OUT=$BATS_TEST_TMPDIR/result expect "$COUNTS"' | is([["runc", 0], ["web", 100]])' \
		'target("web") | advises("Only its threads that belong to runc")'
}

@test "a namespace's containers are told apart" {
	container_start web calls 100
	process_start service calls 5
	# The sandbox has a network namespace of its own, which its containers share.
	trace_start syscall-latency --ns "/proc/$(pid_of web)/ns/net" "${DIVIDED[@]}" --exclude twin \
		--comm calls --format json
	container_start db calls 30
	workload_run web db service
	trace_stop
	expect '[.targets[] | [.runtime, calls("getsid")]] | is([[null, 5], ["runc", 100], ["runc", 30]])'
}

@test "each of two wider targets keeps its own rest, and the trace ends with them" {
	process_start one calls 5
	process_start two calls 7
	container_start web sh -c 'calls 100; sleep 1000'
	trace_start syscall-latency --pid "$(pid_of one),$(pid_of two),$(pgrep --parent "$(pid_of web)" calls)" \
		"${DIVIDED[@]}" --format json
	cgroup_move_everywhere "$SANDBOX_CGROUP/shared" "$(pid_of one)"
	cgroup_move_everywhere "$SANDBOX_CGROUP/shared" "$(pid_of two)"
	workload_run one two web
	workload_quit one
	workload_quit two
	printf q 1<>"$BOXES/web/gate"
	trace_wait
	expect '[.targets[] | calls("getsid")] | is([5, 7, 0, 100])' 'target("web").state | is("running")'
}

@test "a nested container is told apart from the one that was asked for" {
	container_start outer calls 100
	trace_start syscall-latency -c outer "${DIVIDED[@]}" --format json
	container_start --cgroup outer/inner inner calls 30
	workload_run outer inner
	trace_stop
	expect "$COUNTS"' | is([["inner", 30], ["outer", 100]])' '[.targets[].restarts] | is([0, 0])'
}

@test "dividing goes with patterns and --exclude, and past --max-targets the rest stays in the whole" {
	local name

	service_start service "$SHOP" 5
	trace_start syscall-latency --cgroup "$SHOP" -c 'job-*' --wait --exclude side "${DIVIDED[@]}" --max-targets 3 --format json
	container_start job-1 calls 7
	container_start stranger calls 1000
	container_start --cgroup shop/side side calls 2000
	for name in web db; do
		container_start --cgroup "shop/$name" "$name" calls 100
	done
	workload_run job-1 stranger side web db service
	trace_stop
	expect "$COUNTS | is([[\"$SHOP\", 105], [\"job-1\", 7], [\"web\", 100]])" '.lost | is({too_many_targets: 1})'
}

@test "containers that cannot be told apart are named in the advice of their whole" {
	container_start --host-pids --cgroup shop/both web calls 100
	container_start --host-pids --cgroup shop/both db calls 30
	trace_start syscall-latency --cgroup "$SHOP" "${DIVIDED[@]}" --format json
	workload_run web db
	trace_stop
	expect 'target | calls("getsid") | is(130)' 'target | advises("includes the container db"), advises("container web")'
}

@test "containers that share a cgroup are told apart by their pid namespaces" {
	container_start --cgroup shop/both web calls 100
	container_start --cgroup shop/both db calls 30
	trace_start syscall-latency --cgroup "$SHOP" "${DIVIDED[@]}" --format json
	workload_run web db
	trace_stop
	expect "$COUNTS | is([[\"$SHOP\", 0], [\"db\", 30], [\"web\", 100]])"
}

# bats test_tags=core
@test "every probe tells them apart in a recording, and report says when one did not" {
	container_start --cgroup shop/web web cpu-split 200
	container_start --cgroup shop/db db naps 3
	record_start --with why,syscall-latency,stat --slower-than 1 --comm '*' --cgroup "$SHOP" "${DIVIDED[@]}" --no-store
	workload_run web db
	trace_stop
	report --view profile --by container
	expect 'target("web") | samples(passes("heavy")) | at_least(1)' "target(\"$SHOP\").samples | is(0)"
	refute_matches "$ERR" 'recorded as one'
	report --view offcpu -c db
	expect 'target | samples(passes("long_nap")) | is(3)'
	report --view why
	expect '[.targets[] | [.name, .threads]] | sort | is([["'"$SHOP"'", 0], ["db", 2], ["web", 1]])'

	record_start --with stat --cgroup "$SHOP"
	trace_stop
	report --by container
	assert_matches "$ERR" "inside $SHOP were recorded as one.*--by container"
}

@test "--by pod sums the containers of each pod in a cgroup" {
	local config=$BATS_TEST_TMPDIR/containers.conf pod

	printf '[containers]\ndefault_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]\n' >"$config"
	export CONTAINERS_CONF=$config
	engine_start podman solo calls 5
	for pod in front back; do
		podman pod create --name "$pod" --infra=false --share '' --cgroup-parent "$SANDBOX_CGROUP/podman"
		defer podman pod rm --force --time 0 "$pod"
	done
	ENGINE_OPTIONS='--pod front' engine_start podman web calls 100
	ENGINE_OPTIONS='--pod front' engine_start podman proxy calls 20
	ENGINE_OPTIONS='--pod back' engine_start podman db calls 30
	trace_start syscall-latency --cgroup "$SANDBOX_CGROUP/podman" --by pod --under "$SANDBOX_CGROUP" --format json
	workload_run solo web proxy db
	trace_stop
	expect "$COUNTS"' | map(select(.[1] > 0)) | is([["back", 30], ["front", 120], ["solo", 5]])'
}

@test "through serve, a tenant learns no name of a container below its own, and a wider reach does" {
	serve_start '[container monitor]' 'all = host'
	MOUNTS='{"destination": "/sys/fs/cgroup", "type": "cgroup", "source": "cgroup", "options": ["ro"]}' \
		tenant_start web calls 100
	tenant_start monitor calls
	container_start --cgroup web/below secret calls 30
	trace_inside web 0
	trace_start syscall-latency --cgroup / --by container --format json
	workload_run web secret
	trace_stop
	expect "$COUNTS"' | is([["/", 130]])'
	refute_matches "$OUT" secret
	refute_matches "$ERR" secret

	trace_inside monitor 0
	trace_start syscall-latency -c web --by container --format json
	workload_run web secret
	trace_stop
	expect "$COUNTS"' | is([["secret", 30], ["web", 100]])'
}

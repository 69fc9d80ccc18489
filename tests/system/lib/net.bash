# Servers and callers for net-latency. All traffic stays in the sandbox's network namespaces.

SOCKETS=$BATS_TEST_TMPDIR/sockets
PAIRS=()

# pair_start NAME PLACE OPTIONS...: the containers NAME-server and NAME-caller, of the workload
# `talk`. They share the folder /tmp/s. $LISTEN_AT is the server's place, if that differs.
pair_start() {
	mkdir -p "$SOCKETS"
	container_start --cgroup "pairs/$1-server" --bind "$SOCKETS:/tmp/s" "$1-server" \
		talk serve "${LISTEN_AT:-$2}" "${@:3}"
	container_start --cgroup "pairs/$1-caller" --bind "$SOCKETS:/tmp/s" "$1-caller" talk call "${@:2}"
	PAIRS+=("$1")
}

# One round of each pair. Then `report` has what each container measured, by its name.
pairs_run() {
	local name

	for name in "${PAIRS[@]}"; do
		workload_run "$name-caller" "$name-server"
	done
	for name in "${PAIRS[@]/%/-caller}" "${PAIRS[@]/%/-server}"; do
		echo "{\"$name\": $(<"$BOXES/$name/report")}"
	done | jq --slurp add >"$BATS_TEST_TMPDIR/reports"
	export REPORT=$BATS_TEST_TMPDIR/reports
}

# pairs_trace ARGS...: one round of each pair.
pairs_trace() {
	defer repeat_if_probes_were_skipped
	trace_start net-latency -c '*-server' -c '*-caller' --under "$SANDBOX_CGROUP" --format json "$@"
	pairs_run
	trace_stop
}

# Both ends of each pair show what they measured themselves.
expect_pairs_to_agree() {
	local name claims=('.lost | is({})')

	for name in "${PAIRS[@]}"; do
		claims+=("target(\"$name-caller\") | (.served | is([])), (peer | agrees_with(report[\"$name-caller\"]))"
			"target(\"$name-caller\") | peer.connects | is(if \"$name\" == \"udp\" then 0 else report[\"$name-caller\"].connects end)")
		[[ $name == udp ]] ||
			claims+=("target(\"$name-server\") | (.peers | is([])), (listener | agrees_with(report[\"$name-server\"]))")
	done
	expect "${claims[@]}"
}

# network_create NAME: a network namespace with a loopback device, at /run/netns/NAME.
network_create() {
	need_command ip
	ip netns add "$1"
	defer ip netns delete "$1"
	ip -n "$1" link set lo up
}

# resolver_start NAME LIBC NAMES...: the workload `resolve`, whose name server is 127.0.0.53.
resolver_start() {
	printf '%s\n' 'nameserver 127.0.0.53' 'options timeout:1 attempts:1' >"$BATS_TEST_TMPDIR/resolv.conf"
	container_start --bind "$BATS_TEST_TMPDIR/resolv.conf:/etc/resolv.conf:ro" "$1" "resolve-$2" "${@:3}"
}

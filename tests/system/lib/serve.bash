# A server for one test, and its clients.

SOCKET=/run/ctbpf/ctbpf.sock
POLICY=$BATS_TEST_TMPDIR/policy
SERVER_LOG=$BATS_TEST_TMPDIR/server.log
CLIENT=$SANDBOX/client/ctbpf

# serve_start [POLICY_LINE...]: as $SERVER.
serve_start() {
	install -D "$BUILD/static/ctbpf" "$CLIENT"
	policy_write "$@"
	cgroup_exec "$SANDBOX_CGROUP/server" "$CTBPF" serve --policy "$POLICY" &>"$SERVER_LOG" 3>&- 4>&- &
	SERVER=$!
	defer serve_stop
	wait_until server_is_up_or_over
	assert_matches "$SERVER_LOG" '^Serving on'
}

server_is_up_or_over() {
	grep -qs '^Serving on' "$SERVER_LOG" || process_has_ended "$SERVER"
}

serve_stop() {
	[[ -n ${BATS_TEST_COMPLETED-} ]] || cat "$SERVER_LOG"
	kill -CONT "$SERVER" 2>/dev/null || true
	daemon_stop "$SERVER"
	rm -rf "${SOCKET%/*}"
}

policy_write() {
	printf '%s\n' "${@:-[default]}" >"$POLICY"
	chmod 644 "$POLICY"
}

# policy_reload PATTERN LINE...: waits for the log to say so.
policy_reload() {
	local before

	before=$(grep -cE "$1" "$SERVER_LOG") || true
	policy_write "${@:2}"
	kill -HUP "$SERVER"
	wait_until log_has_more "$1" "$before"
}

log_has_more() {
	(($(grep -cE "$1" "$SERVER_LOG") > $2))
}

# tenant_start [OPTIONS] NAME COMMAND...: a container with the socket's folder and the client.
tenant_start() {
	container_start --bind "${SOCKET%/*}:${SOCKET%/*}:ro" --bind "${CLIENT%/*}:/client:ro" "$@"
}

# trace_inside NAME [UID]: from now on ctbpf runs there, with no capability.
# shellcheck disable=SC2034 # trace.bash reads it
trace_inside() {
	TRACER_COMMAND=(runc exec --user "${2:-1000}" --env GATE= "$1" /client/ctbpf)
}

# trace_as_user UID: from now on ctbpf runs on the host, as that user.
# shellcheck disable=SC2034 # trace.bash reads it
trace_as_user() {
	TRACER_COMMAND=(setpriv --reuid "$1" --regid "$1" --clear-groups "$CLIENT")
}

# visit NAME MODE ARGS...: the workload `visitor`, in that container.
visit() {
	runc exec "$1" visitor "$SOCKET" "${@:2}" </dev/null
}

# How many BPF programs, maps and links the server and its sessions hold.
server_bpf_count() {
	local pid

	for pid in $(<"$CGROUP_MOUNT$SANDBOX_CGROUP/server/cgroup.procs"); do
		find "/proc/$pid/fd" -lname 'anon_inode:*bpf*' 2>/dev/null
	done | wc -l
}

server_is_idle() {
	[[ $(<"$CGROUP_MOUNT$SANDBOX_CGROUP/server/cgroup.procs") == "$SERVER" && $(server_bpf_count) == 0 ]]
}

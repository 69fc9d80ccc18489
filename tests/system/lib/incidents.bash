# Services that talk to each other, each in a container, in the sandbox's network namespace.

# service_start [OPTIONS] NAME COMMAND...: returns when it has created /run/box/ready.
service_start() {
	local options=()

	while [[ $1 == --* ]]; do
		options+=("$1" "$2") && shift 2
	done
	debian_start --cgroup "$1" "${options[@]}" "$1" env PATH=/usr/bin:/usr/local/bin:/work "${@:2}"
	workload_wait_for "$1" ready
}

# script_start [OPTIONS] NAME SCRIPT ARGS...: one of tests/workloads/incidents.
script_start() {
	local options=()

	while [[ $1 == --* ]]; do
		options+=("$1" "$2") && shift 2
	done
	service_start "${options[@]}" "$1" python3 -B "/work/$2.py" "${@:3}"
}

# A fast one on port 7001, and one of 200 ms on port 7002.
backends_start() {
	script_start cache serve delay 7001 0
	script_start orders serve delay 7002 0.2
}

# load_start THREADS PAUSE: on the port of the service under test, 8080.
load_start() {
	script_start load calls "${CALLS:-kept}" "$1" "$2" 8080
}

# Even a favoured sandbox waits for the slices of whatever else the machine runs, and `why` rightly
# says so. A test that fails is run again if that was its first finding.
repeat_if_disturbed() {
	if jq --exit-status --arg own "cgroup $SANDBOX_CGROUP/" '.targets[0].findings[0]
		| .neighbour == "host" and (.summary | contains($own) | not)' "$OUT" &>/dev/null; then
		# shellcheck disable=SC2034 # bats reads it
		BATS_TEST_RETRIES=2
	fi
}

# first_finding_is RULE PATTERN [CLAIM...]: of the container `web`. PATTERN is for its summary.
first_finding_is() {
	defer repeat_if_disturbed
	trace why --container web -d "${SECONDS_TRACED:-2}" --format json
	[[ -z ${SHOW_FINDINGS-} ]] || jq -r '.targets[].findings[] | "# \(.rule): \(.summary)"' "$OUT" >&3
	PATTERN=$2 expect "target.findings[0].rule | is(\"$1\")" loses_nothing \
		'target.findings[0].summary | judged(test(env.PATTERN); env.PATTERN)' "${@:3}"
}

# nothing_is_found [CLAIM...]
nothing_is_found() {
	first_finding_is nothing . 'target.findings | length | is(1)' "$@"
}

# postgres_start: as the container `web`, with the table `stock`. It listens on TCP and in $PGHOST.
postgres_start() {
	local programs=(/usr/lib/postgresql/*/bin) data=$BATS_TEST_TMPDIR/postgres

	need PostgreSQL test -x "${programs[-1]}/postgres"
	install -d -o nobody "$data"
	export PATH=${programs[-1]}:$PATH PGUSER=nobody PGDATABASE=postgres PGHOST=$BOXES/web/sockets
	mkdir -p "$PGHOST"
	chmod 777 "$PGHOST"
	# Its shared memory must not outlive it.
	CAPABILITIES='"CAP_SETUID", "CAP_SETGID", "CAP_SYS_ADMIN"' debian_start --cgroup web \
		--bind "$data:/tmp/data" --bind "$PGHOST:/tmp/sockets" web unshare --ipc setpriv --reuid nobody \
		--regid nogroup --clear-groups env PATH="${programs[-1]}:/usr/bin" LC_ALL=C sh -c \
		'initdb --no-sync -D /tmp/data && exec postgres -D /tmp/data -F -k /tmp/sockets -c dynamic_shared_memory_type=mmap'
	wait_until pg_isready --quiet
	psql --quiet -c 'CREATE TABLE stock AS SELECT 1 AS id, 0 AS sold'
}

# in_background COMMAND...: outside the container, until the test ends.
in_background() {
	cgroup_exec "$SANDBOX_CGROUP/clients" "$@" &>/dev/null 3>&- 4>&- &
}

# postgres_has COUNT CONDITION: on its sessions.
postgres_has() {
	(($(psql --no-align --tuples-only -c "SELECT count(*) FROM pg_stat_activity WHERE $2") >= $1))
}

# planted [OPTIONS] NAME WORKLOAD ARGS...: one that works until the test ends.
planted() {
	local name=1

	while [[ ${!name} == --* ]]; do
		((name += 2))
	done
	container_start "$@"
	workload_run "${!name}"
}

# start_over: ends the container `web`, for its healthy twin to take its place.
start_over() {
	runc delete --force web
	rm -r "${BOXES:?}/web"
	unset REPORT
}

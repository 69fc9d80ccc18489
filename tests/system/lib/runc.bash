# Containers under plain runc, the quickest runtime and so the tests' usual one.

# container_start [OPTIONS] NAME COMMAND...: returns when the workload waits at its gate.
#   --cgroup PATH      below $SANDBOX_CGROUP; by default NAME
#   --host-pids        no pid namespace of its own
#   --host-cgroups     no cgroup namespace of its own
#   --network NAME     in that namespace of `ip netns`, and not in the sandbox's
#   --rootfs DIR       in place of the usual image
#   --bind FROM:TO[:ro]  one more mount
#   --no-gate          COMMAND is no workload: do not wait for it
# $CAPABILITIES and $MOUNTS, lists in JSON without the brackets, give it more.
container_start() {
	local cgroup='' root=$ROOTFS mounts='' pid_namespace='{"type": "pid"},' gated=true
	local cgroup_namespace='{"type": "cgroup"},' network=''

	while [[ $1 == --* ]]; do
		case $1 in
		--cgroup) cgroup=$2 && shift ;;
		--host-pids) pid_namespace='' ;;
		--host-cgroups) cgroup_namespace='' ;;
		--network) network="{\"type\": \"network\", \"path\": \"/run/netns/$2\"}," && shift ;;
		--rootfs) root=$2 && shift ;;
		--bind) mounts+=", $(runc_bind_mount "$2")" && shift ;;
		--no-gate) gated=false ;;
		*) echo "container_start: unknown option $1" >&2 && return 1 ;;
		esac
		shift
	done

	local name=$1 box=$BOXES/$1
	box_create "$name"
	cat >"$box/config.json" <<-JSON
		{
			"ociVersion": "1.0.2",
			"root": {"path": "$root", "readonly": true},
			"process": {
				"args": [$(json_strings "${@:2}")],
				"env": ["PATH=/bin:/usr/bin", "GATE=/run/box"],
				"cwd": "/",
				"capabilities": {
					"bounding": [${CAPABILITIES-}],
					"permitted": [${CAPABILITIES-}],
					"effective": [${CAPABILITIES-}]
				},
				"user": {"uid": 0, "gid": 0}
			},
			"mounts": [
				{"destination": "/proc", "type": "proc", "source": "proc"},
				{"destination": "/dev", "type": "tmpfs", "source": "tmpfs"},
				{"destination": "/tmp", "type": "tmpfs", "source": "tmpfs"},
				$(runc_bind_mount "$box:/run/box")$mounts${MOUNTS:+, $MOUNTS}
			],
			"linux": {
				"cgroupsPath": "$SANDBOX_CGROUP/${cgroup:-$name}",
				"namespaces": [$pid_namespace $cgroup_namespace $network {"type": "mount"}]
			}
		}
	JSON

	if ! runc run --detach --bundle "$box" --pid-file "$box/pid" "$name" \
		</dev/null &>"$box/log" 3>&- 4>&-; then
		cat "$box/log" >&2
		return 1
	fi
	if $gated; then
		workload_wait_for "$name" ready
	fi
}

# container_exec NAME COMMAND...: a workload run this way has no gate, and works at once.
container_exec() {
	runc exec --env GATE= "$@" </dev/null
}

runc_bind_mount() {
	local from to mode

	IFS=: read -r from to mode <<<"$1"
	printf '{"source": "%s", "destination": "%s", "options": ["rbind", "%s"]}' \
		"$from" "$to" "${mode:-rw}"
}

json_strings() {
	local text separator=''

	for text; do
		text=${text//\\/\\\\}
		printf '%s"%s"' "$separator" "${text//\"/\\\"}"
		separator=', '
	done
}

# Containers under podman and Docker, with their state in the sandbox's own /run and /var/lib.

podman() {
	command podman --runtime runc --cgroup-manager cgroupfs --events-backend file "$@" 3>&- 4>&-
}

# engine_start podman|docker NAME WORKLOAD ARGS...: as container_start.
engine_start() {
	local engine=$1 name=$2 box=$BOXES/$2

	need_command "$engine"
	if ! "$engine" image inspect localhost/workloads &>/dev/null; then
		image_as_tar | "$engine" import - localhost/workloads
	fi

	box_create "$name"
	# The default limits are higher than a root without CAP_SYS_RESOURCE may set.
	"$engine" run --detach --name "$name" --pull never --network none \
		--cgroup-parent "$SANDBOX_CGROUP/$engine" \
		--ulimit nofile=1024:1024 --ulimit nproc=4096:4096 \
		--volume "$box:/run/box" --env GATE=/run/box \
		localhost/workloads "/bin/$3" "${@:4}" >"$box/id"
	defer engine_remove "$engine" "$(id_of "$name")"
	"$engine" inspect --format '{{.State.Pid}}' "$name" >"$box/pid"
	workload_wait_for "$name" ready
}

# id_of NAME: the full id that the engine gave it.
id_of() {
	echo "$(<"$BOXES/$1/id")"
}

engine_remove() {
	"$1" kill "$2" &>/dev/null || true
	"$1" rm --force "$2" >/dev/null
}

# dockerd_start [OPTIONS]: a daemon for this test alone.
dockerd_start() {
	local log=$BATS_TEST_TMPDIR/dockerd.log config=$BATS_TEST_TMPDIR/containerd.toml

	need_command dockerd containerd docker

	# Left to dockerd, containerd would create /opt/containerd.
	cat >"$config" <<-TOML
		version = 2
		disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]
	TOML
	daemon_start "$log" containerd --config "$config"
	wait_until test -S /run/containerd/containerd.sock

	daemon_start "$log" dockerd --containerd /run/containerd/containerd.sock \
		--exec-opt native.cgroupdriver=cgroupfs --cgroup-parent "$SANDBOX_CGROUP/docker" \
		--iptables=false --ip6tables=false --bridge=none --ip-forward=false --ip-masq=false "$@"
	wait_until daemon_logged_or_ended "$log" 'API listen on' $!
	assert_matches "$log" 'API listen on'
}

# daemon_start LOG COMMAND...
daemon_start() {
	cgroup_exec "$SANDBOX_CGROUP/daemons" "${@:2}" &>>"$1" 3>&- 4>&- &
	defer daemon_stop $!
}

daemon_stop() {
	process_has_ended "$1" || kill -TERM "$1"
	wait_until process_has_ended "$1"
}

daemon_logged_or_ended() {
	grep -q "$2" "$1" || process_has_ended "$3"
}

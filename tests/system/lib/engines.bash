# Containers under podman, Docker and containerd, with their state in the sandbox's own /run and /var/lib.

podman() {
	command podman --runtime runc --cgroup-manager cgroupfs --events-backend file "$@" 3>&- 4>&-
}

# From now on podman is version 5, with a store of its own.
use_podman_5() {
	local programs=${CTBPF_DEV_CACHE:-/var/cache/ctbpf-dev}/podman/bin own=$SANDBOX/podman-5 folder

	need 'podman 5' test -x "$programs/podman"
	mkdir -p "$own"
	ln -sf "$programs/podman" "$own/"
	PATH=$own:$PATH
	cat >"$own/conf" <<-TOML
		containers.default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
		network = { network_backend = "netavark", network_config_dir = "/dev/shm/networks" }
	TOML
	export CONTAINERS_CONF_OVERRIDE=$own/conf
	for folder in /var/lib/containers /run/containers /run/libpod /dev/shm; do
		mkdir -p "$folder"
		mount -t tmpfs podman "$folder"
		defer umount --recursive --lazy "$folder"
	done
}

# engine_start podman|docker NAME WORKLOAD ARGS...: as container_start.
# $ENGINE_OPTIONS, a list of words, goes to `run`.
engine_start() {
	local engine=$1 name=$2 box=$BOXES/$2 options

	read -ra options <<<"${ENGINE_OPTIONS-}"
	need_command "$engine"
	if ! "$engine" image inspect localhost/workloads &>/dev/null; then
		image_as_tar | "$engine" import - localhost/workloads
	fi

	box_create "$name"
	# The default limits are higher than a root without CAP_SYS_RESOURCE may set.
	"$engine" run --detach --name "$name" --pull never --network none \
		--cgroup-parent "$SANDBOX_CGROUP/$engine" \
		--ulimit nofile=1024:1024 --ulimit nproc=4096:4096 \
		--volume "$box:/run/box" --env GATE=/run/box "${options[@]}" \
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

# containerd_start [OPTIONS]: a daemon for this test alone, as $CONTAINERD.
# shellcheck disable=SC2120 # tests pass them
containerd_start() {
	local config=$BATS_TEST_TMPDIR/containerd.toml

	need_command containerd ctr
	# The plugin 'opt' would create /opt/containerd.
	cat >"$config" <<-TOML
		version = 2
		disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]
	TOML
	daemon_start "$BATS_TEST_TMPDIR/containerd.log" containerd --config "$config" "$@"
	export CONTAINERD=$!
	wait_until test -S /run/containerd/containerd.sock
}

# ctr_start NAMESPACE BOX ID [OPTIONS]: the workload `calls 1000`, under containerd.
ctr_start() {
	local box=$BOXES/$2 ctr=(ctr --namespace "$1")

	image_as_archive localhost/workloads:latest | "${ctr[@]}" images import - >/dev/null
	box_create "$2"
	"${ctr[@]}" run --detach --null-io --cgroup "$SANDBOX_CGROUP/containerd/$2" --env GATE=/run/box \
		--mount "type=bind,src=$box,dst=/run/box,options=rbind:rw" --pid-file "$box/pid" "${@:4}" \
		localhost/workloads:latest "$3" /bin/calls 1000
	defer "${ctr[@]}" containers delete "$3"
	defer "${ctr[@]}" tasks delete --force "$3"
	workload_wait_for "$2" ready
}

# image_as_archive NAME: busybox and the workload `calls`, as `docker save` would write them.
image_as_archive() (
	cd "$(mktemp -d)" || exit
	tar -C "$ROOTFS" -cf layer.tar --no-recursion bin bin/{busybox,sh,sleep,calls} run run/box
	jq -n --arg layer "sha256:$(sha256sum <layer.tar | cut -d' ' -f1)" \
		--arg architecture "$(dpkg --print-architecture)" \
		'{os: "linux", $architecture, config: {Cmd: ["/bin/sleep", "1000000"]},
			rootfs: {type: "layers", diff_ids: [$layer]}}' >config.json
	jq -n --arg name "$1" '[{Config: "config.json", RepoTags: [$name], Layers: ["layer.tar"]}]' >manifest.json
	tar -c config.json manifest.json layer.tar
)

# dockerd_start [OPTIONS]: a daemon for this test alone, as $DOCKERD.
dockerd_start() {
	local log=$BATS_TEST_TMPDIR/dockerd.log

	need_command dockerd docker
	containerd_start
	daemon_start "$log" dockerd --containerd /run/containerd/containerd.sock \
		--exec-opt native.cgroupdriver=cgroupfs --cgroup-parent "$SANDBOX_CGROUP/docker" \
		--iptables=false --ip6tables=false --bridge=none --ip-forward=false --ip-masq=false "$@"
	export DOCKERD=$!
	wait_until daemon_logged_or_ended "$log" 'API listen on' $!
	assert_matches "$log" 'API listen on'
}

# daemon_start LOG COMMAND...
daemon_start() {
	cgroup_exec "$SANDBOX_CGROUP/daemons" "${@:2}" &>>"$1" 3>&- 4>&- &
	defer daemon_stop $!
}

# daemon_hang PID: until the test ends.
daemon_hang() {
	kill -STOP "$1"
	defer kill -CONT "$1"
}

daemon_stop() {
	process_has_ended "$1" || kill -TERM "$1"
	wait_until process_has_ended "$1"
}

daemon_logged_or_ended() {
	grep -q "$2" "$1" || process_has_ended "$3"
}

# Containers of the user nobody, who has a session's runtime directory but no cgroup of their own.

USER_ID=65534
USER_RUN=/run/user/$USER_ID
USER_HOME=$SANDBOX/user

user_create() {
	install -d -o "$USER_ID" -g "$USER_ID" -m 700 "$USER_RUN" "$USER_HOME"
	defer rm -rf "$USER_RUN" "$USER_HOME"
}

# as_user COMMAND...: in the cgroup of the user's session, which ends with the test.
as_user() (
	cd / || exit
	cgroup_exec "$SANDBOX_CGROUP/session" setpriv --reuid "$USER_ID" --regid "$USER_ID" \
		--clear-groups env -u TMPDIR HOME="$USER_HOME" XDG_RUNTIME_DIR="$USER_RUN" "$@" 3>&- 4>&-
)

user_podman() {
	as_user podman --runtime runc --cgroup-manager cgroupfs --events-backend file \
		--storage-driver vfs --log-level error "$@"
}

# Only the sandbox sees them.
user_add_ids() {
	local file

	need_command newuidmap
	echo "nobody:200000:65536" >"$BATS_TEST_TMPDIR/ids"
	chmod 644 "$BATS_TEST_TMPDIR/ids"
	for file in /etc/subuid /etc/subgid; do
		mount --bind "$BATS_TEST_TMPDIR/ids" "$file"
		defer umount "$file"
	done
}

# Gives the user an image, and more ids.
rootless_podman_prepare() {
	need_command podman
	# The sandbox's own, where podman keeps its locks.
	chmod 1777 /dev/shm
	user_add_ids
	tar -C "$ROOTFS" -c bin/calls | user_podman import - localhost/workloads
}

# rootless_start NAME [OPTIONS]: the workload `calls 1000`, under the user's podman.
rootless_start() {
	local box=$BOXES/$1

	box_create "$1"
	chmod -R a+rwX "$box"
	user_podman run --detach --name "$1" --network none --ulimit nofile=1024:1024 \
		--volume "$box:/run/box" --env GATE=/run/box "${@:2}" localhost/workloads \
		/bin/calls 1000 >"$box/id"
	user_podman inspect --format '{{.State.Pid}}' "$1" >"$box/pid"
	workload_wait_for "$1" ready
}

# user_daemon_start SCRIPT: runs it in the user's own namespaces, as the engines' rootless scripts do.
user_daemon_start() {
	need_command rootlesskit
	user_add_ids
	as_user rootlesskit --state-dir "$USER_RUN/kit" --copy-up /etc --copy-up /run --copy-up /var/lib \
		--propagation rslave sh -ec "rm -f /run/docker /run/containerd /var/lib/containerd; $1" \
		&>"$BATS_TEST_TMPDIR/daemon.log" 3>&- 4>&- &
	defer cgroup_destroy "$SANDBOX_CGROUP/session"
}

# user_claim ID PID [CGROUP_DIRECTORY]: a state file of runc's, written by the user.
user_claim() {
	as_user mkdir -p "$USER_RUN/runc/$1"
	jq -n --argjson pid "$2" --argjson start "$(sed 's/.*) //' "/proc/$2/stat" | cut -d' ' -f20)" \
		--arg cgroup "${3-}" '{init_process_pid: $pid, init_process_start: $start,
			cgroup_paths: {"": $cgroup}, config: {}}' |
		as_user dd status=none of="$USER_RUN/runc/$1/state.json"
}

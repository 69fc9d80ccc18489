#!/usr/bin/env bats
# Users' containers. Their state files are their input, and not root's.

load lib/harness
load lib/listing
load lib/rootless

prepare() {
	user_create
}

# The workload `calls`, as the user.
user_process_start() {
	box_create "$1"
	chmod -R a+rwX "$BOXES/$1"
	GATE=$BOXES/$1 cgroup_exec "$SANDBOX_CGROUP/$1" setpriv --reuid "$USER_ID" "$ROOTFS/bin/calls" \
		&>"$BOXES/$1/log" 3>&- 4>&- &
	echo $! >"$BOXES/$1/pid"
	workload_wait_for "$1" ready
}

@test "rootless podman: containers are listed by name, under any id of the user's" {
	rootless_podman_prepare
	rootless_start web --label tier=front
	rootless_start db --user 1000
	list
	expect_listed web db
	expect "target(\"web\") | [.id, .runtime, .pid, .labels.tier, .cgroup] |
			is([\"$(id_of web)\", \"podman\", $(pid_of web), \"front\", null])" \
		"target(\"db\").pid | is($(pid_of db))"
}

@test "a user's files can claim only their own process, and only their own cgroup" {
	process_start roots calls
	user_process_start own
	user_claim stolen "$(pid_of roots)"
	user_claim web "$(pid_of own)" "$CGROUP_MOUNT$SANDBOX_CGROUP/own"
	list
	expect_listed web
	expect "target(\"web\") | [.id, .cgroup] | is([\"user-$USER_ID/web\", null])"

	chown "$USER_ID" "$CGROUP_MOUNT$SANDBOX_CGROUP/own"
	list
	expect "target(\"web\").cgroup | is(\"$SANDBOX_CGROUP/own\")"
}

@test "a user's state is not read from a FIFO, through a link, or past a limit" {
	local state=$USER_RUN/runc

	user_process_start own
	user_claim linked "$(pid_of own)"
	as_user mv "$state/linked/state.json" "$USER_HOME/state.json"
	as_user ln -s "$USER_HOME/state.json" "$state/linked/state.json"
	as_user ln -s "$USER_HOME" "$state/folder"
	as_user mkdir "$state/fifo"
	as_user mkfifo "$state/fifo/state.json"
	user_claim large "$(pid_of own)"
	head -c 5M /dev/zero | tr '\0' ' ' >>"$state/large/state.json"
	user_claim foreign "$(pid_of own)"
	chown root "$state/foreign/state.json"
	list
	expect_listed
}

@test "rootless podman: with no cgroup, a container is traced by its pid namespace, unless it shares it" {
	rootless_podman_prepare
	rootless_start web
	rootless_start db
	trace_start syscall-latency --container web --format json
	workload_run web db
	trace_stop
	expect 'target | [.name, calls("getsid")] | is(["web", 1000])'

	rootless_start guest --pid container:web
	rootless_start open --pid host
	trace_fails 1 'cannot be told apart' syscall-latency --container web
	trace_fails 1 'cannot be told apart' syscall-latency --container guest
	trace_fails 1 'cannot be told apart' syscall-latency --container open
}

@test "rootless Docker: a container has its name, image and labels, and no pod of Kubernetes" {
	need_command dockerd docker
	# The home is below /run, which has only links in there, and runc wants a path with none.
	user_daemon_start "rm $SANDBOX; mkdir $SANDBOX; mount --rbind /run/.ro*/${SANDBOX##*/} $SANDBOX
		exec dockerd --storage-driver vfs --iptables=false --bridge=none --ip-forward=false"
	export DOCKER_HOST=unix://$USER_RUN/docker.sock
	wait_until grep -q 'API listen on' "$BATS_TEST_TMPDIR/daemon.log"
	tar -C "$ROOTFS" -c bin/calls | docker import - localhost/workloads
	box_create web
	chmod -R a+rwX "$BOXES/web"
	docker run --detach --name web --network none --volume "$BOXES/web:/run/box" --env GATE=/run/box \
		--label io.kubernetes.pod.namespace=shop --label io.kubernetes.pod.name=web \
		localhost/workloads /bin/calls 1000
	docker inspect --format '{{.State.Pid}}' web >"$BOXES/web/pid"
	unset DOCKER_HOST
	workload_wait_for web ready
	list
	expect 'target("web") | [.runtime, .image, .pod, .labels["io.kubernetes.pod.name"]] |
		is(["rootless-docker", "localhost/workloads", null, "web"])'
	expect_traced web web
}

@test "rootless containerd: a container has nerdctl's name, its image and its labels" {
	local data=$USER_HOME/.local/share ctr

	need_command containerd ctr
	echo 'disabled_plugins = ["cri", "opt"]' >"$USER_HOME/containerd.toml"
	user_daemon_start "mkdir -p $USER_RUN/containerd /run/containerd $data/containerd /var/lib/containerd
		mount --bind $USER_RUN/containerd /run/containerd
		mount --bind $data/containerd /var/lib/containerd
		exec containerd --config $USER_HOME/containerd.toml"
	wait_until test -S "$USER_RUN/containerd/containerd.sock"
	ctr=(as_user nsenter --user --mount --preserve-credentials --target "$(<"$USER_RUN/kit/child_pid")" ctr)
	image_as_archive localhost/workloads:latest | "${ctr[@]}" images import --snapshotter native -
	box_create web
	chmod -R a+rwX "$BOXES/web"
	"${ctr[@]}" run --detach --null-io --snapshotter native --cgroup '' --cpu-shares 0 --env GATE=/run/box \
		--mount "type=bind,src=$BOXES/web,dst=/run/box,options=rbind:rw" --pid-file "$BOXES/web/pid" \
		--label nerdctl/name=web --label tier=front \
		--annotation "nerdctl/state-dir=$data/nerdctl/1935db59/containers/default/one" \
		localhost/workloads:latest one /bin/calls 1000
	workload_wait_for web ready
	list
	expect "target(\"web\") | [.id, .runtime, .image, .labels.tier] |
		is([\"user-$USER_ID/default/one\", \"rootless-containerd\", \"localhost/workloads:latest\", \"front\"])"
	expect_traced web web
}

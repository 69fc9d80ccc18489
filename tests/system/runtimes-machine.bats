#!/usr/bin/env bats
# Runtimes that need pure cgroup v2, systemd or the top of the cgroup tree: only in --full.
# bats file_tags=machine

load lib/harness
load lib/listing

prepare() {
	need_whole_machine
}

# machine_root NAME: a root file system whose workload finds its box.
machine_root() {
	box_create "$1"
	mkdir -p "$SANDBOX/machine"/{bin,usr,etc,dev,proc,sys,box}
	touch "$SANDBOX/machine/etc/os-release"
	cp "$ROOTFS/bin/calls" "$SANDBOX/machine/bin/"
}

@test "crun: a container is listed and traced" {
	need_command crun
	# shellcheck disable=SC2317 # container_start calls it
	runc() { crun "$@"; }
	container_start web calls 1000
	defer crun delete --force web
	list
	expect_listed web
	expect "target(\"web\") | [.runtime, .pid, .cgroup] | is([\"crun\", $(pid_of web), \"$SANDBOX_CGROUP/web\"])"
	expect_traced web web
}

@test "podman on crun and systemd: conmon is not part of the container" {
	local podman=(command podman --runtime crun --cgroup-manager systemd --events-backend file) cgroup

	need_command podman crun
	scratch_mount /var/lib/containers
	tar -C "$ROOTFS" -c bin/calls | "${podman[@]}" import - localhost/workloads
	box_create web
	"${podman[@]}" run --detach --name web --network none --volume "$BOXES/web:/run/box" \
		--env GATE=/run/box --pidfile "$BOXES/web/pid" localhost/workloads /bin/calls 1000 \
		>"$BOXES/web/id" 3>&- 4>&-
	defer "${podman[@]}" rm --force --time 0 web
	workload_wait_for web ready
	list
	expect_listed web
	expect "target(\"web\") | [.runtime, (.cgroup | startswith(\"/machine.slice/libpod-$(id_of web).scope\"))] |
		is([\"podman\", true])"
	cgroup=$(jq -r '.targets[] | select(.name == "web").cgroup' "$OUT")
	assert_equal "$(grep -rh --include cgroup.procs . "$CGROUP_MOUNT$cgroup")" "$(pid_of web)"
	expect_traced web web
}

@test "LXC: a container is listed and traced, without its monitor" {
	need_command lxc-start
	machine_root web
	mkdir -p /var/lib/lxc/web
	cat >/var/lib/lxc/web/config <<-END
		lxc.rootfs.path = $SANDBOX/machine
		lxc.net.0.type = empty
		lxc.apparmor.profile = unchanged
		lxc.mount.entry = $BOXES/web box none bind 0 0
		lxc.environment = GATE=/box
		lxc.init.cmd = /bin/calls 1000
	END
	lxc-start --name web --logfile "$BOXES/web/log" 3>&- 4>&- || fail "$(<"$BOXES/web/log")"
	defer lxc-stop --kill --name web
	lxc-info --name web --pid --no-humanize >"$BOXES/web/pid"
	workload_wait_for web ready
	cgroup_move /lxc.payload.web/init.scope "$(pid_of web)"
	mkdir "$CGROUP_MOUNT/lxc.payload.web/lxc.payload.forged"
	list
	expect_listed web
	expect "target(\"web\") | [.runtime, .pid, .cgroup] | is([\"lxc\", $(pid_of web), \"/lxc.payload.web\"])"
	expect_traced web web
}

@test "systemd-nspawn: a machine is listed and traced, without its supervisor" {
	need_command systemd-nspawn machinectl
	machine_root web-1
	systemctl start dbus
	daemon_start "$BOXES/web-1/log" systemd-nspawn --machine web-1 --directory "$SANDBOX/machine" \
		--console pipe --bind "$BOXES/web-1:/box" --setenv GATE=/box /bin/calls 1000
	wait_until file_exists_or_process_ended "$BOXES/web-1/ready" $!
	machinectl show --property Leader --value web-1 >"$BOXES/web-1/pid" || fail "$(<"$BOXES/web-1/log")"
	list
	expect_listed web-1
	expect "target(\"web-1\") | [.runtime, .pid, .cgroup] |
		is([\"nspawn\", $(pid_of web-1), \"/machine.slice/machine-web\\\\x2d1.scope/payload\"])"
	expect_traced web-1 web-1
	workload_quit web-1
}

@test "Docker: a daemon that waits to be started by its socket is left asleep" {
	need "Docker's units" systemctl start docker.socket
	list
	expect '.trouble | is(null)'
	assert_equal "$(systemctl show --property ActiveState --value docker.service)" inactive
}

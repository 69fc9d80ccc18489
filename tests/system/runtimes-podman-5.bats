#!/usr/bin/env bats
# podman 5, whose database is SQLite.

load lib/harness
load lib/listing
load lib/rootless

prepare() {
	use_podman_5
}

# The infra container is named as Quadlet does it.
shop_start() {
	engine_start podman solo calls
	podman pod create --name shop --label team=sales --network none --share ipc \
		--infra-name shop-infra --infra-image localhost/workloads --infra-command '/bin/sleep 1000' \
		--cgroup-parent "$SANDBOX_CGROUP/podman"
	defer podman pod rm --force --time 0 shop
	ENGINE_OPTIONS='--pod shop --label tier=front' engine_start podman web calls 1000
}

expect_shop() {
	list
	expect_listed solo web
	expect 'target("web") | [.pod, .labels.tier, .labels.team] | is(["shop", "front", "sales"])' \
		'target("solo").pod | is(null)'
	trace_round web syscall-latency --pod shop --format json
	expect 'target | [.name, calls("getsid")] | is(["web", 1000])'
}

@test "podman 5: a pod is selected by its name, and its infra container is left out" {
	shop_start
	[[ -s /var/lib/containers/storage/db.sql ]]
	expect_shop
}

@test "podman 5: so it is with a transient store" {
	podman() {
		command podman --transient-store --runtime runc --cgroup-manager cgroupfs --events-backend file "$@" 3>&- 4>&-
	}
	shop_start
	[[ -s /run/containers/storage/db.sql ]]
	expect_shop
}

@test "podman 5: the containers of a user with no login are found" {
	local sessionless=/tmp/storage-run-$USER_ID

	user_create
	mkdir "$sessionless" || skip "needs no $sessionless of the machine's"
	defer rmdir "$sessionless"
	mount -t tmpfs -o "uid=$USER_ID,mode=700" user "$sessionless"
	defer umount --recursive --lazy "$sessionless"
	rmdir "$USER_RUN"
	USER_RUN=''
	rootless_podman_prepare
	rootless_start web --label tier=front
	list
	expect_listed web
	expect 'target("web").labels.tier | is("front")'
	expect_traced web web
}

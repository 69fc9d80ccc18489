#!/usr/bin/env bats
# What is learnt from containerd, Docker and podman, also while their daemons hang.

load lib/harness
load lib/listing

@test "containerd: containers have their image and labels, and namespaces keep them apart" {
	containerd_start --root /var/lib/moved
	ctr_start default web web --label tier=front
	ctr_start staging other web
	daemon_hang "$CONTAINERD"
	list
	expect_listed web web
	expect "[.targets[] | select(.name == \"web\") | [.id, .runtime, .image, .labels.tier, .pid]] | is([
		[\"staging/web\", \"containerd\", \"localhost/workloads:latest\", null, $(pid_of other)],
		[\"web\", \"containerd\", \"localhost/workloads:latest\", \"front\", $(pid_of web)]])"
	expect_traced other staging/web web
}

@test "containerd: a task is found by its pid file when runc's state is elsewhere" {
	containerd_start
	ctr_start default web web --runc-root /run/elsewhere
	container_start --cgroup namesake db calls
	mv /run/runc/db /run/runc/web
	trace_fails 1 ambiguous syscall-latency --container web
	expect_traced web containerd://web
}

@test "containerd: pid files are found where distributions keep them, after a step of the clock" {
	local state

	for state in /run/k3s/containerd /run/k0s/containerd; do
		mkdir -p "${state%/*}"
		ln -s /run/containerd.moved "$state"
		defer rm "$state"
		[[ -n ${CONTAINERD-} ]] || {
			containerd_start --state /run/containerd.moved
			ctr_start default web web --runc-root /run/elsewhere
		}
		# As it looks when the clock has been set forward by an hour.
		touch --date '1 hour ago' "$state"/*.task/default/web/init.pid
		expect_traced web web
		ln -sfn absent "$state"
	done
}

@test "CTBPF_HOST_ROOT: with no mount of the host's, containers have their names and labels" {
	containerd_start --root /var/lib/moved
	ctr_start default web web --label tier=front
	trace_without /var/lib /run/containerd
	list
	expect_listed
	TRACER_COMMAND=(env "CTBPF_HOST_ROOT=/proc/$$/root" "${TRACER_COMMAND[@]}")
	list
	expect 'target("web") | [.image, .labels.tier] | is(["localhost/workloads:latest", "front"])'
	expect_traced web web

	trace_through env CTBPF_HOST_ROOT=/absent
	trace_fails 1 'cannot read /absent, which CTBPF_HOST_ROOT names' syscall-latency --container web
}

@test "CTBPF_HOST_ROOT: in a container like the DaemonSet's, another is found and traced" {
	containerd_start
	ctr_start default web web
	CAPABILITIES=$(json_strings CAP_{BPF,PERFMON,SYS_PTRACE,DAC_READ_SEARCH,SYS_ADMIN}) \
		MOUNTS='{"destination": "/sys", "type": "sysfs", "source": "sysfs", "options": ["ro"]},
			{"destination": "/sys/fs/cgroup", "source": "/sys/fs/cgroup", "options": ["rbind", "ro"]}' \
		container_start --host-pids --bind "$(realpath "$BUILD/static/ctbpf"):/tmp/ctbpf:ro" tracer calls
	TRACER_COMMAND=(runc exec --env "CTBPF_HOST_ROOT=/proc/$$/root" tracer /tmp/ctbpf)
	expect_traced web web
}

@test "containerd: labels are read from a database of many pages" {
	local index labels=()

	containerd_start
	for index in {100..299}; do
		labels+=(--label "key$index=$(printf "$index%.0s" {1..100})")
	done
	ctr_start default web web "${labels[@]}"
	list
	expect '[target("web").labels | to_entries[] | select(.value == .key[3:] * 100)] | length | is(200)'
}

@test "Docker: files answer while the daemon hangs, and the socket when they are out of reach" {
	local described

	dockerd_start --data-root /var/lib/moved
	ENGINE_OPTIONS='--label tier=front' engine_start docker web calls 1000
	described="target(\"web\") | [.id, .runtime, .image, .labels, .pid, .cgroup] | is([\"$(id_of web)\",
		\"docker\", \"localhost/workloads\", {tier: \"front\"}, $(pid_of web), \"$SANDBOX_CGROUP/docker/$(id_of web)\"])"

	trace_without /var/lib /run/docker /run/containerd
	list
	expect "$described" '.trouble | is(null)'

	daemon_hang "$DOCKERD"
	list
	expect_listed
	expect '.trouble | test("Docker.*no answer")'

	trace_through env
	daemon_hang "$CONTAINERD"
	list
	expect_listed web
	expect "$described" '.trouble | is(null)'
}

@test "podman: a pod's containers have its name and labels, and its infra container is left out" {
	local config=$BATS_TEST_TMPDIR/containers.conf

	printf '[containers]\ndefault_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]\n' >"$config"
	export CONTAINERS_CONF=$config
	engine_start podman solo calls
	podman pod create --name shop --label team=sales --network none --share ipc --infra-name holder \
		--infra-image localhost/workloads --infra-command '/bin/sleep 1000' \
		--cgroup-parent "$SANDBOX_CGROUP/podman"
	defer podman pod rm --force --time 0 shop
	podman run --detach --name web --pod shop --label tier=front localhost/workloads /bin/sleep 1000
	list
	expect_listed solo web
	expect 'target("web") | [.pod, .labels.tier, .labels.team, .image] |
			is(["shop", "front", "sales", "localhost/workloads:latest"])' \
		'target("solo").pod | is(null)'
	trace_fails 1 'no container has' syscall-latency --container holder
}

@test "podman: a container is found by its pid file when runc's state is elsewhere" {
	engine_start podman web calls 1000
	mv "/run/runc/$(id_of web)" "$BATS_TEST_TMPDIR/state"
	defer mv "$BATS_TEST_TMPDIR/state" "/run/runc/$(id_of web)"
	expect_traced web web
}

# crio_bundle ID JQ_ANNOTATIONS: prints the path.
crio_bundle() {
	local bundle=/run/containers/storage/overlay-containers/$1/userdata

	mkdir -p "$bundle"
	jq -n "{annotations: ({\"io.container.manager\": \"cri-o\", \"io.kubernetes.pod.name\": \"web\",
		\"io.kubernetes.pod.namespace\": \"shop\"} + $2)}" >"$bundle/config.json"
	echo "$bundle"
}

@test "CRI-O: a container is named by the annotations of its bundle, with no pause container" {
	local id pause prefix=io.kubernetes.cri-o bundle name

	id=$(printf 'a%.0s' {1..64}) pause=$(printf 'b%.0s' {1..64})
	defer rm -rf /run/containers/storage/overlay-containers/{"$id","$pause"}
	process_start "crio-$id.scope" calls 1000
	process_start "crio-$pause.scope" calls
	bundle=$(crio_bundle "$pause" "{\"$prefix.ContainerType\": \"sandbox\",
		\"io.kubernetes.container.name\": \"POD\", \"$prefix.Labels\": ({tier: \"front\"} | tojson)}")
	pid_of "crio-$pause.scope" >"$bundle/pidfile"
	bundle=$(crio_bundle "$id" "{\"$prefix.ContainerType\": \"container\", \"$prefix.SandboxID\": \"$pause\",
		\"io.kubernetes.container.name\": \"app\", \"$prefix.ImageName\": \"shop:1\"}")
	name=crio-$id.scope
	pid_of "$name" >"$bundle/pidfile"
	list
	expect_listed app
	expect 'target("app") | [.runtime, .pod, .image, .labels] | is(["cri-o", "shop/web", "shop:1", {tier: "front"}])'
	expect_traced "$name" "cri-o://$id" app

	# A pid file from before the process, whatever its cgroup is called, is somebody else's.
	touch --date '1 minute ago' "$bundle/pidfile"
	list
	expect_listed
}

@test "Docker and podman: a container run with --rm for 100 ms has its name and exact counts" {
	local engine

	dockerd_start
	watch_start syscall-latency --all --format json
	for engine in docker podman; do
		image_as_tar | "$engine" import - localhost/brief
		"$engine" run --rm --name "in-$engine" --network none --cgroup-parent "$SANDBOX_CGROUP/$engine" \
			--ulimit nofile=1024:1024 --ulimit nproc=4096:4096 localhost/brief \
			/bin/sh -c '/bin/calls 300; /bin/sleep 0.1'
	done
	trace_stop
	expect '[.targets[] | [.name, .runtime, calls("getsid")]] |
		is([["in-docker", "docker", 300], ["in-podman", "podman", 300]])'
}

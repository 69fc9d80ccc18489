#!/usr/bin/env bats
# --container with podman and Docker.

load lib/harness
load lib/listing

# expect_found RUNTIME SELECTOR...: each one selects the container web, and its 1,000 calls.
expect_found() {
	local selector

	for selector in "${@:2}"; do
		trace_round web syscall-latency --container "$selector" --format json
		expect "target | [.id, .name, .runtime] | is([\"$(id_of web)\", \"web\", \"$1\"])" \
			'target | calls("getsid") | is(1000)'
	done
}

# expect_profiled ENGINE: names come through the overlay, and the trace ends with the container.
expect_profiled() {
	engine_start "$1" web cpu-split-dynamic 400
	trace_start profile --container web -F 999 --format json
	workload_run web
	workload_quit web
	trace_wait
	expect 'target | share(ends_in(["main", "heavy", "burn", "spin"])) | at_least(0.5)' \
		'target.state | is("ended")'
}

# expect_exec_counts ENGINE
expect_exec_counts() {
	trace_start syscall-latency --container web --format json
	"$1" exec --env GATE= web /bin/calls 200
	trace_stop
	expect 'target | calls("getsid") | is(200)'
}

move_docker_socket() {
	mv /run/docker.sock /run/elsewhere.sock
	defer mv /run/elsewhere.sock /run/docker.sock
}

@test "podman: a container is found by name, id and prefix, with what enters it" {
	local id

	engine_start podman web calls 1000
	id=$(id_of web)
	expect_found podman web "$id" "${id:0:12}"
	expect_exec_counts podman
}

@test "podman: a container is profiled from its own image" {
	expect_profiled podman
}

@test "podman: a container that has stopped is an error" {
	engine_start podman web calls
	workload_quit web
	podman wait web
	trace_fails 1 web syscall-latency --container web
}

@test "Docker: a container is found by name, id, prefix and docker://, with what enters it" {
	local id

	dockerd_start
	engine_start docker web calls 1000
	id=$(id_of web)
	expect_found docker web "$id" "${id:0:12}" "docker://$id"
	expect_exec_counts docker
}

@test "Docker: a container is profiled from its own image" {
	dockerd_start
	expect_profiled docker
}

@test "Docker: a container is found from the daemon's files when there is no socket" {
	dockerd_start
	engine_start docker web calls 1000
	move_docker_socket
	expect_found docker web
}

@test "Docker: with its files out of reach, a container is found through DOCKER_HOST" {
	dockerd_start
	engine_start docker web calls 1000
	move_docker_socket
	trace_without /var/lib /run/docker /run/containerd
	TRACER_COMMAND=(env DOCKER_HOST=unix:///run/elsewhere.sock "${TRACER_COMMAND[@]}")
	expect_found docker web
}

@test "a name that two runtimes use is ambiguous, and an id settles it" {
	local id

	engine_start podman db calls 1000
	id=$(id_of db)
	podman rename db web
	container_start web calls
	trace_fails 1 podman syscall-latency --container web
	assert_matches "$ERR" runc
	assert_matches "$ERR" "${id:0:12}"

	trace_round db syscall-latency --container "${id:0:12}" --format json
	expect 'target | calls("getsid") | is(1000)'
}

#!/usr/bin/env bats
# Code that is made at run time is named from /tmp/perf-PID.map: rightly, or not at all.

load lib/harness

# Words for claims. The workload's comm is the right name of its code.
# shellcheck disable=SC2016
JIT='def jit: [.frames[] | select(.kind == "jit") | .name];
	def named($name): samples(jit == [$name]);
	def right: samples(jit == [.comm]);
	def wrong: samples(jit - [.comm, null] != []);
	def advises($text): .advice | any(test($text));'

expect_jit() {
	local claims=("${@/#/$JIT }")

	expect "${claims[@]}"
}

map_of() {
	echo "/proc/$(pid_of "$1")/root/tmp/perf-1.map"
}

# start_quiet NAME [TEXT]: a container whose code is named by nothing but TEXT, as printf's %b.
start_quiet() {
	container_start "$1" jit quiet 60
	SCOPE+=(--container "$1")
	STARTED+=("$1")
	(($# == 1)) || printf '%b' "$2" >"$(map_of "$1")"
}

profile_started() {
	trace_start profile "${SCOPE[@]}" -F 999 --format json "$@"
	workload_run "${STARTED[@]}"
	trace_stop
}

@test "the map is the container's own, under the pid that the process sees" {
	start_quiet web '10000000 100 only in web\n'
	start_quiet db '0x10000000 0x100 only_in_db\r\n'
	start_quiet edited '\xef\xbb\xbf10000000 100 with a mark and no newline'
	start_quiet half "$(printf '%4096s' '10000000 100 half a li')"
	start_quiet short '10000000 1 too short\n10000100 100 too far\n'
	start_quiet huge
	truncate --size 100G "$(map_of huge)"
	printf '\n10000000 100 at the end\n' >>"$(map_of huge)"
	start_quiet none
	echo '10000000 100 by the outer pid' >"/proc/$(pid_of none)/root/tmp/perf-$(pid_of none).map"
	profile_started
	expect_jit 'target("web") | named("only in web") | at_least(30)' \
		'target("db") | named("only_in_db") | at_least(30)' \
		'target("edited") | named("with a mark and no newline") | at_least(30)' \
		'target("huge") | named("at the end") | at_least(30)' \
		'target("half", "short", "none") | named(null) >= 30 and wrong == 0' \
		'target("web").advice | is([])' \
		'target("none") | advises("write /tmp/perf-PID.map")'
}

@test "a map that is too large is named as the cause of what it lacks" {
	start_quiet web '10000000 100 too early\n'
	truncate --size 221M "$(map_of web)"
	profile_started
	expect_jit 'target | named(null) | at_least(30)' 'target | advises("last 128 MiB")' \
		'target | advises("fell behind") | not'
}

@test "a map that is stale, unreadable, another user's or no file is refused, with the reason" {
	local line='10000000 100 planted\n'

	start_quiet stale "$line"
	touch --date '1 minute ago' "$(map_of stale)"
	start_quiet unreadable "$line"
	chmod 0 "$(map_of unreadable)"
	start_quiet foreign "$line"
	chown 1234 "$(map_of foreign)"
	start_quiet fifo
	mkfifo "$(map_of fifo)"
	start_quiet link
	printf '%b' "$line" >"$BATS_TEST_TMPDIR/host.map"
	ln -s "$BATS_TEST_TMPDIR/host.map" "$(map_of link)"
	profile_started
	refute_matches "$OUT" planted
	expect_jit '.targets[] | named(null) | at_least(30)' \
		'target("stale") | advises("another process")' \
		'target("unreadable") | advises("may not read")' \
		'target("foreign") | advises("another user")' \
		'target("fifo") | advises("regular file")'
}

@test "an ordinary user's private map is read, and code in a memfd is named" {
	container_start web calls
	chmod 1777 "/proc/$(pid_of web)/root/tmp"
	trace_start profile --container web -F 999 --format json
	container_exec --user 1000:1000 web jit memfd 400
	container_exec web cpu-split 80
	trace_stop
	expect_jit 'target | right | at_least(200)' 'target | samples(passes("heavy")) | at_least(20)'
}

@test "generated code has whole stacks in every kind of memory" {
	local kind mode

	mkdir "$BATS_TEST_TMPDIR/shm"
	for kind in log memfd shm unlinked sysv shared; do
		container_start --bind "$BATS_TEST_TMPDIR/shm:/dev/shm" "$kind" jit "$kind" 150
		SCOPE+=(--container "$kind")
		STARTED+=("$kind")
	done
	for mode in auto user; do
		profile_started --unwind "$mode"
		expect_jit '.targets | length | is(6)' '.targets[] | samples(jit != []) | at_least(50)' \
			'.targets[] | samples(jit != [] and .complete and has_chain(["main", "run"])) == samples(jit != [])' \
			'.targets[] | wrong | is(0)' '.targets[] | advises("No names") | not'
	done
}

@test "a reused address has the name of its time, or none" {
	container_start slow jit log 400 3
	container_start fast jit log 7 60
	trace_start profile --container slow --container fast -F 999 --format json
	workload_release slow
	workload_run fast
	workload_await slow
	trace_stop
	expect_jit '.targets[] | wrong | is(0)' 'target("fast").samples | at_least(200)' \
		'target("slow") | named("turn_1", "turn_2", "turn_3") | at_least(100)'
}

@test "a tracer that falls behind gives no sample a later name" {
	container_start web jit log 60 3
	start_quiet db
	trace_start profile --container web --container db -F 999 --format json
	kill -STOP "$TRACER"
	workload_run db web
	let_time_pass 0.5
	echo '10000000 100 turn_2' >"$(map_of db)"
	workload_run db
	kill -CONT "$TRACER"
	trace_stop
	expect_jit '.targets[] | wrong | is(0)' 'target("web") | named("turn_3") | at_least(10)' \
		'target("db") | named("turn_2") | at_least(10)'
}

@test "a map that is written at exit names only the code that was still there" {
	container_start web jit exit 800 2
	trace_start profile --container web -F 999 --format json
	workload_release web
	trace_wait
	expect_jit 'target | wrong | is(0)' 'target | named("turn_2") | at_least(200)'
}

@test "half a line counts once it is finished, for earlier samples too" {
	start_quiet web '10000000 100 tur'
	let_time_pass 0.3 # so that the line is taken to be finished
	trace_start profile --container web -F 999 --format json
	workload_run web
	echo n_1 >>"$(map_of web)"
	trace_stop
	expect_jit 'target | wrong | is(0)' 'target | right | at_least(30)'
}

@test "samples that are read long after they were taken say why they have no name" {
	start_quiet web '20000000 100 other\n'
	trace_start profile --container web -F 999 -i 100ms --format json
	kill -STOP "$TRACER"
	workload_run web
	let_time_pass 0.6
	kill -CONT "$TRACER"
	wait_until grep -q '"kind":"jit"' "$OUT"
	trace_stop
	expect_lines '[.[].targets[].advice[]] | any(test("fell behind"))' \
		'[.[].targets[].stacks[].frames[] | select(.kind == "jit").name] | unique | is([null])'
}

tracer_has_read() {
	(($(stat --format %X "$1") > 1))
}

@test "a map that is written anew takes back the names that it contradicts" {
	start_quiet web '10000000 100 long gone\n'
	touch -a --date @1 "$(map_of web)"
	trace_start profile --container web -F 999 --format json
	workload_run web
	wait_until tracer_has_read "$(map_of web)"
	echo '10000000 100 turn_2' >"$(map_of web)"
	workload_run web
	trace_stop
	expect_jit 'target | wrong | is(0)' 'target | right | at_least(20)'
}

run_node() {
	need "node below /usr" test -x /usr/bin/node -o -x /usr/local/bin/node
	debian_run "$(PATH=/usr/bin:/usr/local/bin command -v node)" "$@" /work/work.js 0.6
}

@test "Node's functions are named with --perf-basic-prof" {
	debian_trace profile -F 999 --format json
	run_node --perf-basic-prof --logfile=/tmp/v8.log --no-logfile-per-isolate
	trace_stop
	expect_jit 'target | samples(any(jit[] | values; test("fibonacci /work/work.js:4"))) | at_least(20)' \
		'target | samples(jit != [] and all(jit[]; .)) / samples(jit != []) | at_least(0.9)' \
		'target | advises("perf") | not'
}

@test "Node's functions are named from its jitdump file" {
	debian_trace profile -F 999 --format json
	debian_run sh -c "cd /tmp; exec node --perf-prof /work/work.js 0.6"
	trace_stop
	expect_jit 'target | samples(any(jit[] | values; test("fibonacci /work/work.js:4"))) | at_least(20)'
}

@test "Java's methods are named from the map that it writes as its container ends" {
	need java test -x /usr/bin/java
	debian_trace profile -F 999 --format json
	# On a busy machine, reading the JVM's files puts the tracer a second behind at first.
	debian_run java -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions \
		-XX:+DumpPerfMapAtExit -cp /work Work 5
	trace_stop
	expect_jit 'target | samples(any(jit[] | values; contains("Work.fibonacci("))) | at_least(30)' \
		'target | samples(jit != [] and all(jit[]; .)) / samples(jit != []) | at_least(0.5)' \
		'target | advises("(?i)perf") | not'
}

@test "Java's methods are named after jcmd" {
	need java test -x /usr/bin/java -a -x /usr/bin/jcmd
	debian_trace profile -F 999 --format json
	debian_start app java -XX:+PreserveFramePointer -cp /work Work 60
	wait_until test -e "/proc/$(pid_of app)/root/tmp/hsperfdata_root/1"
	let_time_pass 0.5
	wait_until container_exec app jcmd 1 Compiler.perfmap
	container_exec app jcmd 1 Compiler.perfmap
	trace_stop
	expect_jit 'target | samples(any(jit[] | values; contains("Work.fibonacci("))) | at_least(30)'
}

@test "a Java map that is out of date names no other method" {
	need java test -x /usr/bin/java -a -x /usr/bin/jcmd
	debian_start app java -cp /work Work 60
	wait_until test -e "/proc/$(pid_of app)/root/tmp/hsperfdata_root/1"
	let_time_pass 0.5
	wait_until container_exec app jcmd 1 Compiler.perfmap
	sed -i 's/Work\.fibonacci/Work.earlier/' "$(map_of app)"
	trace profile --container app -F 999 --duration 0.5 --format json
	expect_jit 'target | samples(any(jit[] | values; contains("Work.earlier"))) | is(0)' \
		'target | samples(passes("Work.fibonacci")) | at_least(10)'
}

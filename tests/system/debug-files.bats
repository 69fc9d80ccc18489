#!/usr/bin/env bats
# Stripped programs are named from their own debug files, and from no other.

load lib/harness
load lib/names

DEBUG=$BOXES/web/debug

prepare() {
	SERVED=$BATS_TEST_TMPDIR/store
	mkdir -p "$SERVED"
}

# The host's /usr/lib/debug, as the sandbox sees it, is empty from now on.
empty_host_directory() {
	need /usr/lib/debug test -d /usr/lib/debug
	mount -t tmpfs debug /usr/lib/debug
	defer umount --lazy /usr/lib/debug
}

worker_has_let_go() {
	local worker

	worker=$(pgrep --parent "$TRACER" ctbpf-worker) && ! grep -q /apps/ "/proc/$worker/maps"
}

@test "MiniDebugInfo names a stripped program, unless it is damaged" {
	local app mini=$BATS_TEST_TMPDIR/mini

	add_stripped_app whole "$mini"
	cp "$APPS/whole" "$APPS/cut"
	strip --strip-debug "$mini"
	xz --stdout "$mini" >"$mini.whole"
	head -c -40 "$mini.whole" >"$mini.cut"
	for app in whole cut; do
		objcopy --add-section .gnu_debugdata="$mini.$app" "$APPS/$app"
	done
	profile_apps
	expect_named whole
	expect_unnamed cut
}

@test "debug files are found in the container, by build id and by link" {
	add_stripped_app by-id "$DEBUG/"
	add_linked_app beside "$APPS/beside.debug"
	add_linked_app hidden "$APPS/.debug/hidden.debug"
	add_linked_app mirrored "$DEBUG/run/box/apps/mirrored.debug"
	add_dwz_app dwz "$DEBUG/.dwz/shared.debug" /usr/lib/debug/.dwz/shared.debug
	move_debug dwz "$DEBUG/"
	add_dwz_app dwz-relative "$APPS/.dwz/shared" .dwz/shared
	# The container ends first, and is let go.
	container_start db calls
	start_apps_trace --lines --container db
	run_apps 50
	workload_quit web
	wait_until worker_has_let_go
	trace_stop
	expect_lines_in by-id beside hidden mirrored dwz dwz-relative
}

@test "debug files are found on the host and in --debug-dir, as a tree or flat" {
	empty_host_directory
	add_stripped_app host-id /usr/lib/debug/
	add_linked_app host-link /usr/lib/debug/run/box/apps/host-link.debug
	add_stripped_app tree "$SERVED/tree/"
	add_stripped_app flat "$SERVED/flat/any name"
	cp "$APPS/flat" "$SERVED/flat/a stripped copy"
	add_linked_app flat-link "$SERVED/flat/flat-link.debug"
	add_whole_app unstripped
	install -D "$APPS/unstripped" "$SERVED/flat/bin/server"
	strip "$APPS/unstripped"
	add_dwz_app dwz "$SERVED/flat/.dwz/shared.debug" /usr/lib/debug/.dwz/shared.debug
	move_debug dwz "$SERVED/flat/dwz.debug"
	mkfifo "$SERVED/flat/fifo"
	profile_apps --lines --debug-dir "$SERVED/tree" --debug-dir "$SERVED/flat"
	expect_lines_in host-id host-link tree flat flat-link unstripped dwz
}

@test "Debian's libc is named from libc6-dbg, with no symbol versions" {
	local libc

	libc=$(find "$ROOTFS" -name libc.so.6)
	need libc6-dbg test -f "/usr/lib/debug/$(build_id_path "$libc")"
	add_app gcc-5
	profile_apps --lines
	expect_of gcc-5 'share(has_chain(["__libc_start_call_main", "main"])) | at_least(0.5)' \
		'.stacks[].frames[] | select(.name == "__libc_start_call_main") | .source | test("libc_start_call_main")'
	refute_matches "$OUT" @GLIBC
}

@test "the loader's first frame, a label with no size, is named from libc6-dbg" {
	local loader

	loader=$(find "$ROOTFS" -name 'ld-linux*' -type f -print -quit)
	need libc6-dbg test -f "/usr/lib/debug/$(build_id_path "$loader")"
	# shellcheck disable=SC2016 # for the traced shell
	trace profile -F 4999 --format json -- sh -c 'for i in $(seq 100); do "$0" 1; done' "$ROOTFS/bin/red"
	expect '[target.stacks[] | select(passes("_dl_start") and .complete).frames[0].name] | unique | is(["_start"])'
}

@test "a file with another checksum, build id or layout is refused" {
	add_linked_app checksum "$APPS/checksum.debug"
	echo >>"$APPS/checksum.debug"

	add_stripped_app build-id "$DEBUG/"
	set_build_id "$DEBUG/$(build_id_path "$APPS/build-id")" another

	add_stripped_app linked-id "$APPS/linked-id.debug"
	set_build_id "$APPS/linked-id.debug" another
	objcopy --add-gnu-debuglink "$APPS/linked-id.debug" "$APPS/linked-id"

	add_stripped_app layout "$DEBUG/"
	cp "$NAMES/clang-5" "$DEBUG/$(build_id_path "$APPS/layout")"
	set_build_id "$DEBUG/$(build_id_path "$APPS/layout")" layout
	profile_apps
	expect_unnamed checksum build-id linked-id layout
}

@test "a path that a container's file gives is not followed on the host" {
	add_linked_app beside "$SERVED/beside.debug"
	install -D "$SERVED/beside.debug" /run/box/apps/beside.debug
	defer rm -r /run/box

	add_stripped_app link-out "$SERVED/link-out.debug"
	mkdir -p "$(dirname "$DEBUG/$(build_id_path "$APPS/link-out")")"
	ln -s "$SERVED/link-out.debug" "$DEBUG/$(build_id_path "$APPS/link-out")"

	add_dwz_app alt "$SERVED/shared" "$SERVED/shared"
	profile_apps --lines
	expect_unnamed beside link-out
	expect_of alt 'share(ends_in(["main", "outer", null, null])) | at_least(0.5)'
}

@test "one container's debug file does not name another's code" {
	add_stripped_app app "$DEBUG/"
	install -D "$APPS/app" "$BOXES/db/apps/app"
	container_start db /run/box/apps/app
	start_apps_trace --container db
	run_apps 50
	workload_run db
	trace_stop
	expect 'target("web") | samples(passes("outer")) | at_least(20)' \
		'target("db") | .samples >= 50 and samples(passes("outer")) == 0'
}

@test "debuginfod gives names, lines and alt files" {
	add_stripped_app served "$SERVED/served.debug"
	add_dwz_app dwz "$SERVED/shared.debug" /nowhere/shared.debug
	move_debug dwz "$SERVED/dwz.debug"
	add_stripped_app unknown "$BATS_TEST_TMPDIR/unknown.debug"
	debuginfod_start "$SERVED"
	profile_apps --lines
	expect_lines_in served dwz
	expect_unnamed unknown
	refute_matches "$OUT" DEBUGINFOD_URLS
}

@test "a slow download names frames after their container is gone" {
	add_stripped_app served "$SERVED/served.debug"
	debuginfod_start "$SERVED"
	debuginfod_signal STOP
	container_start db calls
	start_apps_trace --container db
	run_apps 50
	wait_until pgrep --parent "$TRACER" ctbpf-fetcher
	workload_quit web
	wait_until worker_has_let_go
	debuginfod_signal CONT
	trace_stop
	expect_named served
}

@test "a hung server holds up neither the trace nor its end" {
	add_stripped_app served "$SERVED/served.debug"
	debuginfod_start "$SERVED"
	debuginfod_signal STOP
	start_apps_trace -i 100ms
	run_apps 50
	trace_await_lines 3
	WAIT_SECONDS=10 trace_stop
	expect_lines 'map(.duration_ns) | max | between(0; 1.5e9)' \
		'last | target.advice | any(test("apps/served was still being downloaded"))'
}

@test "a dead server is reported" {
	add_stripped_app served "$SERVED/served.debug"
	debuginfod_use
	profile_apps
	expect_unnamed served
	expect 'target.advice | any(startswith("No debug files from DEBUGINFOD_URLS"))'
}

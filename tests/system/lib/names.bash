# For the tests of names. Several programs share one trace, and are told apart by their comm.

NAMES=$BUILD/names
APPS=$BOXES/web/apps

# add_app NAME [FROM]: a program of tests/workloads/names, for profile_apps to run.
add_app() {
	install -D "$NAMES/${2:-$1}" "$APPS/$1"
}

# set_build_id FILE NAME: gives it an id that follows from NAME.
set_build_id() {
	{
		printf '\4\0\0\0\24\0\0\0\3\0\0\0GNU\0'
		printf '%-20.20s' "$2"
	} >"$BATS_TEST_TMPDIR/note"
	objcopy --update-section .note.gnu.build-id="$BATS_TEST_TMPDIR/note" "$1"
}

build_id_of() {
	readelf --notes "$1" 2>/dev/null | sed -n 's/.*Build ID: //p'
}

# build_id_path FILE: where a debug directory has its debug file.
build_id_path() {
	build_id_of "$1" | sed -E 's|(..)(.*)|.build-id/\1/\2.debug|'
}

# add_whole_app NAME: inlined.c, with a build id of its own.
add_whole_app() {
	add_app "$1" gcc-5
	set_build_id "$APPS/$1" "$1"
}

# move_debug NAME PATH: strips the app into a debug file. A PATH that ends in / is a debug directory.
move_debug() {
	local path=$2

	[[ $path != */ ]] || path+=$(build_id_path "$APPS/$1")
	mkdir -p "${path%/*}"
	objcopy --only-keep-debug "$APPS/$1" "$path"
	chmod 644 "$path"
	strip "$APPS/$1"
}

# add_stripped_app NAME PATH
add_stripped_app() {
	add_whole_app "$1"
	move_debug "$@"
}

# add_linked_app NAME PATH: one with a debug link to PATH, and no build id.
add_linked_app() {
	add_app "$1" gcc-5
	objcopy --remove-section .note.gnu.build-id "$APPS/$1"
	move_debug "$@"
	objcopy --add-gnu-debuglink "$2" "$APPS/$1"
}

# add_dwz_app NAME ALT_FILE ALT_NAME: one whose shared DWARF is in ALT_FILE, and linked as ALT_NAME.
add_dwz_app() {
	add_whole_app "$1"
	# So that each alt file has its own build id.
	sed -i "s/GNU C11/$(md5sum <<<"$1" | cut -c -7)/" "$APPS/$1"
	cp "$APPS/$1" "$BATS_TEST_TMPDIR/sibling"
	mkdir -p "${2%/*}"
	dwz --multifile "$2" --multifile-name "$3" "$APPS/$1" "$BATS_TEST_TMPDIR/sibling"
}

# run_apps MS: runs each once in the container `web`.
run_apps() {
	# shellcheck disable=SC2016
	container_exec web sh -c 'for app in /run/box/apps/*; do
		if [ -f "$app" ] && [ -x "$app" ]; then "$app" "$0" >/dev/null || exit; fi
	done' "$1"
}

# start_apps_trace ARGS...: the container has $BOXES/web/debug as its /usr/lib/debug.
start_apps_trace() {
	mkdir -p "$BOXES/web/debug"
	container_start --bind "$BOXES/web/debug:/usr/lib/debug" web calls
	trace_start profile --container web -F 999 --format json "$@"
}

profile_apps() {
	start_apps_trace "$@"
	run_apps 50
	trace_stop
}

# expect_of APP CLAIM...: claims about the first target, with only that app's stacks.
expect_of() {
	local claim claims=()

	for claim in "${@:2}"; do
		claims+=(".targets[0] | .stacks |= map(select(.comm == \"$1\")) | .samples = samples(true) | $claim")
	done
	expect "${claims[@]}"
}

expect_named() {
	local app

	for app; do
		expect_of "$app" 'share(has_chain(["main", "outer"])) | at_least(0.5)'
	done
}

expect_unnamed() {
	local app

	for app; do
		expect_of "$app" \
			"[.stacks[].frames[] | select(.file == \"/run/box/apps/$app\") | .name | values
			| select(endswith(\"@plt\") | not)] | is([])" \
			"share(.frames[-1].file == \"/run/box/apps/$app\") | at_least(0.5)"
	done
}

# line_of FUNCTION: the line that inlined.c marks in it.
line_of() {
	grep -n "/\* in $1 \*/" "$HARNESS/../../workloads/names/inlined.c" | cut -d : -f 1
}

expect_lines_in() {
	local app inner

	inner=$(line_of inner)
	for app; do
		expect_of "$app" 'share(ends_in(["main", "outer", "middle", "inner"])) | at_least(0.5)' \
			"[.stacks[] | select(ends_in([\"inner\"])) | .frames[-4:]] | .[] |
			(map(.source | test(\"^/.*/names/inlined.c$\")) | is([true, true, true, true])),
			(map(.inlined) | is([null, null, true, true])),
			(.[:3] | map(.line) | is([$(line_of main), $(line_of outer), $(line_of middle)])),
			(.[3].line | . == 0 or between($inner; $inner + 1) == true)"
	done
}

# The sandbox has its own network, so the port is free.
SERVER_URL=http://127.0.0.1:8002

# debuginfod_start DIRECTORY: elfutils' server, with the files there.
debuginfod_start() {
	need_command debuginfod
	cgroup_exec "$SANDBOX_CGROUP/server" debuginfod --port 8002 --database :memory: \
		--concurrency 1 --scan-file-dir "$1" &>"$BATS_TEST_TMPDIR/server.log" 3>&- 4>&- &
	DEBUGINFOD=$!

	local file
	for file in "$1"/*; do
		wait_until busybox wget -q -O /dev/null \
			"$SERVER_URL/buildid/$(build_id_of "$file")/debuginfo" 2>/dev/null
	done
	debuginfod_use
}

debuginfod_use() {
	export DEBUGINFOD_URLS=$SERVER_URL DEBUGINFOD_CACHE_PATH=$BATS_TEST_TMPDIR/cache
}

# debuginfod_signal SIGNAL
debuginfod_signal() {
	kill "-$1" "$DEBUGINFOD"
}

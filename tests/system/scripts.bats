#!/usr/bin/env bats
# Script frames in servers, in unusual builds, and where the interpreter's memory is hostile.

load lib/harness
load lib/scripts

prepare() {
	# It is a true neighbour.
	export TWIN_MAY_SHOW=yes
	favour_sandbox
}

# odd_start MODE
odd_start() {
	use_interpreter python debian
	KNOWN=odd.py known_start "$1"
}

use_program() {
	INTERPRETER=("$@")
}

profile_app() {
	trace profile --container "$APP" -F 999 -d "${1:-1}" --ring-size 16M --format json
}

@test "threads of Python and of Ruby have their own frames" {
	local language

	for language in python ruby; do
		use_interpreter "$language" debian
		attach_to threads
		expect_script 'target | splits_rightly' 'target | samples(runs("split") and runs("main")) | is(0)'
	done
}

@test "a second language in a trace gets its frames, and the first keeps its own" {
	use_interpreter python debian
	known_start split
	runc pause app-1
	debian_trace profile -F 499 -i 100ms --ring-size 16M --format json
	use_interpreter ruby debian
	known_start split
	wait_until grep -q 'Shop#heavy' "$OUT"
	known_stop
	runc resume app-1
	wait_until grep -q 'Shop\.heavy' "$OUT"
	trace_stop
	expect_lines '{stacks: [.[].targets[].stacks[]]} | samples(passes("Py_RunMain") and all(.frames[]; .language == null)) | is(0)'
}

@test "each of 300 threads that slept before the trace has its own function" {
	odd_start sleepers
	trace offcpu --container "$APP" -d 0.3 --format json
	expect_script '[target.stacks[] | select(.complete) | functions[] | select(startswith("sleeper_"))] | [length, (unique | length)] | is([300, 300])'
	profile_app
	expect_script 'target | is_whole_and_named' 'target | share(runs("split")) | at_least(0.99)'
}

@test "libpython is found in a program of any name" {
	use_interpreter python debian
	use_program /work/embedded -B
	check_split
	check_callback
}

@test "a stripped Ruby that exports no entry function has its frames in order" {
	local library

	use_interpreter ruby 4.0
	library=$(realpath "${INTERPRETER[0]%/bin/*}/lib/libruby.so")
	strip -o "$BATS_TEST_TMPDIR/stripped" "$library"
	INTERPRETER_BIND+=(--bind "$BATS_TEST_TMPDIR/stripped:$library:ro")
	check_callback
}

@test "Python, numpy and BLAS are one stack" {
	need numpy /usr/bin/python3 -c 'import numpy'
	odd_start multiply
	profile_app
	expect_script 'target | is_whole_and_named' \
		'target | share([.frames[] | if .kind == "script" then .name else .file // "" | scan("numpy|blas") end]
			| unique_in_turn | has_run(["multiply", "numpy", "blas"])) | at_least(0.9)'
}

@test "a greenlet has its own frames, in their order" {
	need greenlet /usr/bin/python3 -c 'import greenlet'
	odd_start green
	profile_app
	expect_script 'target | samples(runs("split")) | at_least(300)' \
		'[target.stacks[] | select(runs("split")) | [.frames[] | if .kind == "script" then .name else "\(.file) \(.name)" | scan("_greenlet|qsort") end]
			| unique_in_turn | .[:5]] | unique | is([["_greenlet", "callback", "qsort", "compare", "split"]])'
}

# call_gunicorn PATH: four clients, until the test ends.
call_gunicorn() {
	wait_until curl --silent --fail http://127.0.0.1:8080/
	for _ in 1 2 3 4; do
		cgroup_exec "$SANDBOX_CGROUP/clients" curl --silent "http://127.0.0.1:8080/$1?[1-10000]" &>/dev/null 3>&- 4>&- &
	done
}

@test "gunicorn's workers are named from their first sample, however often they are replaced" {
	need_command gunicorn curl
	debian_start web gunicorn --bind 127.0.0.1:8080 --workers 2 --max-requests 10 --chdir /work odd:application
	call_gunicorn split
	# A new worker's stacks are copied, which at this rate can fill the usual ring.
	trace profile --container web -F 999 -d 2 --ring-size 32M --format json
	expect_script 'target | is_whole_and_named' 'target | splits_rightly'
}

@test "why names the user's own function below a server's" {
	need_command gunicorn curl
	use_interpreter python debian
	debian_start web gunicorn --bind 127.0.0.1:8080 --workers 4 --chdir /work odd:application
	call_gunicorn rest
	trace why --container web -d 2 --format json
	expect "target.findings[0].summary | judged(contains(\"in rest (known.py:$(line_of rest))\"); \"that function\")"
}

@test "php-fpm's workers, with opcache and its JIT" {
	local server=(/usr/sbin/php-fpm*)

	need php-fpm test -x "${server[0]}"
	need_command cgi-fcgi
	mkdir -p "$BOXES/web"
	printf '%s\n' '[global]' 'error_log = /tmp/log' '[www]' 'listen = 127.0.0.1:9000' 'user = root' 'pm = static' \
		'pm.max_children = 2' 'pm.max_requests = 5' >"$BOXES/web/fpm.conf"
	CAPABILITIES='"CAP_SETUID", "CAP_SETGID"' debian_start web "${server[0]}" -nFRy /run/box/fpm.conf -d zend_extension=opcache \
		-d opcache.file_update_protection=0 -d opcache.jit_buffer_size=16M
	export SCRIPT_FILENAME=/work/known.php REQUEST_METHOD=GET QUERY_STRING=mode=split
	wait_until cgi-fcgi -bind -connect 127.0.0.1:9000 </dev/null
	trace_start profile --container web -F 999 --ring-size 16M --format json
	for _ in {1..16}; do
		cgi-fcgi -bind -connect 127.0.0.1:9000 </dev/null
	done
	trace_stop
	expect_script 'target | in_script | is_whole_and_named' 'target | splits_rightly' \
		'target | samples(any(.frames[]; .kind == "jit")) | at_least(300)'
}

@test "names in any script stay text, and one of 1 GB is cut" {
	odd_start names
	profile_app
	expect_script 'target | is_whole_and_named' \
		'[target.stacks[] | script[] | select(.file == "odd.src").name] | unique | is(["a;b\n\u001b[2J<i>", "café", "支付", "🐍"])' \
		'[target.stacks[] | script[] | select(.name | startswith("xxx")) | [(.name | length), .name[-4:], .file[:4], .file[-8:]]]
			| unique | is([[515, "x...", "...y", "/long.py"]])'
	trace profile --container "$APP" -F 999 -d 0.3 --format folded
	refute_matches "$OUT" $'\e|a;b'
}

@test "frames that form a cycle or lead into data are marked, and show none of it" {
	need 'Python 3.11' /usr/bin/python3 -c 'import sys; sys.exit(sys.version_info[1] != 11)'
	odd_start corrupt
	trace profile --container "$APP" -d 1 --format json
	refute_matches "$OUT" SECRET
	expect 'target.truncated | keys | is(["no_script_frames", "too_deep"])' 'target | share(.complete) | between(0; 0.05)'
}

@test "a version that is not known gets native frames, and one line" {
	local copy=$BATS_TEST_TMPDIR/python3 address

	use_interpreter python debian
	cp /usr/bin/python3 "$copy"
	address=$(objdump --dynamic-syms "$copy" | awk '$NF == "Py_Version" { print $1 }')
	printf '\143' | dd of="$copy" bs=1 conv=notrunc status=none \
		seek=$(($(objdump --file-offsets -s --start-address "0x$address" --stop-address $((0x$address + 1)) "$copy" |
			grep -om1 'offset: 0x[0-9a-f]*' | cut -d ' ' -f 2) + 2))
	INTERPRETER_BIND=(--bind "$copy:$(realpath /usr/bin/python3):ro")
	known_start split
	profile_app 0.5
	expect_script 'target | share(.complete and script == [] and passes("_PyEval_EvalFrameDefault")) | at_least(0.99)' \
		'target.advice | length | is(1)' 'target | advises("^No Python frames from /usr/bin/python3.* version 3\\.99\\.$")'
	trace profile --container "$APP" -d 0.5
	refute_matches "$OUT" 'python3.*lacks their symbols'
}

@test "a program that only has Python's name gets its own frames, and one line" {
	mkdir -p "$BOXES/web"
	install "$ROOTFS/bin/cpu-split" "$BOXES/web/python3.12"
	container_start web /run/box/python3.12 200
	trace_round web profile --container web -F 999 --format json
	expect 'target | samples(has_chain(["main", "heavy"])) | at_least(100)' \
		"target.advice | is([\"No Python frames from /run/box/python3.12: it has that name, but not the interpreter's symbols.\"])"
}

@test "a trace of native programs loads nothing for scripts" {
	need_command bpftool
	use_interpreter python debian
	debian_start native sleep 600
	debian_trace profile --format json
	walkers_are 0
	known_start hang
	wait_until walkers_are 1
	trace_stop
}

walkers_are() {
	local id count=0

	while read -r id; do
		! bpftool prog show id "$id" | grep -q 'name for_' || count=$((count + 1))
	done < <(cat "/proc/$TRACER/fdinfo/"* 2>/dev/null | awk '$1 == "prog_id:" { print $2 }' | sort -u)
	((count == $1))
}

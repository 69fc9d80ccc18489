#!/usr/bin/env bats
# Names come from the container's own files, and are never more than text.

load lib/harness

# install_variant PATH OBJCOPY_OPTIONS...: cpu-split with other symbols and the same build id.
install_variant() {
	mkdir -p "${1%/*}"
	objcopy "${@:2}" "$ROOTFS/bin/cpu-split" "$1"
}

@test "a position-independent program and its shared library are named" {
	container_start web cpu-split-dynamic 400
	trace_round web profile --container web -F 999 --format json
	expect 'target | share(ends_in(["main", "heavy", "burn", "spin"])) | at_least(0.5)' \
		'target.stacks[].frames[] | select(.name == "spin") | .file | is("/bin/libworkload.so")'
}

# bats test_tags=full-core
@test "a program that enters with exec during the trace is named" {
	container_start web calls
	trace_start profile --container web -F 499 --format json
	container_exec web cpu-split-dynamic 600
	trace_stop
	# Under emulation, its loader and its interrupts take a third of its samples.
	expect 'target | samples(has_chain(["main", "heavy", "burn", "spin"])) | at_least(100)' \
		'[target.stacks[] | select(passes("main")).frames[] | select(.file == "/bin/cpu-split-dynamic" and .name == null)] | is([])'
}

@test "a forked child is named from the mappings of its parent" {
	container_start web calls 500000 0 2
	trace_round web profile --container web -F 999 --format json
	expect 'target | samples(passes("start_child")) | at_least(10)'
}

@test "a different binary at the same path on the host is not used" {
	install_variant "$BOXES/web/app"
	install_variant /run/box/app --redefine-sym heavy=impostor
	defer rm -r /run/box
	container_start web /run/box/app 200
	trace_round web profile --container web -F 999 --format json
	expect 'target | share(passes("heavy")) | at_least(0.5)'
	refute_matches "$OUT" impostor
}

@test "two containers with different binaries at one path keep their own names" {
	install_variant "$BOXES/web/app" --redefine-sym heavy=only_in_web
	install_variant "$BOXES/db/app" --redefine-sym heavy=only_in_db
	container_start web /run/box/app 200
	container_start db /run/box/app 200
	trace_start profile --container web --container db -F 999 --format json
	workload_run web db
	trace_stop
	expect 'target("web") | share(passes("only_in_web")) | at_least(0.5)' \
		'target("db") | share(passes("only_in_db")) | at_least(0.5)' \
		'target("web") | samples(passes("only_in_db")) | is(0)' \
		'target("db") | samples(passes("only_in_web")) | is(0)'
}

@test "a stripped program shows its file and offset, and no invented name" {
	install_variant "$BOXES/web/app" --strip-all
	container_start web /run/box/app 200
	trace_round web profile --container web -F 999 --format json
	expect 'target.stacks[].frames[] | select(.file == "/run/box/app") | .name | is(null)'
	trace_round web profile --container web -F 999 --format folded
	assert_matches "$OUT" ';\[[^;]*app\+0x[0-9a-f]+\] [0-9]+$'
}

# The file's name becomes the comm. Both hold separators, a terminal escape and broken UTF-8.
start_hostile_container() {
	install_variant "$BOXES/web/"$'ev;l\n\e[2J"\\\xff' \
		--redefine-sym $'heavy=left;right 9\nforged\e]0;title\a"\\\xc2\x9b\xff'
	container_start web sh -c 'exec /run/box/ev* 200'
}

assert_plain_text() {
	iconv --from-code UTF-8 --to-code UTF-16 "$OUT" >/dev/null
	LC_ALL=C refute_matches "$OUT" $'[\x01-\x09\x0b-\x1f\x7f]|\xc2[\x80-\x9f]'
	refute_matches "$OUT" '^forged'
}

@test "hostile names stay text on the terminal" {
	start_hostile_container
	trace_round web profile --container web -F 999
	assert_plain_text
	assert_matches "$OUT" 'left.*right.*forged'

	trace syscall-latency --container web --duration 0.1
	assert_plain_text
	assert_matches "$OUT" 'Still waiting.* ev.*2J'
}

@test "hostile names stay one field in folded stacks" {
	start_hostile_container
	trace_round web profile --container web -F 999 --format folded
	assert_plain_text
	assert_matches "$OUT" ';main;left[^;]*right[^;]*forged[^;]*;burn;spin [0-9]+$'
	refute_matches "$OUT" '^web;ev[^;]*2J[^;]*;.* [0-9]+$' --invert-match
}

@test "hostile names stay strings in JSON" {
	start_hostile_container
	trace_round web profile --container web -F 999 --format json
	iconv --from-code UTF-8 --to-code UTF-16 "$OUT" >/dev/null
	expect 'target.stacks[].comm | startswith("ev;l")' \
		'target | share(any(.frames[].name; . // "" | startswith("left;right 9"))) | at_least(0.5)'

	trace syscall-latency --container web --duration 0.1 --format json
	expect 'target.in_flight[].comm | startswith("ev;l")'
}

# bats test_tags=guest-only,full-core
@test "a program that was written before the clock was set back keeps its names" {
	[[ -d /dev/.exchange ]] || skip "needs a guest"
	cp "$ROOTFS/bin/cpu-split" "$ROOTFS/bin/newer"
	defer rm "$ROOTFS/bin/newer"
	date -s '-1 hour'
	defer date -s '+1 hour'
	process_start web newer 200
	trace_round web profile --pid "$(pid_of web)" -F 499 --format json
	expect 'target | share(passes("heavy")) | at_least(0.5)'
}

#!/usr/bin/env bats
# Whatever a container puts where ctbpf looks: nothing of the host is read, nothing hangs, and the
# trace goes on.

load lib/harness

# On the host. It has the names that the container would like to get.
DECOY=$BATS_TEST_TMPDIR/decoy
TRAPS=(link climbing-link magic-link fifo device zeros)

# plant KIND PATH: 'genuine' shows that a file at PATH does give names.
plant() {
	mkdir -p "${2%/*}"
	rm -f "$2"
	case $1 in
	genuine) cp "$DECOY" "$2" ;;
	link) ln -s "$DECOY" "$2" ;;
	climbing-link) ln -s "../../../../../../../../../../../..$DECOY" "$2" ;;
	magic-link) ln -s "/proc/$$/root$DECOY" "$2" ;;
	fifo) mkfifo "$2" && fifo_wait_for_reader "$2" ;;
	device) mknod "$2" c 1 5 ;;
	zeros) truncate --size 1T "$2" ;;
	esac
}

# A writer stays in open() until somebody opens the other end, even without blocking.
fifo_wait_for_reader() {
	cgroup_exec "$SANDBOX_CGROUP/writers" "$ROOTFS/bin/tee" "$1" </dev/null &>/dev/null 3>&- 4>&- &
	WRITERS+=($!)
	wait_until process_waits_in $! 'wait_for_partner|fifo_open'
}

# watch_decoy [OTHER_FILE]
watch_decoy() {
	process_start witness witness "$DECOY" "$@"
}

expect_no_trap_sprung() {
	local writer

	workload_run witness
	expect 'report.opened | is(0)'
	for writer in "${WRITERS[@]}"; do
		process_is "$writer" S || fail "a FIFO was opened"
	done
}

# profile_each NAME...: one trace, with a round of each container in turn.
profile_each() {
	trace_start profile "${@/#/--container=}" -F 999 --format json
	workload_run "$@"
	trace_stop
}

# overwrite FILE OFFSET SIZE: with ones.
overwrite() {
	head -c "$3" /dev/zero | tr '\0' '\377' |
		dd of="$1" bs=64K seek="$2" oflag=seek_bytes conv=notrunc status=none
}

# section_place FILE SECTION: its offset and size.
section_place() {
	local size offset

	read -r _ _ offset size _ < <(readelf --wide --sections "$1" | sed -n "s/.*] \\$2 //p")
	echo $((16#$offset)) $((16#$size))
}

# The tracer is held up until the programs have gone, so it has only their paths to go by.
@test "a program that is swapped for a trap when it has run gives no names" {
	local kind

	cp "$ROOTFS/bin/stages" "$DECOY"
	for kind in "${TRAPS[@]}" genuine; do
		plant genuine "$BOXES/web/$kind"
	done
	container_start --host-pids web calls
	watch_decoy
	trace_start profile -c web -F 999 --ring-size 32M --format json
	kill -STOP "$TRACER"
	container_exec web sh -c "for kind in ${TRAPS[*]} genuine; do /run/box/\$kind; done"
	for kind in "${TRAPS[@]}"; do
		plant "$kind" "$BOXES/web/$kind"
	done
	kill -CONT "$TRACER"
	trace_stop

	expect 'target | samples(.comm == "genuine" and passes("first_stage")) | at_least(20)' \
		'target | samples(.comm != "genuine" and passes("first_stage")) | is(0)' \
		"[target.advice[] | select(startswith(\"No names from /run/box/\"))] | length | is(${#TRAPS[@]})"
	expect_no_trap_sprung
}

@test "a running program keeps its names when its path becomes a trap" {
	local kind

	objcopy --redefine-sym first_stage=impostor "$ROOTFS/bin/stages" "$DECOY"
	watch_decoy
	for kind in link fifo; do
		install -D "$ROOTFS/bin/stages" "$BOXES/$kind/app"
		container_start "$kind" /run/box/app
		plant "$kind" "$BOXES/$kind/app"
	done
	profile_each link fifo
	expect '.targets[] | share(passes("first_stage")) | at_least(0.5)'
	expect_no_trap_sprung
}

@test "traps in place of a debug file or a perf map give no names" {
	local kind box id app=$BATS_TEST_TMPDIR/app map=$BATS_TEST_TMPDIR/map

	objcopy --only-keep-debug "$ROOTFS/bin/copied-code" "$DECOY"
	objcopy --strip-all --add-gnu-debuglink "$DECOY" "$ROOTFS/bin/copied-code" "$app"
	id=$(readelf --notes "$app" | sed -n 's/.*Build ID: //p')
	for kind in "${TRAPS[@]}" genuine; do
		box=$BOXES/$kind
		install -D "$app" "$box/app"
		plant "$kind" "$box/debug/.build-id/${id:0:2}/${id:2}.debug"
		plant "$kind" "$box/${DECOY##*/}"
		container_start --host-pids --bind "$box/debug:/usr/lib/debug" --bind "$box:/tmp" \
			"$kind" /run/box/app
		# Only now: a map that is older than its process is ignored.
		echo '10000000 1000 compiled' >"$map"
		DECOY=$map plant "$kind" "$box/perf-$(pid_of "$kind").map"
	done
	watch_decoy "$map"
	profile_each "${TRAPS[@]}" genuine
	expect 'target("genuine") | share(ends_in(["main", "compiled"])) | at_least(0.5)' \
		'.targets[] | select(.name != "genuine") | samples(passes("main") or passes("compiled")) | is(0)' \
		'.targets[] | samples(.frames[-1].kind == "jit") | at_least(20)'
	expect_no_trap_sprung
}

@test "a program of a terabyte is named, and so is the end of a perf map of that size" {
	install -D "$ROOTFS/bin/copied-code" "$BOXES/web/app"
	truncate --size 1T "$BOXES/web/app"
	container_start --bind "$BOXES/web:/tmp" web /run/box/app
	plant zeros "$BOXES/web/perf-1.map"
	printf '\n10000000 1000 compiled\n' >>"$BOXES/web/perf-1.map"
	profile_each web
	expect 'target | share(ends_in(["main", "compiled"])) | at_least(0.5)'
}

@test "a symbol table that is one large hole is not read into memory" {
	local app=$BOXES/web/app headers index

	install -D "$ROOTFS/bin/stages" "$app"
	headers=$(readelf --file-header "$app" | awk '/Start of section headers/ { print $5 }')
	index=$(readelf --wide --sections "$app" | sed -nE 's/.*\[ *([0-9]+)\] \.symtab .*/\1/p')
	# Its offset becomes 16 MiB, and its size 192 MiB.
	printf '\0\0\0\1\0\0\0\0\0\0\0\14\0\0\0\0' |
		dd of="$app" seek=$((headers + index * 64 + 24)) oflag=seek_bytes conv=notrunc status=none
	truncate --size 1G "$app"
	container_start web /run/box/app
	profile_each web
	expect 'target.samples | at_least(10)' "$(du --block-size 1M "$app" | cut -f 1) | between(0; 16)"
}

@test "a corrupt program gives right names or none" {
	local name damaged=(header-place header-count eh-frame debug-info symbols)

	for name in "${damaged[@]}" genuine; do
		install -D "$ROOTFS/bin/stages" "$BOXES/$name/app"
	done
	# The kernel reads none of this, so each still runs.
	overwrite "$BOXES/header-place/app" 40 7
	overwrite "$BOXES/header-count/app" 60 4
	# shellcheck disable=SC2046 # an offset and a size
	{
		overwrite "$BOXES/eh-frame/app" $(section_place "$ROOTFS/bin/stages" .eh_frame)
		overwrite "$BOXES/debug-info/app" $(section_place "$ROOTFS/bin/stages" .debug_info)
		overwrite "$BOXES/symbols/app" $(section_place "$ROOTFS/bin/stages" .symtab)
	}
	for name in "${damaged[@]}" genuine; do
		container_start "$name" /run/box/app
	done
	trace_start profile "${damaged[@]/#/--container=}" -c genuine -F 999 --lines --format json
	workload_run "${damaged[@]}" genuine
	trace_stop
	expect '.targets[] | share(.frames[-1] | .file == "/run/box/app" and (.name | IN(null, "first_stage", "count_for")))
			| at_least(0.5)' \
		'target("symbols") | samples(passes("first_stage")) | is(0)' \
		'target("genuine", "debug-info") | share(passes("main") and passes("first_stage")) | at_least(0.5)'
}

@test "a library that shrinks under the worker costs only its own names" {
	local end

	mkdir -p "$BOXES/web"
	cp "$ROOTFS"/bin/{stages-in-library,libstages.so} "$BOXES/web"
	read -r end _ < <(section_place "$BOXES/web/libstages.so" .comment)
	container_start web /run/box/stages-in-library
	container_start db stages
	trace_start profile -c web -c db -F 999 -i 50ms --format json
	workload_run web
	wait_until grep -q first_stage "$OUT"
	truncate --size "$end" "$BOXES/web/libstages.so"
	workload_run web db
	trace_stop
	expect_lines '{stacks: [.[] | target("db").stacks[]]} | samples(passes("first_stage")) | at_least(20)' \
		'{stacks: [.[] | target("web").stacks[]]} | samples(true) - samples(passes("first_stage")) | at_least(20)' \
		'[.[] | target("web").stacks[].frames[] | select(.file == "/run/box/libstages.so").name]
			| all(IN(null, "main", "first_stage", "later_stage") or test("^(gate_|clock_|create|require)|@plt$"))'
}

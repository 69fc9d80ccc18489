#!/usr/bin/env bats
# The names in a recording, the store, and names that are found afterwards.

load lib/harness
load lib/names
load lib/recording

# record_apps ARGS...: and removes the container and its files.
record_apps() {
	mkdir -p "$BOXES/web/debug"
	container_start --bind "$BOXES/web/debug:/usr/lib/debug" web calls
	record_start --container web -F 999 "$@"
	run_apps 50
	trace_stop
	wait_until runc delete --force web
	rm -r "${BOXES:?}/web"
}

stored() {
	"$CTBPF" store list --store "$STORE" --format json | jq -r ".files[] | $1"
}

@test "the store gives lines later, from programs, debug files and alt files that are gone" {
	add_whole_app whole
	add_stripped_app by-id "$BOXES/web/debug/"
	add_linked_app linked "$APPS/linked.debug"
	add_dwz_app dwz "$BOXES/web/debug/shared.debug" /usr/lib/debug/shared.debug
	cp "$APPS/whole" "$APPS/copy"
	record_apps
	report --lines
	expect_lines_in whole by-id linked dwz copy
	assert_equal "$(stored .origin | grep -cE '/(whole|copy)$')" 1

	trace store prune --store "$STORE" --max-size 0
	assert_equal "$(find "$STORE" -type f)" ''
	report --lines
	expect_named whole by-id linked dwz
	assert_matches "$ERR" 'No lines for /run/box/apps/whole'
}

@test "two files with one build id stay apart, and neither names a third" {
	add_whole_app first
	cp "$APPS/first" "$APPS/second"
	cp "$APPS/first" "$BATS_TEST_TMPDIR/third"
	sed -i 's/middle/muddle/g' "$APPS/second"
	record_apps
	assert_equal "$(stored "select(.build_id == \"$(build_id_of "$BATS_TEST_TMPDIR/third")\").sha256" | sort -u | wc -l)" 2
	report --lines
	expect_lines_in first
	expect_of second 'share(ends_in(["outer", "muddle", "inner"])) | at_least(0.5)'

	install -D -s "$BATS_TEST_TMPDIR/third" "$APPS/third"
	record_apps
	report --lines
	expect_unnamed third
}

@test "--no-store copies nothing, and a stripped program gets its names afterwards" {
	local app debug=$BATS_TEST_TMPDIR

	for app in directory added served nowhere; do
		add_stripped_app "$app" "$debug/$app/$app.debug"
	done
	record_apps --no-store
	[[ ! -e $STORE ]]
	report
	expect_unnamed directory added served nowhere

	trace store add --store "$STORE" "$debug/added/added.debug"
	debuginfod_start "$debug/served"
	report --debug-dir "$debug/directory" --lines
	expect_lines_in directory added served
	expect_unnamed nowhere
}

@test "what was added to the store names a live trace too" {
	add_stripped_app added "$BATS_TEST_TMPDIR/added.debug"
	trace store add "$BATS_TEST_TMPDIR/added.debug" --store "$STORE"
	profile_apps --store "$STORE"
	expect_named added
	trace store --store "$STORE/"
	assert_matches "$OUT" "^$(build_id_of "$APPS/added") .* KiB +added .*/added.debug\$"
}

@test "store refuses what it cannot use, and a file that is too large is pointed out" {
	add_linked_app no-id "$BATS_TEST_TMPDIR/no-id.debug"
	trace_launch store add --store "$STORE" "$APPS/no-id" /etc/passwd /absent "$NAMES/gcc-4"
	trace_wait 1
	assert_matches "$ERR" 'no-id has no build id'
	assert_matches "$ERR" 'passwd is not an ELF file'
	assert_matches "$ERR" 'cannot open /absent'
	assert_matches "$OUT" '^Added 1 file\.$'
	trace_fails 2 'no action' store empty
	trace_fails 2 'needs a file' store add

	record_apps --store-size 8K
	assert_matches "$ERR" '^ctbpf: The store has no copy of .*: it is more than a quarter'
	report
	expect 'target | advises("no copy of .*/no-id: it is more than a quarter")'
}

@test "record says at once that the store's disk is full, counts the copies, and keeps every name" {
	local failures

	record_on_a_disk_of 4M
	STORE=${RECORDING%/*}/store
	add_whole_app first
	add_whole_app second
	truncate -s 5M "$APPS/first" "$APPS/second"
	container_start web calls
	record_start --container web -F 999
	run_apps 50
	wait_until grep -q '^ctbpf: The store has no copy of .*: No space left on device' "$ERR"
	trace_stop
	assert_equal "$(grep -c 'No space left' "$ERR")" 1
	failures=$(sed -n "s|^Copies that the store $STORE did not get: \([0-9]*\)\..*|\1|p" "$ERR")
	report
	expect_named first second
	expect "[target.advice[] | select(test(\"no copy of\"))] | length | is($failures)" \
		'target | advises("/first: No space"), advises("/second: No space")'
	assert_equal "$(find "$STORE" -name 'partial-*')" ''
}

@test "a container that is deleted is let go while it is recorded, and its files are stored" {
	add_whole_app whole
	container_start web calls
	container_start db calls
	record_start -c web -c db -F 999
	run_apps 50
	wait_until runc delete --force web
	wait_until helpers_have_let_go
	rm -r "$APPS"
	trace_stop
	report --lines -c web
	expect_lines_in whole
}

helpers_have_let_go() {
	local pid

	for pid in $(pgrep --parent "$TRACER"); do
		[[ -z $(find "/proc/$pid/fd" -lname '*/apps/*') ]] || return
	done
}

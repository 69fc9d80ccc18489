#!/usr/bin/env bats
# Two runs of one workload are no change, and a planted regression of 10% comes first.

load lib/harness
load lib/incidents
load lib/browser

prepare() {
	export TWIN_MAY_SHOW=yes
	favour_sandbox
	cd "$BATS_TEST_TMPDIR" || return
}

# record_paced FILE NAME PARSE_US RENDER_US NAP_US: in a new container, with new ids.
record_paced() {
	planted "$2" paced "${@:3}"
	trace record -c "$2" --with why,syscall-latency,stat -F 1999 -i 200ms -d 3 --no-store -o "$1"
	runc delete --force "$2"
	rm -r "${BOXES:?}/$2"
	unset REPORT
}

# shellcheck disable=SC2016 # for jq
@test "a function that takes a tenth more comes first, in text, JSON, a flame graph and a page" {
	record_paced first.rec web 6000 3000 0
	record_paced again.rec web 6000 3000 0
	record_paced slower.rec web-2 6000 3900 0

	trace diff first.rec again.rec --view profile
	assert_matches "$OUT" '^There is no clear change\.$'
	trace diff first.rec slower.rec
	assert_matches "$OUT" '^web-2, which was web$'
	assert_matches <(sed -n 3p "$OUT") '^ *\+[345][0-9.]+ ms +\+[23][0-9]% .* second +function render$'
	assert_matches "$OUT" '^Before: 20.* in first.rec$'
	trace diff first.rec slower.rec --view profile --format json
	expect '.command | is("diff")' 'target.changes[0] | [.view, .name, .per, .clear] | is(["profile", "render", "second", true])' \
		'target.changes[0] | (.before | near(150e6; 10)), (.after | near(195e6; 10))' \
		'target.changes[] | select(.name == "parse") | [.clear, (.after | near(300e6; 10))] | is([false, true])'
	for view in offcpu syscall-latency runq-latency stat; do
		trace diff first.rec slower.rec --view "$view" --format json
		expect "target.changes | map(.view) | unique | is([\"$view\"])"
	done

	trace diff first.rec slower.rec -o change.svg
	use_in_browser flame-user "$PWD/change.svg" ''
	expect '.[0].boxes[] | select(.name == "render") | (.classes[0] | test("^more[12]$")), (.tooltip | test("^1.. ms before, ... ms after$"))'
	trace diff slower.rec first.rec -o change.html
	use_in_browser page-user "$PWD/change.html" 'press=After&drag=0.1,0.2'
	expect '.[0].text | test("-[0-9.]+ ms .* function render")' \
		'.[0].flames["CPU time for each second"].boxes[] | select(.name == "render").classes[1] | test("^less[12]$")' \
		'.[1].title | is("web")' '[.[1, 2].flames["CPU time"].total | gsub("[^0-9]"; "") | tonumber] | .[1] / .[0] | near(1 / 3; 20)'
}

@test "a call that takes a tenth more comes first, and other filters get a warning" {
	record_paced first.rec web 0 0 10000
	record_paced slower.rec web 0 0 11000
	trace diff first.rec slower.rec --view syscall-latency --format json
	expect 'target.changes[0] | [.name, .clear, (.after / .before | between(1.05; 1.15))] | is(["clock_nanosleep", true, true])'
	trace diff first.rec slower.rec --view offcpu --format json
	expect 'target.changes[] | select(.name == "nap") | .after / .before | between(1.05; 1.15)'
	assert_equal "$(<"$ERR")" ''

	planted web paced 0 0 10000
	trace record -c web --with syscall-latency --syscall read -d 0.1 -o narrow.rec
	trace diff first.rec narrow.rec
	assert_matches "$ERR" 'different filters.*: none before, and --syscall read after$'
	trace_fails 1 'narrow.rec has no profile' diff first.rec narrow.rec --view profile
	trace_fails 2 'two recordings; or one' diff first.rec --before ..1
	trace_fails 2 'expected FROM\.\.TO' diff first.rec --before 1 --after 2..
}

@test "two times of one recording are compared by the request, and a slower peer comes first" {
	script_start orders serve delay-in-file 7002 0.04
	script_start web serve calling 8080 7002 1
	load_start 4 0.02
	trace_start record -c web --with why -i 200ms -d 7.5 --no-store -o one.rec
	let_time_pass 4.5
	echo 0.044 >"$BOXES/orders/delay.new"
	mv "$BOXES/orders/delay.new" "$BOXES/orders/delay"
	trace_wait
	trace diff one.rec --before 0.2..2.2 --after 2.2..4.2
	assert_matches "$OUT" '^There is no clear change\.$'
	trace diff one.rec --before ..4.2 --after -2.2..  --format json
	# At each end of a range, four calls may have ended whose requests have not: 1.2 ms and 0.6 ms a request.
	expect 'target.changes[0] | [.view, .name, .per, .clear] | is(["net-latency", "orders:7002", "request", true])' \
		'target.changes[0] | .after - .before | near(4e6; 50)' \
		'target.changes[] | select(.name == ":8080") | .after - .before | near(4e6; 30)' 'target.before.requests | at_least(100)'
}

#!/usr/bin/env bats
# When it happened: the clock, the timeline, the worst stretch, and the page that has them all.

load lib/harness
load lib/recording
load lib/incidents
load lib/browser

prepare() {
	export TWIN_MAY_SHOW=yes TZ=IST-5:30
	favour_sandbox
}

# 12 s, of which 2 s from about the fifth on are a burst in a function with a hostile name.
record_burst() {
	hostile_copy cpu-split heavy
	container_start web sh -c 'exec /run/box/ev* 2000'
	container_start db calls 1
	record_start -c web -c db --with why -d 12
	let_time_pass 5
	workload_run web
	trace_wait
}

# shellcheck disable=SC2016 # for jq
@test "a burst is found by the timeline, by why, by the clock and on the page" {
	local from to next page=$BATS_TEST_TMPDIR/page.html

	record_burst
	report --timeline
	expect 'names | is(["db", "web"])' 'target("db").spikes | is([])' '.targets[0].name | is("web")' \
		'target("web").spikes | map([.rule, (.duration_ns / 1e9 | . > 0.9 and . < 4.1)]) | is([["cpu_bound", true]])' \
		'target("web").timeline | length | between(12; 13)' \
		'sum(target("web").timeline[].time_ns.running) | near(report.cpu_ns; 10)' \
		'target("web").timeline[:5] | any(.spike) | is(false)'
	trace report "$RECORDING" --timeline
	assert_equal "$(awk '{ rows += 1 + int((length - 1) / 80) } END { print rows <= 23 }' "$OUT")" 1
	assert_matches "$OUT" '^ {14} {15,}\^{3,}$'
	assert_matches "$OUT" '^Taken 20[0-9-]+ [0-9:]{8} to .*[0-9:]{8} IST\.$'
	read -r -a next < <(sed -n 's/^Next: ctbpf //p' "$OUT")
	trace "${next[@]}" --format json
	expect 'target | [.name, .findings[0].rule, .worst_stretch] | is(["web", "cpu_bound", null])'

	trace report "$RECORDING" -c web
	refute_matches "$OUT" 'Nothing stands out'
	assert_matches "$OUT" '^Its worst stretch was .* IST:$'
	assert_matches "$OUT" '^1\. Bound by its own work.* spin'
	read -r -a next < <(sed -n 's/^   Next: ctbpf //p' "$OUT" | tail -n 1)
	assert_equal "${next[*]:0:6}" "report $RECORDING --view profile -c web"
	report
	expect 'target("web").worst_stretch.findings[0].rule | is("cpu_bound")' 'target("web").findings[0].rule | is("cpu_bound")' \
		'target("db") | [.worst_stretch, .findings[0].rule] | is([null, "nothing"])'

	from=$(date -d "$(jq -r .start "$OUT") + 3 seconds" +%T) to=$(date -d "$(jq -r .start "$OUT") + 11 seconds" '+%F %T')
	report --view profile -c web --from "$from" --to "$to"
	expect '.duration_ns | near(8e9; 15)' 'target.samples | samples_of(report; 99; 15)'
	report --view profile -c web --from -2s
	expect '.duration_ns | near(2e9; 15)' 'target.samples | is(0)'
	trace_fails 1 'nothing from then: .* from 20.* IST' report "$RECORDING" --from '2001-01-01 03:00' --to '2001-01-01 04:00'
	trace report "$RECORDING" --view profile -o "$BATS_TEST_TMPDIR/cpu.svg"
	assert_matches "$BATS_TEST_TMPDIR/cpu.svg" "id='heading'.* to .* IST<"

	trace report "$RECORDING" -o "$page"
	use_in_browser page-user "$page" 'drag=0.01,0.3&drag=0.8,0.35&press=light&press=Show all&width=360'
	expect '.[0] | [.title, .marks] | is(["web", ["spike"]])' '.[0].findings | any(test("Bound by its own work"))' \
		'.[].scripts | is(2)' '.[].overflows | is(false)' \
		'.[0].flames["CPU time"].boxes | any(.name == "</title><script>burn()</script>]]>&x;\u0027\\x1b[2J\\xff" and .width > 0.6)' \
		'.[1] | [.flames["CPU time"].total, .findings] | is(["0 samples", ["No fault was seen in any slice of this time."]])' \
		'.[2].flames["CPU time"].total == .[0].flames["CPU time"].total' '.[2].findings | any(test("Bound by its own work"))' \
		'.[3].flames["CPU time"].boxes[] | select(.name == "light").width | is(1)' '.[4].findings == .[0].findings'
}

@test "why makes a page with its peers, whose counts follow the timeline" {
	local page=$BATS_TEST_TMPDIR/why.HTML

	backends_start
	script_start web front calling 8080 7001 7002
	load_start 8 0.02
	trace why -c web -d 4 -o "$page"
	refute_matches "$page" '(src|href)=|url\(|https?://'
	use_in_browser page-user "$page" 'drag=0.3,0.3&width=360'
	expect '.[0].findings[0] | test("waiting for orders \\(127.0.0.1:7002\\)")' '.[0].text | test("Next: ctbpf why -c orders")' \
		'.[0].rows["orders (127.0.0.1:7002)"][2] | test("^(19|2[0-5])[0-9] ms$")' \
		'[.[0, 1].rows["orders (127.0.0.1:7002)"][0] | tonumber] | .[1] / .[0] | between(0.15; 0.35)' \
		'.[1].findings[0] | test("orders")' '.[].overflows | is(false)'
}

@test "a restart is marked, and a healthy service has no spike" {
	script_start web serve delay 8080 0.001
	load_start 2 0.02
	container_start db calls 1
	watch_start record -o "$RECORDING" --no-store --with why --wait -c web -c db
	wait_until has_recorded_ms 2000
	workload_quit db
	runc delete db
	rm -r "$BOXES/db"
	container_start db calls 1
	wait_until has_recorded_ms 5000
	trace_stop
	report --timeline
	expect 'target("web") | [.spikes, .restarts] | is([[], 0])' 'target("web").timeline[1].requests.count | between(40; 100)' \
		'target("db").timeline | [map(.restarts) | add, .[0]] | is([1, 0])'
	trace report "$RECORDING" --timeline -c db
	assert_matches "$OUT" '^ +R$'
	assert_matches "$OUT" '^R [0-9:]{8} to [0-9:]{8}  restart$'
}

@test "a recording of the first release is cut by the clock, and has a timeline and a page" {
	local sample=("$BATS_TEST_DIRNAME"/../samples/v1/*.rec) start

	trace report "${sample[0]}" --format json
	start=$(jq -r .start "$OUT")
	cp "$OUT" "$BATS_TEST_TMPDIR/whole.json"
	trace report "${sample[0]}" --format json --from "$(date -d "$start" +%R)"
	cmp "$OUT" "$BATS_TEST_TMPDIR/whole.json"
	trace report "${sample[0]}" --timeline --format json
	expect ".targets[0].timeline[0].start | is(\"$start\")"
	trace report "${sample[0]}" --format html
	assert_matches "$OUT" "\"taken\":\"$(date -d "$start" '+%F %T') to "
}

#!/usr/bin/env bats
# Flame graphs and pprof, each in the program that people open it with.

load lib/harness
load lib/browser

RESULT=$BATS_TEST_TMPDIR/result

start_hostile_split() {
	hostile_copy cpu-split burn
	container_start web sh -c 'exec /run/box/ev* 400'
}

pprof() {
	go tool pprof "$@" "$RESULT.pb.gz" >"$OUT" 2>"$ERR"
}

# pprof_total FUNCTION: its cumulative value in the output of -top.
pprof_total() {
	awk -v name="$1" '$6 == name { print $4 + 0 }' "$OUT"
}

# shellcheck disable=SC2016 # for jq
@test "a flame graph zooms and searches in Chromium, and hostile names stay text" {
	local box='def box($name): exactly_one($name; .boxes[] | select(.name == $name));'
	local share='(.matched | capture("(?<all>[0-9.]+)% of all").all | tonumber / 100)'

	start_hostile_split
	trace_round web profile -c web -F 999 -o "$RESULT.svg"
	use_in_browser flame-user "$RESULT.svg" 'search=HEAVY&search=/^(main|heavy)$/&click=light&key=Escape'
	expect "$box"'.[0] | box("heavy").width / box("light").width | near(3; 20)' \
		"$box"'.[0] | box("ev<!--&").tooltip | test("^[0-9,]+ samples, 100.0%")' \
		'.[0] | any(.boxes[].name; . == "</title><script>burn()</script>]]>&x;\u0027\\x1b[2J\\xff")' \
		'.[].scripts | is(1)' \
		'.[1] | [.boxes[] | select(.classes | index("match")).name] | is(["heavy"])' \
		"$box"'.[1] | box("heavy").width as $width | '"$share"' | near($width; 1)' \
		"$box"'.[2] | box("main").width as $width | '"$share"' | near($width; 1)' \
		"$box"'.[3] | box("light").width | near(1; 1)' \
		'.[3] | all(.boxes[]; .name != "heavy")' \
		'.[3].matched | endswith("100.0% of this zoom")' \
		'.[4] == .[0]'
}

@test "go tool pprof reads the stacks, their times, labels and mappings" {
	local samples build_id

	need_command go
	container_start web cpu-split-dynamic 400
	trace_round web profile -c web -F 1000 -o "$RESULT.pb.gz"
	samples=$(sed -n 's/^web: \([0-9]*\) samples.*/\1/p' "$ERR")

	pprof -top -unit=ms
	assert_matches "$OUT" "^Duration: .* Total samples = ${samples}ms"
	echo "[$(pprof_total heavy), $(pprof_total light)]" >"$RESULT.json"
	OUT=$RESULT.json expect '.[0] / .[1] | near(3; 20)'

	pprof -traces -sample_index=samples -tagfocus=target=web
	assert_matches <(tr -s ' \n' ' ' <"$OUT") 'thread: cpu-split-dynam [0-9]+ spin burn heavy main '

	build_id=$(readelf --notes "$ROOTFS/bin/libworkload.so" | sed -n 's/.*Build ID: //p')
	pprof -raw
	assert_matches "$OUT" " /bin/libworkload.so $build_id "
	assert_matches "$OUT" "^Comment: web: $samples samples"
}

@test "pprof takes no names from the reader's file at the container's path" {
	need_command go
	mkdir -p "$BOXES/web" /run/box
	defer rm -r /run/box
	objcopy --strip-all "$ROOTFS/bin/cpu-split" "$BOXES/web/app"
	cp "$ROOTFS/bin/cpu-split" /run/box/app
	container_start web /run/box/app 100
	trace_round web profile -c web -F 999 -o "$RESULT.pb.gz"
	pprof -top
	assert_matches "$OUT" '% +\[app\]$'
	refute_matches "$OUT" heavy
}

@test "hostile names stay text in pprof, and an empty profile says why" {
	need_command go
	start_hostile_split
	trace profile -c web -d 0.1 --user-only -F 1 -o "$RESULT.pb.gz"
	pprof -comments
	assert_matches "$OUT" 'web: No samples: it was idle'

	trace_round web profile -c web -F 999 -o "$RESULT.pb.gz"
	pprof -top
	assert_matches "$OUT" '<script>burn.*\\x1b\[2J\\xff$'
}

# Assertions. Each is a plain command, because bats overlooks a failure after `!` or before `&&`.

fail() {
	echo "$*" >&2
	return 1
}

assert_equal() {
	[[ $1 == "$2" ]] || fail "got '$1', wanted '$2'"
}

# assert_matches FILE PATTERN [GREP_OPTIONS]: some line matches the extended regular expression.
assert_matches() {
	grep -aqE "${@:3}" -e "$2" "$1" || fail "no line of $1 matches: $2"
}

# refute_matches FILE PATTERN [GREP_OPTIONS]: the file is there, and no line matches.
refute_matches() {
	local status=0

	grep -aE --max-count 5 "${@:3}" -e "$2" "$1" >&2 || status=$?
	((status == 1)) || fail "no line of $1 should match: $2"
}

# expect CLAIM...: $OUT is one line of JSON, and each claim, a jq filter, gives true for it.
# Claims may use the functions of result.jq; `report` is what the last workload measured.
expect() {
	expect_with 'if length == 1 then .[0] else error("wanted one line, got \(length)") end' "$@"
}

# expect_lines CLAIM...: the same, for the array of all lines.
expect_lines() {
	expect_with . "$@"
}

expect_with() {
	local claims='' claim index=0 failures

	for claim in "${@:2}"; do
		claims+="${claims:+, }verdict(\$ARGS.positional[$((index++))]; $claim)"
	done
	failures=$(jq --null-input --raw-input --raw-output -L "$HARNESS" \
		--slurpfile reports "${REPORT:-/dev/null}" \
		"include \"result\"; include \"${JQ_MODULE:-team}\"; def report: \$reports[0]; [inputs | fromjson] | $1 | $claims" \
		--args "${@:2}" <"$OUT") || return 1
	[[ -z $failures ]] || fail "$failures"
}

# need WHAT COMMAND...: skips the test unless COMMAND succeeds. In CI nothing may be missing.
need() {
	if "${@:2}" &>/dev/null; then
		return
	fi
	[[ ${CI-} != true ]] || fail "CI lacks $1" || return
	skip "needs $1"
}

need_command() {
	local name

	for name; do
		need "$name" type -P "$name"
	done
}

# A layout is no missing prerequisite, so this skips in CI too.
need_hybrid_cgroups() {
	[[ -d /sys/fs/cgroup/unified ]] || skip "needs hybrid cgroups"
}

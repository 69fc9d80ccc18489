#!/usr/bin/env bats
# Each version of Node.js with no flag, and with those that change its frames.

load lib/harness
load lib/scripts
load lib/compiled

prepare() {
	# It is a true neighbour.
	export TWIN_MAY_SHOW=yes
	favour_sandbox
}

@test "the Node.js that is installed" {
	need "Node.js 20" /usr/bin/node -e 'process.exit(+(parseInt(process.versions.node) < 20))'
	check_node debian
	check_why
}

# bats test_tags=scripts
@test "Node.js 22" {
	check_node 22
}

# bats test_tags=scripts
@test "Node.js 24" {
	check_node 24
}

# bats test_tags=scripts
@test "Node.js 25" {
	check_node 25
}

@test "Node.js 26" {
	check_node 26
}

@test "functions that are only interpreted, or only compiled by the baseline or by Maglev" {
	local tier

	for tier in ignition sparkplug maglev; do
		case $tier in
		ignition) use_interpreter javascript 26 --max-opt=0 ;;
		sparkplug) use_interpreter javascript 26 --max-opt=1 ;;
		maglev) use_interpreter javascript 26 --max-opt=2 ;;
		esac
		check_split
		check_busy calls calls
	done
}

@test "a collector that moves all that it can gives no wrong name" {
	use_interpreter javascript 26 --compact-on-every-full-gc --max-semi-space-size=1
	check_churn
}

@test "a worker thread has its own functions" {
	use_interpreter javascript 26
	attach_to threads
	expect_script 'target | splits_rightly'
	check_lines
}

@test "a V8 that is not known gets native frames, and one line" {
	local library address section start offset copy=$BATS_TEST_TMPDIR/libnode

	use_interpreter javascript 26
	library=$(echo "${INTERPRETER[0]%/bin/*}"/lib/libnode.so.*)
	# V8 holds its version against that in its snapshot, so both are changed.
	LC_ALL=C sed -E 's/14[.]6([.][0-9]+[.][0-9]+-node)/14.0\1/g' "$library" >"$copy"
	read -r address section < <(objdump --dynamic-syms "$copy" | awk '/Version6minor_E$/ { print $1, $4 }')
	read -r start offset < <(objdump --section-headers "$copy" | awk -v name="$section" '$2 == name { print $4, $6 }')
	printf '\0' | dd of="$copy" bs=1 seek=$((0x$address - 0x$start + 0x$offset)) conv=notrunc status=none
	INTERPRETER_BIND+=(--bind "$copy:$library:ro")
	known_start split
	trace profile --container "$APP" -F 999 -d 0.5 --ring-size 16M --format json
	expect_script 'target | share(.complete and script == []) | at_least(0.99)' \
		'target | advises("^No JavaScript frames from .* V8 version 14\\.0\\.$", "--perf-basic-prof")'
}

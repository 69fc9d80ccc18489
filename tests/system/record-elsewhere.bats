#!/usr/bin/env bats
# Recordings from another machine, and from earlier releases.

load lib/harness

SAMPLES=$BATS_TEST_DIRNAME/../samples

# bats test_tags=boots
@test "a guest's recording reads here as an ordinary user, with its kernel's names" {
	local file=$SANDBOX/guest.rec

	"$BATS_TEST_DIRNAME/../../tools/vm" --cpus 1 --append norandmaps 6.1 -- env WAIT_SECONDS=120 \
		"$HARNESS/sandbox" bash "$HARNESS/record-in-guest.bash" >"$file"
	chmod 644 "$file"
	trace_as_nobody
	trace report "$file" --format json
	expect 'target | [.name, .runtime] | is(["web", "runc"])' \
		'target | samples(passes("main") and passes("do_syscall_64")) | at_least(1)'
	trace report "$file" --view syscall-latency --format json
	expect 'target | calls("getsid") | is(30000)'
}

@test "a recording and a store of format version 1 give what they gave then" {
	local expected

	cp -r "$SAMPLES/v1" "$SANDBOX/v1"
	defer rm -r "$SANDBOX/v1"
	chmod -R a+rX "$SANDBOX/v1"
	trace_as_nobody
	for expected in "$SANDBOX"/v1/*.json; do
		trace report "$SANDBOX/v1/all.rec" --view "$(basename "$expected" .json)" --lines \
			--store "$SANDBOX/v1/store" --format json
		REPORT=$expected expect 'holds(report)'
	done
	trace store list --store "$SANDBOX/v1/store" --format json
	expect '[.files[] | [.kind, .origin]] | is([["sampled", "/bin/sample"]])'
}

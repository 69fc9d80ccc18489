#!/usr/bin/env bats
# docs/adding-a-probe.md, followed word for word in a copy of the sources.

load lib/harness
load lib/recording

@test "the page on adding a probe gives a command that works, and can be recorded" {
	local sources=$BATS_TEST_DIRNAME/../.. tree=$BATS_TEST_TMPDIR/tree
	# shellcheck disable=SC2016 # for that shell
	local program=(sh -c 'trap : USR1; kill -USR1 $$; kill -USR1 $$')

	mkdir "$tree"
	cp -r "$sources"/{Makefile,bpf,src,tests,tools,vmlinux} "$tree"
	env --chdir "$tree" python3 "$HARNESS/follow-page.py" "$sources/docs/adding-a-probe.md"
	nice make --silent --directory "$tree" BUILD=build CFLAGS=-O0
	# shellcheck disable=SC2034 # trace.bash reads it
	TRACER_COMMAND=("$tree/build/ctbpf")

	trace signals -- "${program[@]}"
	assert_matches "$OUT" '^sh .* 2 signals +ended$'
	assert_matches "$OUT" '^ +2  SIGUSR1$'
	trace record --with signals --output "$RECORDING" -- "${program[@]}"
	report --by thread
	expect 'target | [.comm, .signals] | is(["sh", {USR1: 2}])'
}

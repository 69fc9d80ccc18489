#!/usr/bin/env bats
# A build with Debian 13's gcc, clang, bpftool and libraries. The first test makes it.
# bats file_tags=trixie

load lib/harness
load lib/loading

prepare() {
	IN_TRIXIE=$(realpath "$HARNESS/../../../tools/in-trixie")
}

# expect_tracing BINARY: inside Debian 13, with its libraries. Paths start at the repository.
expect_tracing() {
	CTBPF=$1 trace_through "$IN_TRIXIE"
	trace syscall-latency --format json -- build/workloads/calls 1000
	expect 'target | calls("getsid") | is(1000)'
	trace profile -F 999 --format json -- build/workloads/tricky deep 1000
	expect 'target | share(.complete and has_chain(["main"] + [range(300) | "descend"])) | at_least(0.9)'
	trace profile -F 999 --lines --format json -- build/workloads/cpu-split 400
	expect 'target | share(any(.frames[]; .name == "heavy" and .line > 0)) | at_least(0.5)'
}

@test "Debian 13 builds both binaries without a warning" {
	"$IN_TRIXIE" grep -q '^13[.]' /etc/debian_version
	"$IN_TRIXIE" make --silent BUILD=build/trixie all static
}

@test "Debian 13's build traces a program" {
	expect_tracing build/trixie/ctbpf
}

@test "Debian 13's build loads every probe with every filter" {
	CTBPF=build/trixie/ctbpf trace_through "$IN_TRIXIE"
	expect_filters_to_load
	trace record --with why,syscall-latency,stat --slower-than 1 --by thread --pid $$ "${BRIEFLY[@]}"
}

@test "Debian 13's static build traces a program" {
	expect_tracing build/trixie/static/ctbpf
}

@test "Debian 13 has every package that tools/install-deps asks for" {
	"$IN_TRIXIE" tools/install-deps --dry-run full bench >"$OUT"
	assert_matches "$OUT" '^Would install .*\bvirtiofsd\b'
	assert_matches "$OUT" '^Would install .*\bdocker-cli\b'
}

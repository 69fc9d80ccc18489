# For the tests of `list` and of the runtimes.

# list: its JSON, which shows the twin too.
list() {
	TWIN_MAY_SHOW=true trace list --format json
}

list_text() {
	TWIN_MAY_SHOW=true trace list
}

# expect_listed NAME...: just these, and the twin.
expect_listed() {
	expect "[.targets[].name] | sort | is([$(json_strings twin "$@")] | sort)"
}

# expect_traced BOX SELECTOR [NAME]: it selects that workload, and its 1,000 calls.
expect_traced() {
	trace_round "$1" syscall-latency --container "$2" --format json
	expect "target | [.name, calls(\"getsid\")] | is([\"${3:-$1}\", 1000])"
}

# trace_without DIRECTORY...: from now on, ctbpf finds these empty.
trace_without() {
	mkdir -p "$@"
	trace_through unshare --mount sh -c "$(printf 'mount -t tmpfs empty %s && ' "$@") exec \"\$@\"" -
}

# For tests that change more than a sandbox can hold.
need_whole_machine() {
	need 'a guest of its own: run tools/check --full guests' test -n "${WHOLE_MACHINE-}"
}

# scratch_mount DIRECTORY: an empty one that can hold an overlay's layers, until the test ends.
scratch_mount() {
	mkdir -p "$1"
	mount -t tmpfs scratch "$1"
	defer umount --recursive --lazy "$1"
}

# Profiles of tests/workloads/stacks/tricky.c.

# profile_tricky PROGRAM KIND [OPTIONS]
profile_tricky() {
	local name=$1-$2-$((++runs))

	container_start "$name" "$1" "$2" "${TRICKY_MS:-250}"
	trace_round "$name" profile --container "$name" -F "${TRICKY_HZ:-999}" --ring-size 32M --format json "${@:3}"
	expect 'target.samples | at_least(100)'
}

# expect_whole CONDITION: nearly all stacks are whole, and those of the work meet it. The gate is
# not work: an emulator that first has to translate its code can spend a sixth of a round there.
expect_whole() {
	expect 'target | share(.complete) | at_least(0.99)' \
		"target | samples($1) / samples(passes(\"gate_wait\") or passes(\"gate_report\") | not) | at_least(0.9)"
}

# profile_warm KIND [OPTIONS]: keeps only the intervals after ctbpf has dealt with a first round.
# Until then all stacks are copied, and how long that takes depends on the machine.
profile_warm() {
	local cold

	container_start "$1" "${TRICKY_PROGRAM:-tricky}" "$1" "${TRICKY_MS:-500}"
	trace_start profile --container "$1" -F "${TRICKY_HZ:-499}" --ring-size 32M -i 200ms --format json "${@:2}"
	workload_run "$1"
	trace_await_lines 2
	cold=$(wc -l <"$OUT")
	wait_until run_has_400_samples "$1" "$cold"
	trace_stop
	sed -i "1,${cold}d" "$OUT"
}

# run_has_400_samples NAME COLD_LINES: runs another round.
run_has_400_samples() {
	workload_run "$1"
	trace_await_lines 1
	jq --exit-status --slurp "[.[$2:][].targets[].samples] | add >= 400" "$OUT" >/dev/null
}

# expect_walked_in_kernel CONDITION: after profile_warm.
expect_walked_in_kernel() {
	local all='map(target) | {stacks: map(.stacks[]), samples: sum(.[].samples), copied: sum(.[].copied)}'

	expect_lines "$all | share(.complete) | at_least(0.99)" "$all | share($1) | at_least(0.9)" \
		"$all | .copied / .samples | between(0; 0.2)"
}

# both_ways PROGRAM KIND CONDITION: in the kernel and in user space.
both_ways() {
	profile_tricky "$1" "$2" --unwind auto
	expect_whole "$3"
	profile_tricky "$1" "$2" --unwind user
	expect_whole "$3"
	expect 'target | .copied / .samples | at_least(0.99)'
}

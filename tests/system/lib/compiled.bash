# What ctbpf must say of Known.java and known.js beyond the checks in scripts.bash.

# Both functions are inlined, so no frame of either is in machine code of its own. They take turns
# faster than samples come, so the share is a matter of chance, and needs more of them.
check_inlined() {
	SCRIPT_HZ=3999 attach_to inlined
	expect_script 'target | splits_rightly' \
		'target | samples(calls_in_turn(["split", "heavy"]) and runs("main")) / samples(runs("heavy")) | at_least(0.99)' \
		'target | named_share | at_least(0.99)'
}

# check_busy MODE FUNCTION [OPTION...]: all kinds of frame, caught at any instruction.
check_busy() {
	known_start "$1"
	trace profile --container "$APP" -F 999 -d 1.5 --ring-size 16M --format json "${@:3}"
	known_stop
	expect_script 'target | is_whole_and_named' "target | samples(runs(\"$2\")) | at_least(300)" \
		"target | samples(runs(\"$2\") and .complete and (runs(\"main\") | not)) | is(0)"
}

check_classes_come_and_go() {
	attach_to churn
	# shellcheck disable=SC2016 # jq's variables
	expect_script '[target.stacks[] | script | map(.name | values) | select(any(test("made_")))
			| (map(scan("[Mm]ade_?([0-9]+)")[0] | tonumber) | unique) as $numbers
			| select(($numbers | length) != 1 or index("Known.from_\($numbers[0] % 3)") == null)] | is([])' \
		'[target.stacks[] | script[].name | values | select(test("made_"))] | unique | length | at_least(30)' \
		'target | samples((.complete | not) and any(.frames[].name; . == "BarrierSetNMethod::nmethod_stub_entry_barrier")) | between(0; 2)'
}

check_why() {
	known_start split
	trace why --container "$APP" -d 1 --format json
	known_stop
	expect_script "target.findings[0].summary | judged(contains(\"$HEAVY ($KNOWN:$(line_of heavy))\"); \"that function\")"
}

check_runtime() {
	check_split
	check_lines
	check_inlined
	check_deep
	check_callback
	check_busy calls calls
	check_waits
}

check_java() {
	use_interpreter java "$@"
	check_runtime
	check_busy compress compress --unwind user
	check_classes_come_and_go
}

check_node() {
	use_interpreter javascript "$@"
	check_runtime
	check_caller generator produce
	check_churn
}

# Most of its frames are in the heap when it runs.
check_virtual_thread() {
	attach_to virtual
	expect_script 'target | splits_rightly' \
		'[target.stacks[] | select(runs("split") and .complete) | [(functions | indices("resumed") | length), runs("runWorker")]] | unique | is([[200, true]])'
}

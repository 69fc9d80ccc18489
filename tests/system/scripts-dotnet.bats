#!/usr/bin/env bats
# .NET: whole stacks with no setting, and names from its perf map and its jitdump file.

load lib/harness
load lib/scripts

# shellcheck disable=SC2016 # jq's variables
METHODS='def methods: [.frames[].name | values | capture("Known::(?<name>\\w+)").name];
	def in($method): methods | index($method) != null;
	def named_methods: [.stacks[] | {count, name: (.frames[] | select(.kind == "jit").name)}] | sum(.[] | select(.name).count) / sum(.[].count);'

prepare() {
	favour_sandbox
}

# dotnet_trace VERSION MODE SETTINGS COMMAND...
dotnet_trace() {
	local settings

	use_interpreter dotnet "$1"
	read -ra settings <<<"$3"
	INTERPRETER=(env "${settings[@]}" "${INTERPRETER[@]}")
	known_start "$2"
	trace "${@:4}" --container "$APP" --format json
	known_stop
}

check_dotnet() {
	local named='DOTNET_PerfMapEnabled=1 DOTNET_PerfMapStubGranularity=2' settings

	for settings in "$named" "$named DOTNET_EnableWriteXorExecute=0 DOTNET_TieredCompilation=0"; do
		dotnet_trace "$1" split "$settings" profile -F 999 -d 1.5
		# A loop that was optimised while it ran has two frames.
		expect_script 'target | share(.complete) | at_least(0.99)' "$METHODS"'target | named_methods | at_least(0.99)' \
			"$METHODS"'target | samples(in("heavy")) / samples(in("heavy") or in("light")) | between(0.72; 0.78)' \
			"$METHODS"'[target.stacks[] | select(in("mix") and .complete) | methods | unique_in_turn] | unique
				| is([["Main", "split", "both", "heavy", "mix"], ["Main", "split", "both", "light", "mix"]])'
	done

	# Its libraries' methods then stay precompiled. They call stubs that .NET lists nowhere, in 4% of the samples.
	dotnet_trace "$1" library "$named DOTNET_TieredCompilation=0" profile -F 999 -d 1.5
	expect 'target | share(.complete) | at_least(0.99)' 'target.advice | is([])' \
		'target | samples(any(.frames[].name | values; test("System.Uri::.*PreJIT"))) | at_least(100)' \
		"$METHODS"'target | .stacks[].frames |= .[:-1] | named_methods | at_least(0.995)' \
		'target | share(.frames[-1] | .kind == "jit" and .name == null) | between(0; 0.1)'

	dotnet_trace "$1" library DOTNET_TieredCompilation=0 profile -F 999 -d 1.5
	expect 'target | share(.complete) | at_least(0.99)' 'target.advice | map(contains("DOTNET_PerfMapEnabled")) | is([true])' \
		'target | samples(any(.frames[].file | values; endswith("/System.Private.Uri.dll"))) | at_least(100)'

	dotnet_trace "$1" hang "${named/=1/=2}" offcpu -d 0.5
	expect "$METHODS"'sum(target.stacks[] | select(.complete and methods == ["Main", "hang", "rest"]).total_ns) | at_least(0.3e9)'
}

# bats test_tags=scripts
@test ".NET 8" {
	check_dotnet 8
}

@test ".NET 10" {
	check_dotnet 10
}

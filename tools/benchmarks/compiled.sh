#!/bin/bash
# Java's and JavaScript's frames beside the runtimes' own profilers. docs/benchmarks.md has the method.
# shellcheck source=tools/benchmarks/lib/harness.sh
. tools/benchmarks/lib/harness.sh
# shellcheck source=tools/benchmarks/lib/tracer.sh
. tools/benchmarks/lib/tracer.sh
# shellcheck source=tools/benchmarks/lib/results.sh
. tools/benchmarks/lib/results.sh
# shellcheck source=tools/benchmarks/lib/shares.sh
. tools/benchmarks/lib/shares.sh

SECONDS_PROFILED=15
HZ=99
# The cost of one sample is too small to time at the rate above.
FAST_HZ=3999
METHODS=50000
CACHE=${CTBPF_DEV_CACHE:-/var/cache/ctbpf-dev}
export NODE_PATH=$CACHE/express/node_modules

need_real_time
[[ -d $NODE_PATH && -d $CACHE/java-25 ]] || fail 'Express or the runtimes are missing; tools/install-deps gets them with npm and micromamba'

# server_start COMMAND...: sets `server` and `url`.
server_start() {
	: >"$scratch/port"
	exec_in_cgroup traced "$@" >"$scratch/port" &
	server=$!
	disown
	until [[ -s $scratch/port ]]; do
		kill -0 "$server" || fail "$1 did not start"
		sleep 0.05
	done
	url=http://127.0.0.1:$(<"$scratch/port")
}

load() {
	wrk --threads 1 --connections 4 --duration "$1" "$url/" >/dev/null
}

profile_start() {
	tracer_start build/ctbpf profile --cgroup "$cgroups/traced" "$@"
	tracer_wait_until_announced || fail 'ctbpf did not start'
}

report_stacks() {
	target "Stacks of $1 that are not whole, %" "$(jq '.targets[0] | 100 * ([.stacks[] | select(.complete | not).count] | add // 0) / .samples' "$scratch/stdout")" 1 1
}

# JFR takes a sample only while a thread runs Java, and not in native code or the kernel.
compare_java() {
	local tools=$CACHE/java-$1/bin

	server_start "$tools/java" -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints -cp "$scratch" Shop
	load 10
	"$tools/jcmd" "$server" JFR.start name=peer settings=none '+jdk.ExecutionSample#enabled=true' '+jdk.ExecutionSample#period=2ms' >/dev/null
	profile_start -F 499 --format json
	load $SECONDS_PROFILED
	tracer_stop
	"$tools/jcmd" "$server" JFR.stop name=peer "filename=$scratch/peer.jfr" >/dev/null
	empty_cgroup "$cgroups/traced"
	compare_shares "JFR $1" 5 \
		<("$tools/jfr" print --events jdk.ExecutionSample --stack-depth 1 "$scratch/peer.jfr" |
			awk '/stackTrace = / { getline; sub(/[(].*/, ""); print $1 ";1" }' | own_shares) \
		<(jq -r '.targets[0].stacks[] | select(.frames[-1].kind | IN("script", "jit"))
			| [(.frames[] | select(.kind == "script").name), .count] | join(";")' "$scratch/stdout" | own_shares)
	report_stacks "Java $1"
}

# On both sides native code counts for the script's function that called it, and the collector for none.
compare_node() {
	server_start "$CACHE/node-$1/bin/node" --cpu-prof --cpu-prof-dir "$scratch" --cpu-prof-name peer.json tools/benchmarks/programs/shop.js
	profile_start -F 499 --format json
	load $SECONDS_PROFILED
	tracer_stop
	kill "$server"
	tail --pid "$server" -f /dev/null
	compare_shares "V8 $1" 5 \
		<(jq -r 'INDEX(.nodes[]; .id) as $nodes
			| def count($caller): (.callFrame | if .url == "" then $caller else "\(.url | sub(".*[/:]"; "")) \(.functionName)" end) as $name
				| "\($name);\(.hitCount)", ($nodes[.children[]? | tostring] | count($name));
			.nodes[0] | count("")' "$scratch/peer.json" | sed -E 's/ [^;]*\./ /' | own_shares) \
		<(jq -r '.targets[0].stacks[] | select(any(.frames[].name | values; test("CollectGarbage")) | not)
			| [(.frames[] | select(.kind == "script" and .file) | "\(.file | sub(".*[/:]"; "")) \(.name | sub("^<.*|.*[.]"; ""))"), .count]
			| join(";")' "$scratch/stdout" | own_shares)
	report_stacks "Node.js $1"
}

# measure_samples TITLE COMMAND...
measure_samples() {
	local sample_us

	server_start "${@:2}"
	load 5
	for ((round = 0; round < CTBPF_BENCH_ROUNDS; round++)); do
		result_add "$1" untraced_us "$(curl --silent "$url/timed")"
		profile_start -F $FAST_HZ --format folded
		result_add "$1" traced_us "$(curl --silent "$url/timed")"
		tracer_stop
		grep -q 'list (' "$scratch/stdout" || fail 'ctbpf found no script frames'
	done
	empty_cgroup "$cgroups/traced"
	sample_us=$(calculate %.1f "(1 - b / a) * 1e6 / $FAST_HZ" "$(result_best "$1" traced_us)" "$(result_best "$1" untraced_us)")
	echo "A sample of $1 takes $sample_us µs of its time."
	target "$1's time at $HZ Hz, over untraced" "$(calculate %f "1 + a * $HZ / 1e6" "$sample_us")" 1 1.01
}

measure_memory() {
	local compiled=0

	server_start java -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:CompileThresholdScaling=0.05 -cp "$scratch" Shop $METHODS
	while ((compiled < METHODS)); do
		sleep 2
		compiled=$(jcmd "$server" Compiler.codelist | grep -c 'Shop.*run')
	done
	profile_start -F 999 --format folded
	sleep $SECONDS_PROFILED
	result_add java memory_kib "$(tracer_memory_kib)"
	tracer_stop
	empty_cgroup "$cgroups/traced"
	echo "$(grep -oE 'Shop.[0-9a-z]{4}[.]run' "$scratch/stdout" | sort -u | wc -l) of the $METHODS methods were sampled."
	target "MiB for a JVM with $METHODS compiled methods" "$(result_worst java memory_kib)" 1024 100
}

echo "compiled: Linux $(uname -rm)"
javac --release 17 -d "$scratch" tools/benchmarks/programs/Shop.java
compare_java 21
compare_java 25
compare_node 22
compare_node 26
echo
measure_samples Java java -cp "$scratch" Shop
measure_samples Node.js "$CACHE/node-26/bin/node" tools/benchmarks/programs/shop.js
measure_memory
all_targets_met

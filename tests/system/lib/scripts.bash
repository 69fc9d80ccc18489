# Real interpreters in containers, and what ctbpf must say of tests/workloads/scripts/known.*.

SCRIPT_CACHE=${CTBPF_DEV_CACHE:-/var/cache/ctbpf-dev}

# use_interpreter LANGUAGE VERSION [FLAG...]: VERSION is "debian", or one that tools/install-deps gets.
use_interpreter() {
	local prefix=/usr

	export LANGUAGE=$1
	[[ $2 == debian ]] || prefix=$SCRIPT_CACHE/${1/javascript/node}-$2
	PROGRAM='' KNOWN_FILE=''
	INTERPRETER_BIND=(--bind "$prefix:$prefix:ro")
	case $1 in
	python) INTERPRETER=("$prefix/bin/python3" -B) KNOWN=known.py HEAVY=Shop.heavy LIGHT=light ;;
	ruby) INTERPRETER=("$prefix/bin/ruby" --disable-gems) KNOWN=known.rb HEAVY='Shop#heavy' LIGHT=Stall.light ;;
	php) INTERPRETER=("$(find "$prefix/bin" -regex '.*/php[0-9.]*' -type f 2>/dev/null | sort -V | tail -1)" -n) KNOWN=known.php HEAVY=Shop::heavy LIGHT=light ;;
	java) INTERPRETER=("$prefix/bin/java" -XX:-UsePerfData -cp /work) KNOWN=Known.java HEAVY="Known\$Shop.heavy" LIGHT=Known.light PROGRAM=Known KNOWN_FILE=Known.java ;;
	javascript) INTERPRETER=("$prefix/bin/node" --expose-gc) KNOWN=known.js HEAVY=heavy LIGHT=light ;;
	dotnet) INTERPRETER=("$prefix/lib/dotnet/dotnet") KNOWN=Known.dll ;;
	esac
	INTERPRETER+=("${@:3}")
	need "$1 $2" test -x "${INTERPRETER[0]}"
}

# use_php_jit VERSION MODE
use_php_jit() {
	use_interpreter php "$1" -d opcache.enable_cli=1 -d opcache.file_update_protection=0 \
		-d opcache.jit_buffer_size=16M -d "opcache.jit=$2"
	"${INTERPRETER[@]}" -m | grep -q OPcache || INTERPRETER+=(-d zend_extension=opcache)
}

# The table's row must be what the tool derives from this very interpreter.
check_layout() {
	local source=${INTERPRETER[0]} row

	case $LANGUAGE in
	python) source=$("$source" -c 'import sysconfig; print(sysconfig.get_path("include"))') ;;
	php) source=$(dirname "$(find "${source%/bin/*}/include/php" -name Zend)") ;;
	esac
	row=$("$BATS_TEST_DIRNAME/../../tools/script-layout" "$LANGUAGE" "$source" | tr -d ' ,')
	tr -d ' ,\t\n' <"$BATS_TEST_DIRNAME/../../src/scripts/$LANGUAGE/versions.c" | grep -qF "$row" ||
		fail "the table lacks $row"
}

# known_start MODE [SECONDS]: as a new container, whose name it leaves in $APP.
known_start() {
	APP=app-$((++APPS))
	debian_start --cgroup "debian/$APP" "${INTERPRETER_BIND[@]}" "$APP" "${INTERPRETER[@]}" "${PROGRAM:-/work/$KNOWN}" "$1" "${2:-600}"
	workload_wait_for "$APP" ready
}

known_stop() {
	runc delete --force "$APP"
}

# line_of MARK
line_of() {
	grep -n "mark: $1\$" "$BUILD/runtimes/$KNOWN" | cut -d : -f 1
}

expect_script() {
	JQ_MODULE=scripts expect "$@"
}

# attach_to MODE: profiles a process that is already running.
attach_to() {
	known_start "$1"
	# At ten times the usual rate, the usual ring would not outlast a pause of the virtual machine.
	trace profile --container "$APP" -F "${SCRIPT_HZ:-999}" -d "${SCRIPT_SECONDS:-1.5}" --ring-size 16M --format json
	known_stop
	expect_script 'lost | is(0)' 'target | is_whole_and_named' 'target.advice | map(select(contains("safepoint") | not)) | is([])'
}

check_split() {
	local known_lines=.

	# A function has no lines for a moment if V8 moves its script's text before they are counted.
	[[ $LANGUAGE != javascript ]] || known_lines=values
	attach_to split
	expect_script 'target | splits_rightly' 'target | samples(runs("main")) / samples(runs("split")) | at_least(1)' \
		"[target.stacks[] | frame_of(\"heavy\") | [.name, .file, .language]] | unique | is([[\"$HEAVY\", \"${KNOWN_FILE:-/work/$KNOWN}\", \"$LANGUAGE\"]])" \
		"[target.stacks[] | frame_of(\"light\").name] | unique | is([\"$LIGHT\"])" \
		"[target.stacks[] | select(runs(\"heavy\")) | frame_of(\"split\").line | $known_lines] | unique | is([$(line_of 'calls heavy')])" \
		"target | .stacks |= map(select(runs(\"heavy\"))) | share_at(\"split\"; $(line_of 'calls heavy')) | at_least(0.9)"
}

check_lines() {
	expect_script "target | share_at(\"heavy\"; $(line_of heavy)), share_at(\"light\"; $(line_of light)) | at_least(0.9)"
}

# Its JSON would take jq too long. A stack that ends in split() proves no depth: where HotSpot has
# inlined that, its tables give it some of the instructions of descend(), at any depth.
check_deep() {
	known_start deep
	# Copies of such stacks fill the usual ring in a few hundredths of a second.
	trace profile --container "$APP" -F "${SCRIPT_HZ:-999}" -d "${SCRIPT_SECONDS:-1.5}" --ring-size 32M --format folded
	known_stop
	awk '{ all += $NF } /\[truncated\]|\[unknown\]_\[s\]/ { broken += $NF; next }
		/heavy \(/ { heavy += $NF } /light \(/ { light += $NF }
		/(heavy|light) \(/ && gsub(/descend \(/, "") != 500 { wrong += $NF }
		END { printf "{\"broken\": %f, \"heavy\": %f, \"light\": %f, \"wrong\": %d}\n", broken / all, heavy, light, wrong }' \
		"$OUT" >"$OUT.sums"
	# The error is 4% with all 1,500 samples, and grows as a busy machine leaves it fewer.
	# shellcheck disable=SC2016 # jq's variable
	OUT=$OUT.sums expect '.broken | between(0; 0.01)' '.wrong | is(0)' '.heavy + .light | at_least(20)' \
		'(.heavy + .light) as $count | .heavy / $count | near(0.75; 4 * (1500 / $count | sqrt))'
}

# check_caller MODE FUNCTION: the mode runs split() from that function.
check_caller() {
	attach_to "$1"
	expect_script 'target | splits_rightly' \
		"target | samples(calls_in_turn([\"$2\", \"split\"])) / samples(runs(\"split\")) | is(1)"
}

# Native code lies between the function that calls it and the one that it calls back.
check_callback() {
	local native

	case $LANGUAGE in
	python) native='.name // "" | test("qsort")' ;;
	ruby) native='.file // "" | test("stringio")' ;;
	php) native='.name == "zend_call_function"' ;;
	java) native='.name // "" | test("call_class_initializer")' ;;
	javascript) native='.name // "" | test("RunInContext")' ;;
	esac
	check_caller callback compare
	expect_script "[target.stacks[] | select(runs(\"split\") and .complete) | [.frames[]
			| if $native then \"native\" else plain_name | select(IN(\"main\", \"compare\", \"split\")) end]
			| .[rindex(\"main\"):] | unique_in_turn] | unique | is([[\"main\", \"native\", \"compare\", \"split\"]])"
}

check_churn() {
	attach_to churn
	expect_script 'target | has_right_churn' \
		'[target.stacks[] | script[].file | values | select(test("made_"))] | unique | length | at_least(50)'
}

check_waits() {
	known_start naps
	trace offcpu --container "$APP" -d "${SCRIPT_SECONDS:-1.2}" --format json
	known_stop
	expect_script 'target | blocked(runs("long_nap")) / blocked(runs("rest")) | between(0.7; 0.8)' \
		'target | blocked(runs("rest") and .complete) | at_least(1e9)' \
		"[target.stacks[] | frame_of(\"rest\").line] | unique | is([$(line_of rest)])"

	known_start hang
	wait_until process_is "$(pid_of "$APP")" S
	trace offcpu --container "$APP" -d 0.2 --format json
	known_stop
	expect_script 'target | blocked(calls_in_turn(["hang", "rest"]) and .complete) | at_least(0.15e9)'
}

# check_short_scripts COUNT
check_short_scripts() {
	debian_trace profile --format json
	# shellcheck disable=SC2016 # the container's shell expands them
	debian_start "${INTERPRETER_BIND[@]}" short bash -c 'for _ in $(seq "$0"); do "$@"; done' "$1" \
		"${INTERPRETER[@]}" "/work/$KNOWN" split 0.07
	WAIT_SECONDS=100 wait_until process_has_ended "$(pid_of short)"
	trace_stop
	# Each run has two rounds of 40 ms, so the number of samples in them is known.
	expect_script "target | samples(runs(\"split\") and all(script[]; .name)) / ($1 * 0.08 * 99) | between(0.9; 1.15)"
}

# Compiled code does not say which line it is on, and no line is better than a wrong one.
check_compiled() {
	check_split
	expect_script 'target | samples(runs("heavy") and any(.frames[]; .kind == "jit")) / samples(runs("heavy")) | at_least(0.3)' \
		"target | samples(frame_of(\"heavy\").line | IN(null, $(line_of heavy))) / samples(runs(\"heavy\")) | at_least(0.9)"
	check_callback
	check_deep
}

check_everything() {
	check_split
	expect_script 'target | share(runs("main")) | at_least(0.99)'
	check_lines
	check_deep
	check_caller generator produce
	check_callback
	check_churn
	check_waits
	check_short_scripts "${SHORT_SCRIPTS:-40}"
}

# Waiting for events. The deadline only turns a hang into a failure, so it is generous.

: "${WAIT_SECONDS:=60}"

# wait_until COMMAND...: repeats COMMAND until it succeeds.
wait_until() {
	local deadline=$((SECONDS + WAIT_SECONDS))

	until "$@"; do
		if ((SECONDS > deadline)); then
			echo "gave up after $WAIT_SECONDS s of waiting until: $*" >&2
			return 1
		fi
		wait_briefly
	done
}

# Times out on a silent FIFO, since starting sleep(1) is slow under emulation.
wait_briefly() {
	[[ -p $SANDBOX/silent ]] || mkfifo "$SANDBOX/silent"
	read -r -t "${POLL_SECONDS:-0.01}" <>"$SANDBOX/silent" || true
}

# process_is PID STATES: whether its state letter (R, S, T, Z, ...) is one of STATES.
process_is() {
	local stat

	read -r stat 2>/dev/null <"/proc/$1/stat" || return 1
	[[ ${stat##*) } == ["$2"]* ]]
}

process_has_ended() {
	[[ ! -e /proc/$1 ]] || process_is "$1" ZX
}

# process_waits_in PID PATTERN: whether it is blocked in a kernel function of that name.
process_waits_in() {
	grep -qE "$2" "/proc/$1/wchan"
}

# let_time_pass SECONDS: for a test that needs something to have a minimum age. Never to wait for it.
let_time_pass() {
	sleep "$1"
}

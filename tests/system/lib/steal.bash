# A hypervisor can take the CPUs away for tens of milliseconds, and no time is right then. A test that
# fails is run again, but only if the kernel counted such stolen time during one of its traces.

STOLEN_MS_THAT_MATTER=20
STOLEN_PERCENT_THAT_MATTERS=5

# Sets $stolen_ms, of all CPUs since boot, and $now_ms.
read_stolen_time() {
	local fields

	read -r -a fields </proc/stat
	stolen_ms=$((fields[8] * 10)) now_ms=$((${EPOCHREALTIME//[!0-9]/} / 1000))
}

steal_watch_start() {
	local stolen_ms now_ms

	read_stolen_time
	STEAL_WATCH=("$stolen_ms" "$now_ms")
}

steal_watch_stop() {
	local stolen_ms now_ms

	read_stolen_time
	stolen_ms=$((stolen_ms - STEAL_WATCH[0])) now_ms=$((now_ms - STEAL_WATCH[1]))
	if ((stolen_ms >= STOLEN_MS_THAT_MATTER && stolen_ms * 100 >= now_ms * STOLEN_PERCENT_THAT_MATTERS)); then
		THEFT="the hypervisor took $stolen_ms ms during a trace of $now_ms ms"
	fi
}

repeat_if_time_was_stolen() {
	[[ -n ${THEFT-} ]] || return 0
	echo "# '$BATS_TEST_DESCRIPTION' failed, and $THEFT" >&3
	((${BATS_TEST_RETRIES:-0} >= 2)) || BATS_TEST_RETRIES=2
}

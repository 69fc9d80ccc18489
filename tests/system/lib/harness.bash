# What every test file loads. After each test it removes all that the test started.

# shellcheck source=tests/system/lib/containers.bash
source "${BASH_SOURCE[0]%/*}/containers.bash"
# shellcheck source=tests/system/lib/assert.bash
source "$HARNESS/assert.bash"
# shellcheck source=tests/system/lib/engines.bash
source "$HARNESS/engines.bash"
# shellcheck source=tests/system/lib/steal.bash
source "$HARNESS/steal.bash"
# shellcheck source=tests/system/lib/trace.bash
source "$HARNESS/trace.bash"

DEFERRED=()

# defer COMMAND...: runs when the test ends, however it ends; the last one deferred runs first.
defer() {
	DEFERRED=("${*@Q}" "${DEFERRED[@]}")
}

# A file that needs more before each test defines `prepare`.
setup() {
	# bats takes a stack trace before each command. In helpers too, that is a third of all the time.
	set +o functrace
	! declare -F prepare >/dev/null || prepare
}

teardown() {
	local command status=0

	[[ -n ${BATS_TEST_COMPLETED-} ]] || show_evidence
	for command in "${DEFERRED[@]}"; do
		eval "$command" || status=1
	done
	[[ -n ${BATS_TEST_COMPLETED-} ]] || repeat_if_time_was_stolen
	remove_all_but_the_twin || status=1
	return "$status"
}

show_evidence() {
	local file

	for file in "$ERR" "$OUT" "${REPORT-}"; do
		if [[ -s $file ]]; then
			echo "--- ${file##*/}"
			head -c 3000 "$file" | tr -d '\0' | cat -v
			echo
		fi
	done
}

remove_all_but_the_twin() {
	local path leftovers=()

	# Without this, bash reports the death of a tracer that a failed test left running.
	disown -a
	for path in "$CGROUP_MOUNT$SANDBOX_CGROUP"/*/; do
		path=${path#"$CGROUP_MOUNT"}
		[[ $path == */main/ || $path == */twin/ ]] || cgroup_destroy "${path%/}" || return
	done
	for path in "$BOXES"/* /run/runc/*; do
		[[ $path == */twin ]] || leftovers+=("$path")
	done
	rm -rf "${leftovers[@]}"
}

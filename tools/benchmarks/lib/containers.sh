# shellcheck shell=bash
# For a benchmark that runs containers. It starts itself again in the tests' sandbox.

if [[ -z ${SANDBOX-} ]]; then
	make -s static workloads >&2
	exec tests/system/lib/sandbox "$0" "$@"
fi
# shellcheck source=tools/benchmarks/lib/harness.sh
. tools/benchmarks/lib/harness.sh
# shellcheck source=tools/benchmarks/lib/tracer.sh
. tools/benchmarks/lib/tracer.sh
# shellcheck source=tools/benchmarks/lib/results.sh
. tools/benchmarks/lib/results.sh
# shellcheck source=tests/system/lib/containers.bash
. tests/system/lib/containers.bash

need_real_time
image_build

# trace_all COMMAND ARGS...: every container of the sandbox.
trace_all() {
	tracer_start "$CTBPF" "$@" --all --under "$SANDBOX_CGROUP"
	tracer_wait_until_announced || fail "ctbpf did not start: $(<"$scratch/stderr")"
}

# container_remove NAME...
container_remove() {
	local name

	for name; do
		wait_until runc delete --force "$name"
		rm -r "${BOXES:?}/$name"
	done
}

# claim DESCRIPTION OURS WANTED: met if they are equal.
claim() {
	local verdict=met

	[[ $2 == "$3" ]] || { verdict=MISSED && ((++targets_missed)); }
	printf '%-46s %s of %s  %s\n' "$@" $verdict
}

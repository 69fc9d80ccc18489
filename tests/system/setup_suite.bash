# Run by bats before the first test. The sandbox removes what this starts.

setup_suite() {
	# shellcheck source=tests/system/lib/containers.bash
	source "${BASH_SOURCE[0]%/*}/lib/containers.bash"

	image_build
	container_start twin twin
	workload_release twin
}

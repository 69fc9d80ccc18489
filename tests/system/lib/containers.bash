# All that is needed to run containers in the sandbox, with or without bats.

HARNESS=${BASH_SOURCE[0]%/*}
: "${SANDBOX:?run this through tools/check, which provides the sandbox}"
: "${BUILD:=$HARNESS/../../../build}"
: "${CTBPF:=$BUILD/ctbpf}"

# shellcheck source=tests/system/lib/wait.bash
source "$HARNESS/wait.bash"
# shellcheck source=tests/system/lib/cgroups.bash
source "$HARNESS/cgroups.bash"
# shellcheck source=tests/system/lib/image.bash
source "$HARNESS/image.bash"
# shellcheck source=tests/system/lib/workloads.bash
source "$HARNESS/workloads.bash"
# shellcheck source=tests/system/lib/runc.bash
source "$HARNESS/runc.bash"
# shellcheck source=tests/system/lib/limits.bash
source "$HARNESS/limits.bash"
# shellcheck source=tests/system/lib/debian.bash
source "$HARNESS/debian.bash"

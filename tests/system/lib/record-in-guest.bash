# Run in a sandbox of its own: writes a container's recording to standard output.
set -euo pipefail
# shellcheck source=tests/system/lib/containers.bash
source "${BASH_SOURCE[0]%/*}/containers.bash"

image_build
container_start web calls 30000
"$CTBPF" record -c web --with profile,syscall-latency -F 299 --no-store -o - 2>"$SANDBOX/log" &
wait_until grep -q '^Tracing' "$SANDBOX/log"
workload_run web
kill -TERM $!
wait $!

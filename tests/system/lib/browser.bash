# Headless Chromium, with a page of this folder as its user.

# use_in_browser USER FILE STEPS: $OUT gets what lib/USER.html saw.
use_in_browser() {
	need_command chromium
	(cgroup_exec "$SANDBOX_CGROUP/browser" chromium --headless --no-sandbox --disable-gpu \
		--allow-file-access-from-files --dump-dom \
		"file://$(realpath "$HARNESS")/$1.html?open=$2&$3") \
		>"$BATS_TEST_TMPDIR/seen.html" 2>"$ERR" 3>&- 4>&-
	grep '^\[' "$BATS_TEST_TMPDIR/seen.html" >"$OUT"
}

# hostile_copy WORKLOAD FUNCTION: as /run/box/ev* of the container `web`, with markup and a terminal
# escape in its own name and in that function's.
hostile_copy() {
	mkdir -p "$BOXES/web"
	objcopy --redefine-sym "$2="$'</title><script>burn()</script>]]>&x;\'\e[2J\xff' \
		"$ROOTFS/bin/$1" "$BOXES/web/ev<!--&"
}

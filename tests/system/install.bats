#!/usr/bin/env bats
# What is installed: the package, the image, the manual page and completion.

load lib/harness

TOP=$BATS_TEST_DIRNAME/../..
ROOT=$BATS_TEST_TMPDIR/root

make_top() {
	MAKEFLAGS='' make --silent -C "$TOP" "$@" >/dev/null
}

# profiles_with PROGRAM
profiles_with() {
	container_start web cpu-split 100
	# shellcheck disable=SC2034 # trace.bash reads it
	TRACER_COMMAND=("$1")
	trace_round web profile -c web -F 999 --format json
	expect 'target | share(passes("heavy")) | at_least(0.4)'
}

@test "the package has a ctbpf that profiles a container, and a manual page with every option" {
	local option

	dpkg-deb --extract "$BUILD"/ctbpf_*.deb "$ROOT"
	assert_equal "ctbpf $(dpkg-deb --field "$BUILD"/ctbpf_*.deb Version)" "$("$ROOT/usr/bin/ctbpf" --version)"
	dpkg-deb --field "$BUILD"/ctbpf_*.deb Depends | grep -q libbpf
	assert_matches "$ROOT/usr/lib/systemd/system/ctbpf.service" '^ExecStart=/usr/bin/ctbpf serve$'
	profiles_with "$ROOT/usr/bin/ctbpf"

	MANWIDTH=200 man --warnings --local-file "$ROOT/usr/share/man/man1/ctbpf.1.gz" >"$OUT" 2>"$ERR"
	[[ ! -s $ERR ]]
	for option in $(for command in $("$CTBPF" --complete ''); do "$CTBPF" --complete "$command" --; done | sort -u); do
		[[ $option == --help ]] || assert_matches "$OUT" "$option\b"
	done
	"$CTBPF" --manual=markdown | diff - "$TOP/docs/commands.md" || fail 'run: make docs'
}

@test "make install takes PREFIX and DESTDIR, and make uninstall leaves no file" {
	make_top install PREFIX=/opt/ct DESTDIR="$ROOT"
	assert_matches "$ROOT/opt/ct/lib/systemd/system/ctbpf.service" '^ExecStart=/opt/ct/bin/ctbpf serve$'
	"$ROOT/opt/ct/lib/ctbpf/ctbpf" --version
	make_top uninstall PREFIX=/opt/ct DESTDIR="$ROOT"
	assert_equal "$(find "$ROOT" -type f)" ''
}

# bats test_tags=slow
@test "installed from a clone that is then deleted, it profiles a container" {
	need 'a git checkout' git -C "$TOP" rev-parse HEAD
	git clone --quiet "file://$(realpath "$TOP")" "$BATS_TEST_TMPDIR/clone"
	TOP=$BATS_TEST_TMPDIR/clone make_top --jobs 2 install PREFIX="$ROOT"
	rm -rf "$BATS_TEST_TMPDIR/clone"
	profiles_with "$ROOT/bin/ctbpf"
}

@test "the image runs under podman, with no registry" {
	make_top image DESTDIR="$BATS_TEST_TMPDIR"
	podman load --quiet --input "$BATS_TEST_TMPDIR/ctbpf-image.tar"
	podman run --rm --pull never --network none --cgroup-parent "$SANDBOX_CGROUP/podman" --ulimit nofile=1024:1024 \
		--ulimit nproc=4096:4096 "localhost/ctbpf:$("$CTBPF" --version | cut -d ' ' -f 2)" export --listen 9817 2>"$ERR" || true
	assert_matches "$ERR" 'no privilege to trace'
}

# bash_offers WORD...: as bash splits them.
bash_offers() {
	bash -c 'source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _ctbpf "$1"; echo "${COMPREPLY[*]}"' \
		"$TOP/tools/packaging/ctbpf.bash" "$CTBPF" "$@"
}

@test "bash completes commands, options, values and container names" {
	container_start web calls
	container_start worker calls
	assert_equal "$(bash_offers re)" 'record report'
	assert_equal "$(bash_offers profile --co)" '--container --comm'
	assert_equal "$(bash_offers profile -c w)" 'web worker'
	assert_equal "$(bash_offers why --container = we)" web
	assert_equal "$(bash_offers stat --format '')" 'text json'
	assert_equal "$(bash_offers offcpu --by p)" 'pod process'
	assert_equal "$(bash_offers record --with why,s)" 'why,syscall-latency why,stat'
	assert_equal "$(bash_offers store '')" 'list add prune'
}

@test "zsh completes a container's name at a real prompt" {
	need_command zsh
	container_start web-front calls
	# shellcheck disable=SC2016 # for zsh
	timeout "$WAIT_SECONDS" zsh -fc 'zmodload zsh/zpty; zpty shell zsh -fi
		zpty -w shell "path=(${2:h} \$path); fpath=($1 \$fpath); autoload compinit; compinit -uD; echo re\${:-ady}"
		zpty -r shell line "*ready*"
		zpty -w -n shell "ctbpf profile --container=web"$'"'\\t'"'
		zpty -r shell line "*-front*"' zsh "$TOP/tools/packaging" "$(realpath "$CTBPF")"
}

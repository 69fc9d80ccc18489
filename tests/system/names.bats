#!/usr/bin/env bats
# Names from a program's own file, whoever built it and whatever happens to it; and the kernel's.

load lib/harness
load lib/names

@test "functions and PLT stubs are right with every linker" {
	local app variants=({bfd,gold,lld,mold}-{pie,no-pie} bfd-ibt)

	for app in "${variants[@]}"; do
		add_app "$app"
	done
	start_apps_trace -F 4999
	run_apps 100
	trace_stop
	for app in "${variants[@]}"; do
		expect_of "$app" 'share(has_chain(["main", "calls_abs"])) | between(0.15; 0.85)' \
			'[.stacks[] | user_names | select(last // "" | test("^(abs|ffs)@")) | .[-2:]] | unique
			| length > 0 and . - [["calls_abs", "abs@plt"], ["calls_ffs", "ffs@plt"]] == []' \
			'samples(passes("calls_abs") and (user_names | last == null)) | is(0)'
	done
}

@test "a program with no section headers has its dynamic symbols and PLT stubs" {
	local app variants=(bare-{bfd-gnu,bfd-sysv,lld-gnu})

	for app in "${variants[@]}"; do
		add_app "$app"
	done
	start_apps_trace -F 4999
	run_apps 100
	trace_stop
	for app in "${variants[@]}"; do
		expect_of "$app" \
			'share(.complete and has_chain(["main", "calls_abs"])), share(.complete and has_chain(["main", "calls_ffs"]))
			| between(0.1; 0.85)' \
			'samples(user_names | last // "" | IN("abs@plt", "ffs@plt")) | at_least(1)' \
			'samples(has_chain(["calls_abs", "ffs@plt"]) or has_chain(["calls_ffs", "abs@plt"])) | is(0)' \
			'samples(passes("calls_abs") and (user_names | last == null)) | is(0)'
	done
}

@test "C++ and Rust are demangled, inlined functions too" {
	add_app mangled-c++
	add_app rust-default
	add_app rust-v0
	profile_apps --lines
	expect_of mangled-c++ \
		'share(ends_in(["main", "shop::Cart<int>::total", "shop::Cart<int>::add"])) | at_least(0.5)'
	for app in rust-default rust-v0; do
		expect_of "$app" \
			'share(has_chain(["mangled::main", "mangled::shop::total", "mangled::shop::add"])) | at_least(0.5)'
	done
	refute_matches "$OUT" '"name":"(_Z|_R|[^"]*::h[0-9a-f]{16})'
}

@test "an address outside every symbol stays unnamed" {
	add_app hole gcc-5
	objcopy --strip-symbol outer "$APPS/hole"
	profile_apps
	expect_of hole 'share(ends_in(["main", null])) | at_least(0.5)'
}

@test "--lines gives files, lines and inlined frames from gcc and clang, DWARF 4 and 5, packed or not" {
	local app variants=({gcc,clang}-{4,5} zlib zlib-gnu)

	for app in {gcc,clang}-{4,5}; do
		add_app "$app"
	done
	objcopy --remove-section .debug_aranges "$APPS/clang-5"
	for app in zlib zlib-gnu; do
		objcopy --compress-debug-sections="$app" "$NAMES/gcc-4" "$APPS/$app"
	done
	objcopy --strip-debug "$NAMES/gcc-5" "$APPS/bare"
	add_app discarding
	profile_apps --lines
	expect_lines_in "${variants[@]}"
	expect_named bare
	expect 'target.advice | any(startswith("No lines for /run/box/apps/bare"))'
	expect_of discarding "[.stacks[].frames[] | select(.name == \"inner\") | .line // 0] | unique
		| length > 0 and . - [0, $(line_of inner), $(line_of inner) + 1] == []"
}

@test "--lines gives stripped Go its lines" {
	debian_trace profile -F 999 --lines --format json
	debian_run /work/work-go 0.2
	trace_stop
	expect 'target.stacks[].frames[] | select(.name == "main.work") | .source | endswith("/work.go")'
}

# The library has spin(). Its successor has the same code under the name spun().
start_with_library() {
	mkdir -p "$BOXES/$1"
	cp "$ROOTFS"/bin/{cpu-split-dynamic,libworkload.so} "$BOXES/$1"
	sed 's/spin/spun/g' "$BOXES/$1/libworkload.so" >"$BOXES/$1/successor"
	container_start "$1" /run/box/cpu-split-dynamic 160
}

@test "a library that is replaced, renamed or deleted keeps its names, and takes no other's" {
	local name

	for name in replaced renamed deleted; do
		start_with_library "$name"
	done
	trace_start profile -c replaced -c renamed -c deleted -F 999 -i 100ms --format json
	workload_run replaced renamed deleted
	trace_await_lines 2
	mv "$BOXES"/replaced/{successor,libworkload.so}
	mv "$BOXES"/renamed/{libworkload.so,old}
	cp "$BOXES"/renamed/{successor,libworkload.so}
	rm "$BOXES/deleted/libworkload.so"
	workload_run replaced renamed deleted
	trace_stop
	refute_matches "$OUT" spun
	for name in replaced renamed deleted; do
		expect_lines "map(target(\"$name\")) | sum(.[] | samples(passes(\"spin\"))) / sum(.[].samples)
			| at_least(0.8)"
	done
}

rewrite_library() {
	dd if="$BOXES/web/successor" of="$BOXES/web/libworkload.so" conv=notrunc status=none
}

@test "a library that is rewritten in place loses its old names" {
	start_with_library web
	trace_start profile --container web -F 999 -i 100ms --format json
	workload_run web
	trace_await_lines 2

	local before
	before=$(wc -l <"$OUT")
	rewrite_library
	workload_run web
	trace_stop
	expect_lines "sum(.[:$before][] | target | samples(passes(\"spin\"))) | at_least(100)" \
		"sum(.[$before:][] | target | samples(passes(\"spin\"))) | is(0)" \
		"sum(.[$before:][] | target | samples(passes(\"spun\"))) | at_least(100)"
}

@test "samples from before a rewrite do not get the new names" {
	start_with_library web
	trace_start profile --container web -F 999 --format json
	kill -STOP "$TRACER"
	workload_run web
	rewrite_library
	kill -CONT "$TRACER"
	trace_stop
	expect 'target.samples | at_least(100)'
	refute_matches "$OUT" spun
}

@test "a process that is gone before it is seen is named from the right one of its target's roots" {
	local name

	for name in first second; do
		mkdir -p "$BOXES/$name"
		objcopy --redefine-sym heavy="in_$name" "$ROOTFS/bin/cpu-split" "$BOXES/$name/app"
		container_start --cgroup "parent/$name" "$name" calls
	done
	trace_start profile --cgroup "$SANDBOX_CGROUP/parent" -F 999 --format json
	kill -STOP "$TRACER"
	container_exec first /run/box/app 80
	container_exec second /run/box/app 80
	kill -CONT "$TRACER"
	trace_stop
	expect 'target | samples(passes("in_first")), samples(passes("in_second")) | at_least(30)'
}

@test "a BPF program is named, and kernel code with no symbol is not" {
	process_start runner bpf-runner 150
	trace_start profile --pid "$(pid_of runner)" -F 999 --format json
	need net.core.bpf_jit_kallsyms grep -q '\[bpf\]$' /proc/kallsyms
	workload_run runner
	trace_stop
	expect_of named 'share(.frames[-1] | .file == "[bpf]" and .kind == "kernel"
		and (.name | test("^bpf_prog_[0-9a-f]{16}_busy_filter$"))) | at_least(0.5)'
	expect_of nameless 'share(.frames[-1] | .kind == "kernel" and .name == null) | at_least(0.5)'
}

# bats test_tags=full-core
@test "a module's functions are named, with their module" {
	local layers=$BATS_TEST_TMPDIR file

	mkdir "$layers"/{lower,upper,work,merged}
	touch "$layers"/lower/{1..200}
	mount -t overlay -o "lowerdir=$layers/lower,upperdir=$layers/upper,workdir=$layers/work" \
		overlay "$layers/merged"
	defer umount --lazy "$layers/merged"
	[[ -e /sys/module/overlay/initstate ]] && file='"[overlay]"' || file='"[kernel]"'

	container_start --bind "$layers/merged:/tmp" web calls
	trace_start profile --container web -F 499 --kernel-only --format json
	container_exec web timeout 1 sh -c 'while :; do : /tmp/*; done' || true
	trace_stop
	expect "[target.stacks[].frames[] | select(.name // \"\" | startswith(\"ovl_\")) | .file] | unique
		| is([$file])"
}

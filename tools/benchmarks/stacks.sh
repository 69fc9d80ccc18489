#!/bin/bash
# How many stacks are whole and named, beside perf in its best mode. docs/benchmarks.md has the method.
# shellcheck source=tools/benchmarks/lib/harness.sh
. tools/benchmarks/lib/harness.sh
# shellcheck source=tools/benchmarks/lib/results.sh
. tools/benchmarks/lib/results.sh

need_real_time
make -s workloads test-workloads >&2
work=$PWD/build/runtimes

[[ $(perf script -F dsoff -i /dev/null 2>&1) != *'Invalid field'* ]] || fail 'this needs a perf that knows the field dsoff'

# Frame pointers; copies of the default size; and the largest copies, for deep stacks.
PERF_MODES=(fp dwarf 'dwarf,65528')
# perf does not say whether a stack is whole. One that has any of these is taken to be.
FIRST_FRAMES='^(_start|_dl_start|_dl_start_user|__libc_start_(call_)?main.*|start_thread|_*clone3?)$'

# So is one that has an address at which ctbpf's stacks start, since perf may have no name for it.
# A walk by frame pointers ends in libc's start-up code, up to two frames short of the first.
list_first_addresses() {
	jq -r '[.targets[0].stacks[] | select(.complete).frames | .[0], (.[1:3][] | select(.file // "" | test("/libc[.]so")))
		| select(.kind == "user")] | unique[] | [.offset, .file] | @tsv' "$scratch/out.json" |
		awk '{ printf "(%s+0x%x)\n(%s+0x%x)\n", $2, $1, $2, $1 + 1 }'
}

# Each prints the shares of whole stacks, of named user frames, and of samples with a copy.
shares_of_ctbpf() {
	local word command=()

	# Only perf needs the runtimes' flags.
	for word; do
		[[ $word =~ ^(-XX:|--perf-basic-prof) ]] || command+=("$word")
	done
	(exec_in_cgroup tracer build/ctbpf profile -F 999 -o "$scratch/out.json" -- "${command[@]}" &>"$scratch/log") ||
		fail "$(<"$scratch/log")"
	jq -r '.targets[0] | def frames(keep): [.stacks[] | .count * ([.frames[] | select(.kind != "kernel" and keep)] | length)] | add;
		[([.stacks[] | select(.complete).count] | add // 0) / .samples, frames(.name) / frames(true), .copied / .samples]
		| map(. * 100) | @tsv' "$scratch/out.json"
}

# shares_of_perf MODE COMMAND...
shares_of_perf() {
	(exec_in_cgroup tracer perf record --no-buildid-cache --call-graph "$1" -F 999 --mmap-pages 32M \
		-o "$scratch/perf.data" -- "${@:2}" &>"$scratch/log") || fail "$(<"$scratch/log")"
	perf script --no-inline --max-stack 1024 -F tid,ip,sym,dso,dsoff -i "$scratch/perf.data" 2>/dev/null |
		awk -v first="$FIRST_FRAMES" -v addresses="$(list_first_addresses)" '
			BEGIN { for (i = split(addresses, list, "\n"); i; i--) is_first[list[i]] = 1 }
			!/^\t/ && NF { samples++; is_whole = 0 }
			/^\t/ && $1 !~ /^ffff............$/ {
				frames++
				named += $2 != "[unknown]"
				if (!is_whole && ($2 ~ first || $NF in is_first)) { is_whole = 1; whole++ }
			}
			END { print 100 * whole / samples, 100 * named / frames }'
	rm "$scratch/perf.data"
}

# row TITLE MIN_WHOLE_PERCENT COMMAND...
row() {
	local ours theirs mode wholes=() best=(-1) verdict=met

	read -ra ours <<<"$(shares_of_ctbpf "${@:3}")"
	for mode in "${PERF_MODES[@]}"; do
		read -ra theirs <<<"$(shares_of_perf "$mode" "${@:3}")"
		wholes+=("${theirs[0]}")
		[[ $(calculate %d '(a > b)' "${theirs[0]}" "${best[0]}") != 1 ]] || best=("${theirs[@]}")
	done
	if [[ $(calculate %d "(a >= $2)" "${ours[0]}") != 1 ]]; then
		verdict=MISSED
		((++targets_missed))
	fi
	printf '%-18s %6.1f %6.1f %7.1f   %6.1f %6.1f %6.1f   %6.1f %6.1f   %s%% %s\n' "$1" "${ours[@]}" \
		"${wholes[@]}" "${best[@]}" "$2" $verdict
}

cat >"$scratch/redis" <<END
redis-server --port 0 --unixsocket $scratch/socket --save '' &
until [ -S $scratch/socket ]; do sleep 0.05; done
redis-benchmark -q -s $scratch/socket -n 300000 -P 8 -t set,get,lpush,zadd
redis-cli -s $scratch/socket shutdown
END

cat >"$scratch/nginx.conf" <<END
daemon off; user root; pid $scratch/pid; error_log stderr; events {}
http {
	access_log off; gzip on; gzip_types *;
	client_body_temp_path $scratch/1; proxy_temp_path $scratch/2; fastcgi_temp_path $scratch/3;
	uwsgi_temp_path $scratch/4; scgi_temp_path $scratch/5;
	server { listen unix:$scratch/http; root /usr/bin; }
}
END
cat >"$scratch/nginx" <<END
nginx -e stderr -c $scratch/nginx.conf &
until [ -S $scratch/http ]; do sleep 0.05; done
curl -s --unix-socket $scratch/http -H 'Accept-Encoding: gzip' 'http://localhost/bash?[1-100]' >/dev/null
kill \$!
wait
END

# perf can fail to unwind a program whose parent had libc at another address. This shell is static.
shell=(busybox sh)

# Notes the perf map that a runtime will leave in /tmp, so that it can be removed.
own_maps=("${shell[@]}" -c "echo /tmp/perf-\$\$.map >>$scratch/maps; exec \"\$@\"" sh)

echo "stacks: percentages at 999 Hz; Linux $(uname -rm), $(perf --version)"
printf '\n%-18s %-22s  %-22s %-15s %s\n' '' ctbpf 'perf: whole, by mode' 'perf: best' TARGET
printf '%-18s %6s %6s %7s   %6s %6s %6s   %6s %6s\n' WORKLOAD WHOLE NAMED COPIED FP 8K 64K WHOLE NAMED
row python3 99 /usr/bin/python3 "$work/work.py" 3
row redis-server 99 "${shell[@]}" "$scratch/redis"
row xz 99 "${shell[@]}" -c 'cat /usr/bin/bash /usr/bin/perl /usr/bin/python3 | /usr/bin/xz -6 >/dev/null'
row nginx 99 "${shell[@]}" "$scratch/nginx"
row Node.js 99 "${own_maps[@]}" node --perf-basic-prof --logfile="$scratch/v8.log" \
	--no-logfile-per-isolate "$work/work.js" 3
row Java 99 "${own_maps[@]}" java -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit \
	-cp "$work" Work 3
row C++ 99 "$work/work-c++" 3
row Rust 99 "$work/work-rust" 3
row 'Go, stripped' 99 "$work/work-go" 2
# shellcheck disable=SC2016 # for the workload's shell
row '200 x 10 ms' 95 "${shell[@]}" -c 'for i in $(seq 200); do build/workloads/red 10; done'
brief_losses=$(jq '[.targets[0].stacks[] | select(.comm == "red")]
	| 100 * (map(select(.complete and all(.frames[]; .name) | not).count) | add // 0) / (map(.count) | add)' "$scratch/out.json")
row 'a build with gcc' 95 "${shell[@]}" -c "for file in src/base/*.c src/model/*.c; do
	gcc -O2 -D_GNU_SOURCE -Isrc -I. -c -o $scratch/out.o \$file; done"
xargs rm -f <"$scratch/maps"
echo
target 'Samples of 200 x 10 ms not whole and named, %' "$brief_losses" 1 5
all_targets_met

#!/bin/bash
# How many stacks are whole and named, beside perf's DWARF mode. docs/benchmarks.md has the method.
# shellcheck source=tools/benchmarks/lib/harness.sh
. tools/benchmarks/lib/harness.sh
# shellcheck source=tools/benchmarks/lib/results.sh
. tools/benchmarks/lib/results.sh

need_real_time
make -s workloads test-workloads >&2
work=$PWD/build/runtimes

# perf does not say whether a stack is whole. One that has any of these is taken to be.
FIRST_FRAMES='^(_start|_dl_start|_dl_start_user|__libc_start_main.*|start_thread|_*clone3?|runtime[.](goexit|mstart|mcall|morestack|systemstack).*)$'

# Each prints the shares of whole stacks, of named user frames, and of samples with a copy.
shares_of_ctbpf() {
	(exec_in_cgroup tracer build/ctbpf profile -F 999 -o "$scratch/out.json" -- "$@" &>"$scratch/log") ||
		fail "$(<"$scratch/log")"
	jq -r '.targets[0] | def frames(keep): [.stacks[] | .count * ([.frames[] | select(.kind != "kernel" and keep)] | length)] | add;
		[([.stacks[] | select(.complete).count] | add // 0) / .samples, frames(.name) / frames(true), .copied / .samples]
		| map(. * 100) | @tsv' "$scratch/out.json"
}

shares_of_perf() {
	(exec_in_cgroup tracer perf record --no-buildid-cache --call-graph dwarf -F 999 \
		-o "$scratch/perf.data" -- "$@" &>"$scratch/log") || fail "$(<"$scratch/log")"
	perf script --no-inline -F tid,ip,sym -i "$scratch/perf.data" 2>/dev/null | awk -v first="$FIRST_FRAMES" '
		!/^\t/ && NF { samples++; is_whole = 0 }
		/^\t/ && $1 !~ /^ffff............$/ {
			frames++
			named += $2 != "[unknown]"
			if (!is_whole && $2 ~ first) { is_whole = 1; whole++ }
		}
		END { print 100 * whole / samples, 100 * named / frames }'
	rm "$scratch/perf.data"
}

# row TITLE MIN_WHOLE_PERCENT COMMAND...
row() {
	local ours theirs verdict=met

	read -ra ours <<<"$(shares_of_ctbpf "${@:3}")"
	read -ra theirs <<<"$(shares_of_perf "${@:3}")"
	if [[ $(calculate %d "(a >= $2)" "${ours[0]}") != 1 ]]; then
		verdict=MISSED
		((++targets_missed))
	fi
	printf '%-18s %6.1f %6.1f %7.1f   %6.1f %6.1f   %s%% %s\n' "$1" "${ours[@]}" "${theirs[@]}" "$2" $verdict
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

# Notes the perf map that a runtime will leave in /tmp, so that it can be removed.
own_maps=(sh -c "echo /tmp/perf-\$\$.map >>$scratch/maps; exec \"\$@\"" sh)

echo "stacks: percentages at 999 Hz; Linux $(uname -rm), $(perf --version)"
printf '\n%-18s %-22s  %-15s %s\n' '' ctbpf 'perf dwarf' TARGET
printf '%-18s %6s %6s %7s   %6s %6s\n' WORKLOAD WHOLE NAMED COPIED WHOLE NAMED
row python3 99 /usr/bin/python3 "$work/work.py" 3
row redis-server 99 sh "$scratch/redis"
row xz 99 sh -c 'cat /usr/bin/bash /usr/bin/perl /usr/bin/python3 | xz -6 >/dev/null'
row nginx 99 sh "$scratch/nginx"
row Node.js 99 "${own_maps[@]}" node --perf-basic-prof --logfile="$scratch/v8.log" \
	--no-logfile-per-isolate "$work/work.js" 3
row Java 99 "${own_maps[@]}" java -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit \
	-cp "$work" Work 3
row C++ 99 "$work/work-c++" 3
row Rust 99 "$work/work-rust" 3
row 'Go, stripped' 99 "$work/work-go" 2
# shellcheck disable=SC2016 # for the workload's shell
row '200 x 10 ms' 95 sh -c 'for i in $(seq 200); do build/workloads/red 10; done'
brief_losses=$(jq '[.targets[0].stacks[] | select(.comm == "red")]
	| 100 * (map(select(.complete and all(.frames[]; .name) | not).count) | add // 0) / (map(.count) | add)' "$scratch/out.json")
row 'a build with gcc' 95 sh -c "for file in src/base/*.c src/model/*.c; do
	gcc -O2 -D_GNU_SOURCE -Isrc -I. -c -o $scratch/out.o \$file; done"
xargs rm -f <"$scratch/maps"
echo
target 'Samples of 200 x 10 ms not whole and named, %' "$brief_losses" 1 5
all_targets_met

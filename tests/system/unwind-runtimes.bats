#!/usr/bin/env bats
# Whole stacks from real programs and runtimes, with no flag, from their first instruction.

load lib/harness

prepare() {
	debian_trace profile -F "${TRICKY_HZ:-999}" --ring-size 16M --format json
}

# expect_whole FUNCTION: 99% of the samples reach their thread's first frame, many through FUNCTION.
expect_whole() {
	trace_stop
	# An interpreter's first stacks are walked to their end, but come before ctbpf knows what it is.
	expect 'def own: .comm | startswith("runc") | not;
			target | (samples(own and .complete) + .truncated.no_script_frames) / samples(own) | at_least(0.99)' \
		'target.truncated.no_script_frames // 0 | between(0; 150)' \
		"target | samples(any(user_names[] | values; test(\"$1\"))) | at_least(150)"
}

@test "Debian's python3" {
	need python3 test -x /usr/bin/python3
	debian_run python3 /work/work.py 1
	expect_whole '^Py_BytesMain$'
}

@test "Debian's xz" {
	debian_run sh -c 'head -c 3000000 /usr/bin/bash /usr/bin/perl | xz -6 >/dev/null'
	expect_whole '^lzma_code$'
}

@test "Debian's redis-server" {
	need_command redis-server redis-benchmark
	debian_start app redis-server --port 0 --unixsocket /run/box/redis --save ''
	wait_until test -S "$BOXES/app/redis"
	redis-benchmark -q -s "$BOXES/app/redis" -n 20000 -P 8 -t set,get,lpush,lrange_100,zadd
	redis-cli -s "$BOXES/app/redis" eval 'local s = 0 for i = 1, 3e7 do s = s + i end' 0
	expect_whole '^aeMain$'
}

@test "Debian's nginx" {
	local request

	need_command nginx
	mkdir -p "$BOXES/app"
	cat >"$BOXES/app/nginx.conf" <<-END
		daemon off; user root; pid /tmp/pid; error_log stderr; events {}
		http {
			access_log off; gzip on; gzip_types *; gzip_http_version 1.0;
			client_body_temp_path /tmp/1; proxy_temp_path /tmp/2; fastcgi_temp_path /tmp/3;
			uwsgi_temp_path /tmp/4; scgi_temp_path /tmp/5;
			server { listen 127.0.0.1:8080; root /usr/bin; }
		}
	END
	CAPABILITIES='"CAP_SETUID", "CAP_SETGID", "CAP_CHOWN"' \
		debian_start app /usr/sbin/nginx -e stderr -c /run/box/nginx.conf
	request=(busybox wget -q -O /dev/null --header 'Accept-Encoding: gzip' http://127.0.0.1:8080/bash)
	wait_until "${request[@]}"
	for _ in {1..25}; do
		"${request[@]}"
	done
	expect_whole '^ngx_process_events_and_timers$'
}

@test "Node.js" {
	need "node below /usr" test -x /usr/bin/node -o -x /usr/local/bin/node
	debian_run "$(PATH=/usr/bin:/usr/local/bin command -v node)" /work/work.js 1.5
	expect_whole 'node.*Start'
	expect 'target | samples(.complete and any(.frames[]; .kind == "script")) | at_least(150)'
}

@test "Java, with frame pointers and without" {
	local sign

	need java test -x /usr/bin/java
	for sign in + -; do
		debian_start "java${sign/+/}" java "-XX:${sign}PreserveFramePointer" -cp /work Work 1
		wait_until process_has_ended "$(pid_of "java${sign/+/}")"
	done
	expect_whole 'JavaMain|JavaCalls'
	expect 'target | samples(.complete and any(.frames[]; .kind == "script")) | at_least(300)'
}

@test "C++" {
	debian_run /work/work-c++ 1.5
	expect_whole 'fill_map'
}

@test "Rust" {
	debian_run /work/work-rust 0.8
	expect_whole 'fill_map'
}

# bats test_tags=arch-go
@test "stripped Go" {
	debian_run /work/work-go "${GO_SECONDS:-0.8}"
	expect_whole '^main.sortNames$'
	expect 'target | samples(has_chain(["main.work", "main.sortNames"]) and user_names[0] == "runtime.goexit") | at_least(100)' \
		'target | samples(.frames[-1].file == "[vdso]" and passes("main.readClock")) | at_least(5)'
}

@test "stripped, position-independent Go" {
	debian_run /work/work-go-pie 0.8
	expect_whole '^main.sortNames$'
}

#!/usr/bin/env bats
# `export`, with the real Prometheus. The sandbox has its own network, so the ports are free.

load lib/harness
load lib/disks

URL=http://127.0.0.1:9817
METRICS=$BATS_TEST_TMPDIR/metrics

export_start() {
	watch_start export -i 50ms "$@"
}

scrape_has() {
	curl --silent --fail "$URL/metrics" >"$METRICS" && grep -qE "$1" "$METRICS"
}

scrape_lacks() {
	curl --silent --fail "$URL/metrics" >"$METRICS" && ! grep -qE "$1" "$METRICS"
}

# query_gives QUERY JQ_CONDITION: on the first value that Prometheus has for it.
query_gives() {
	curl --silent --data-urlencode "query=$1" http://127.0.0.1:9090/api/v1/query |
		jq --exit-status ".data.result[0].value[1] // empty | tonumber | $2" 2>/dev/null | grep -q true
}

# status_of PATH: the body is then in $METRICS.
status_of() {
	curl --silent --output "$METRICS" --write-out '%{http_code}' "$URL$1"
}

@test "Prometheus gets exact counts and true latencies, and promtool finds no fault" {
	need_command prometheus promtool
	cat >"$BATS_TEST_TMPDIR/prometheus.yml" <<-YAML
		scrape_configs:
		  - {job_name: ctbpf, scrape_interval: 1s, static_configs: [targets: ["127.0.0.1:9817"]]}
	YAML
	daemon_start "$BATS_TEST_TMPDIR/prometheus.log" prometheus --web.listen-address 127.0.0.1:9090 \
		--config.file "$BATS_TEST_TMPDIR/prometheus.yml" --storage.tsdb.path "$BATS_TEST_TMPDIR/tsdb"
	container_start sleepy sleeper 20 10
	export_start
	assert_matches "$ERR" "^Listening on $URL/metrics\$"
	container_start web calls 1000
	container_start held cpu-split 100
	limit_cpu held 20
	workload_run web held sleepy web

	wait_until query_gives 'ctbpf_syscall_duration_seconds_count{container="web", syscall="getsid"}' '. == 2000'
	wait_until query_gives 'ctbpf_syscall_duration_seconds_count{container="sleepy", syscall=~".*nanosleep"}' '. == 10'
	query_gives 'histogram_quantile(0.5, ctbpf_syscall_duration_seconds_bucket{container="sleepy", syscall=~".*nanosleep"})' '. > 0.016 and . < 0.068'
	query_gives 'ctbpf_throttled_seconds_sum{container="held"}' '. > 0.1'
	query_gives 'ctbpf_runqueue_wait_seconds_count{container="sleepy"}' '. >= 10'
	query_gives 'sum(ctbpf_lost_total)' '. == 0'
	scrape_has '^ctbpf_container_info.*container="web",id="web",image="",runtime="runc"'
	promtool check metrics <"$METRICS"
	refute_matches "$METRICS" 'twin|getpriority|ctbpf_(listener|peer|dns)_'
	trace_stop TERM
}

@test "why's parts and findings are exported, and a finding goes when its fault does" {
	need_command promtool
	container_start calm holding queue
	container_start web holding held
	workload_run calm
	workload_run web
	export_start --with why -i 500ms --container web --container calm
	wait_until scrape_has '^ctbpf_why_thread_seconds_total.*container="web".*part="lock"} [2-9]\.'
	assert_matches "$METRICS" '^ctbpf_why_finding.*container="web",id="web",rule="lock_wait",cause="lock"} 1$'
	refute_matches "$METRICS" '^ctbpf_why_finding.*container="calm".*cause="lock"'
	promtool check metrics <"$METRICS"
	runc pause web
	wait_until scrape_has '^ctbpf_why_finding.*container="web".*cause="frozen"'
	wait_until scrape_lacks 'rule="lock_wait"'
	runc resume web
	trace_stop
}

@test "each of the alerts that are shipped fires for its own fault" {
	need_command promtool
	promtool check rules "$BATS_TEST_DIRNAME/../../tools/packaging/alerts.yaml"
	promtool test rules "$HARNESS/alerts-test.yaml"
}

@test "block I/O is exported by device and operation" {
	volume_create
	dd if=/dev/zero of="$VOLUME/file" bs=1M count=1 conv=fsync status=none
	container_start --bind "$VOLUME:/data" web disk write /data/file 20 4
	export_start --with block-latency
	workload_run web
	wait_until scrape_has "^ctbpf_block_duration_seconds_count.*\"web\".*device=\"$DISK_NAME\",op=\"write\"} 20\$"
	assert_matches "$METRICS" '^ctbpf_block_bytes_total.*op="write"} 81920$'
	assert_matches "$METRICS" '^ctbpf_block_writeback_included.* [01]$'
	refute_matches "$METRICS" runqueue
	trace_stop
}

@test "requests and calls are exported exactly, with the peers beyond a bound summed" {
	need_command promtool
	process_start web crowd 200 20 0
	export_start --with net-latency --max-endpoints 3 --cgroup "$SANDBOX_CGROUP/web"
	workload_run web
	wait_until scrape_has '^ctbpf_peer_sent_bytes_total.*peer="other".* 170$'
	wait_until scrape_has '^ctbpf_listener_request_duration_seconds_count.*listener="0.0.0.0:7000",protocol="tcp"} 200$'
	wait_until scrape_has '^ctbpf_peer_call_duration_seconds_count.*peer="other".* 170$'
	assert_equal "$(grep -c '^ctbpf_peer_connects_total.*peer="127.0.0.*} 10$' "$METRICS")" 3
	refute_matches "$METRICS" '^ctbpf_lost_total.* [1-9]'
	promtool check metrics <"$METRICS"
	trace_stop
}

@test "series are bounded, nothing is lost to the bound, and an ended container's go away" {
	container_start web variety 200
	export_start --with syscall-latency --max-calls 3 --linger 300ms
	workload_run web
	wait_until scrape_has 'count.*"web".*syscall="other"} [0-9]{4}'
	assert_equal "$(grep -c '^ctbpf_syscall_duration_seconds_count' "$METRICS")" 4
	wait_until runc delete --force web
	wait_until scrape_lacks '"web"'
	trace_stop
}

@test "go tool pprof reads a profile, which is off unless asked for" {
	need_command go
	container_start web cpu-split 600000
	workload_release web
	export_start --with runq-latency
	assert_equal "$(status_of '/debug/pprof/profile?container=web&seconds=1')" 403
	trace_stop

	export_start --with runq-latency --pprof
	wait_until scrape_has '"web"'
	go tool pprof -symbolize=none -top "$URL/debug/pprof/profile?container=web&seconds=1" >"$METRICS"
	assert_matches "$METRICS" ' heavy$'
	assert_equal "$(status_of '/debug/pprof/profile?container=twin&seconds=1')" 404
	assert_equal "$(status_of '/debug/pprof/profile?container=web&seconds=999')" 400
	assert_equal "$(status_of '/debug/pprof/profile?container=--host')" 404
	assert_equal "$(status_of /absent)" 404

	curl --silent --output /dev/null "$URL/debug/pprof/profile?container=web&seconds=200" 3>&- &
	wait_until pgrep --parent "$TRACER"
	assert_equal "$(status_of '/debug/pprof/profile?container=web')" 429
	scrape_has '"web"'
	trace_stop
}

@test "export listens on loopback unless told otherwise, and refuses what it cannot do" {
	export_start --with runq-latency
	assert_matches /proc/net/tcp ' 0100007F:2659 00000000:0000 0A '
	"$CTBPF" export -c twin 2>"$METRICS" || true
	assert_matches "$METRICS" 'cannot listen on 127.0.0.1:9817: Address already in use'
	trace_stop
	export_start --with runq-latency --listen LOCALHOST:0
	assert_matches "$ERR" '^Listening on http://127.0.0.1:[1-9]'
	trace_stop
	trace_fails 2 'bad --listen' export --listen web:80
	trace_fails 2 'add --pprof' export --with profile
	trace_fails 2 'takes no --by' export --by thread
}

# connect_idly COUNT [TEXT]: opens connections that say only TEXT, and stay until the test ends.
connect_idly() {
	local i fd

	for ((i = 0; i < $1; i++)); do
		exec {fd}<>/dev/tcp/127.0.0.1/9817
		printf '%b' "${2-}" >&"$fd"
	done
}

@test "idle connections keep no scrape out, and the log says who made room" {
	container_start web cpu-split 600000
	workload_release web
	export_start --with runq-latency --pprof
	wait_until scrape_has '"web"'
	connect_idly 8
	scrape_has '"web"'
	refute_matches "$ERR" '^ctbpf: '

	curl --silent --fail --output "$OUT.pprof" "$URL/debug/pprof/profile?container=web&seconds=2s" 3>&- &
	wait_until pgrep --parent "$TRACER"
	connect_idly 200
	connect_idly 200 'GET /metrics HTTP/1.1\r\n'
	scrape_has '"web"'
	wait $!
	gzip --test <"$OUT.pprof"
	trace_stop
	assert_equal "$(grep -c '^ctbpf: closed an idle connection from 127.0.0.1' "$ERR")" 5
	assert_matches "$ERR" '^ctbpf: 2[0-9]{2} more like this: closed an idle connection'
}

@test "a profile ends when its client leaves, and the next is taken at once" {
	local client

	container_start web cpu-split 600000
	workload_release web
	export_start --with runq-latency --pprof
	wait_until scrape_has '"web"'
	exec {client}<>/dev/tcp/127.0.0.1/9817
	printf 'GET /debug/pprof/profile?container=web&seconds=4m30s HTTP/1.0\r\n\r\n' >&"$client"
	wait_until pgrep --parent "$TRACER"
	assert_equal "$(status_of '/debug/pprof/profile?container=web&seconds=1')" 429
	assert_matches "$ERR" '^ctbpf: answered /debug/pprof/profile with 429: another profile'
	exec {client}>&-
	assert_equal "$(status_of '/debug/pprof/profile?container=web&seconds=1')" 200
	gzip --test <"$METRICS"
	assert_matches "$ERR" 'the profile was given up'
	assert_equal "$(pgrep --parent "$TRACER")" ''
	trace_stop
}

@test "a scrape of many parts is whole, by either version of HTTP, and a malformed request is logged" {
	local name version

	need_command promtool
	export_start --with syscall-latency --syscall getsid,read,write,openat,close,renameat
	for name in a b c d e f; do
		container_start "$name" calls 10
	done
	workload_run a b c d e f
	wait_until scrape_has 'count.*container="f".*"getsid"} 10$'
	for version in 1.0 1.1; do
		curl --silent --fail "--http$version" "$URL/metrics" >"$METRICS"
		(($(stat -c %s "$METRICS") > 65536))
		promtool check metrics <"$METRICS"
		assert_equal "$(grep -c '_count.*"getsid"} 10$' "$METRICS")" 6
		assert_matches <(tail -n 1 "$METRICS") '^ctbpf_lost_total.* 0$'
	done
	connect_idly 1 'GET /metrics HTTP/1.1\r\nno colon\r\n\r\n'
	wait_until grep -q '^ctbpf: .*malformed' "$ERR"
	trace_stop
}

# set_ipv6 FILE: turns on a setting of the sandbox's own network, until the test ends.
set_ipv6() {
	echo 1 >"/proc/sys/net/ipv6/$1"
	defer sh -c "echo 0 >/proc/sys/net/ipv6/$1"
}

@test "--listen :PORT takes IPv4 and IPv6, and works where there is no IPv6" {
	need IPv6 test -d /proc/sys/net/ipv6
	set_ipv6 bindv6only
	export_start --with runq-latency --listen :9817
	scrape_has ctbpf_build_info
	URL='http://[::1]:9817' scrape_has ctbpf_build_info
	assert_matches "$ERR" '^Listening on http://0.0.0.0:9817/metrics$'
	trace_stop
	export_start --with runq-latency --listen 0.0.0.0:9817
	assert_equal "$(URL='http://[::1]:9817' status_of /metrics)" 000
	trace_stop

	set_ipv6 conf/lo/disable_ipv6
	export_start --with runq-latency --listen :9817
	scrape_has ctbpf_build_info
	trace_stop
	trace_through env "LD_PRELOAD=$BUILD/libno-ipv6.so"
	export_start --with runq-latency --listen :9817
	scrape_has ctbpf_build_info
	refute_matches "$ERR" IPv6
	trace_stop
}

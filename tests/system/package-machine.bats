#!/usr/bin/env bats
# The package, installed by dpkg and run by systemd: only in --full.
# bats file_tags=machine

load lib/harness
load lib/listing

@test "the installed package profiles a container, and its services serve and export" {
	need_whole_machine
	dpkg --install --no-triggers "$BUILD"/ctbpf_*.deb
	systemctl start ctbpf
	wait_until test -S /run/ctbpf/ctbpf.sock
	container_start --bind /run/ctbpf:/run/ctbpf:ro --bind /usr/lib/ctbpf:/client:ro web cpu-split 500
	CTBPF=/usr/bin/ctbpf trace_through
	trace_round web profile -c web --format json
	expect 'target | samples(passes("heavy")) | at_least(5)'

	systemctl restart ctbpf
	wait_until runc exec web /client/ctbpf list
	systemctl reload ctbpf
	runc exec --user 1000 --env GATE= web /client/ctbpf profile --format json -- cpu-split 500 >"$OUT"
	expect 'target | samples(passes("heavy")) | at_least(5)'

	assert_equal "$(systemctl is-enabled ctbpf-record)" disabled
	systemctl start ctbpf-record
	POLL_SECONDS=2 wait_until ctbpf report /var/lib/ctbpf/recording -c web
	systemctl restart ctbpf-record
	POLL_SECONDS=2 wait_until bash -c 'ctbpf report /var/lib/ctbpf/recording --timeline | grep -q ^Gap'

	systemctl start ctbpf-export
	POLL_SECONDS=1 wait_until bash -c 'curl --silent http://127.0.0.1:9817/metrics | grep -q container=.web'
	dpkg --remove --no-triggers ctbpf
	[[ ! -e /run/ctbpf/ctbpf.sock && ! -e /usr/bin/ctbpf ]]
}

# Containers that run this machine's own programs, unmodified, from a read-only /usr and /etc.

# debian_start [OPTIONS] NAME COMMAND...: in the cgroup debian/app, with build/runtimes at /work.
debian_start() {
	local root=$SANDBOX/debian

	if [[ ! -d $root ]]; then
		mkdir -p "$root"/{usr,etc,work,dev,sys,proc,tmp,run/box,run/runc}
		ln -s usr/bin usr/sbin usr/lib usr/lib64 "$root"
		cp "$BUILD"/runtimes/* "$root/work"
	fi
	container_start --no-gate --cgroup debian/app --rootfs "$root" \
		--bind /usr:/usr:ro --bind /etc:/etc:ro "$@"
}

# debian_trace ARGS...: traces the containers that debian_start starts from now on.
debian_trace() {
	mkdir -p "$CGROUP_MOUNT$SANDBOX_CGROUP/debian"
	trace_start "$@" --cgroup "$SANDBOX_CGROUP/debian"
}

# debian_run COMMAND...: from its start to its end.
debian_run() {
	debian_start app "$@"
	wait_until process_has_ended "$(pid_of app)"
	cat "$BOXES/app/log"
}

# Block devices of the test's own, and the cgroup settings that bear on them.

IMAGES=$SANDBOX/disk-images
VOLUME=$SANDBOX/volume

# disk_create [IMAGE]: sets $DISK to a new loop device, and $DISK_NAME and $DISK_NUMBER.
disk_create() {
	local image=${1:-$(mktemp)}

	truncate -s "${DISK_SIZE:-64M}" "$image"
	DISK=$(losetup --find --show --partscan "$image")
	defer losetup --detach "$DISK"
	disk_use "$DISK"
}

disk_use() {
	DISK=$1 DISK_NAME=${1##*/}
	DISK_NUMBER=$(<"/sys/class/block/$DISK_NAME/dev")
	export DISK_NAME
	defer repeat_if_probes_were_skipped
}

# For a test that is about that loss, and is not to be run again.
expect_skipped_requests() {
	export EXPECTS_SKIPS=yes
}

# For a test that counts no requests, and makes thousands in each trace. A kernel that runs no probe
# for one or two in a thousand then does so in every attempt.
disk_will_be_busy() {
	export SKIPS_ALLOWED=30
}

# mount_for_test DEVICE DIRECTORY: lazily undone, since containers outlive what is deferred.
mount_for_test() {
	mkdir -p "$2"
	mount "$1" "$2"
	defer umount --lazy "$2"
}

# volume_create: a new disk with a file system, at $VOLUME.
volume_create() {
	disk_create
	mkfs.ext4 -q -b 4096 -O ^has_journal -E lazy_itable_init=0 "$DISK"
	mount_for_test "$DISK" "$VOLUME"
}

# disk_create_stoppable: its requests complete only while $IMAGES is not frozen.
disk_create_stoppable() {
	volume_create
	mount_for_test "$DISK" "$IMAGES"
	disk_create "$IMAGES/image"
}

disk_stop() {
	fsfreeze --freeze "$IMAGES"
	defer disk_resume
}

disk_resume() {
	fsfreeze --unfreeze "$IMAGES" 2>/dev/null || true
}

disk_has_write_in_flight() {
	local writes

	read -r _ writes <"/sys/class/block/$DISK_NAME/inflight"
	((writes))
}

# disk_counter FIELD: of /sys/block/NAME/stat, counting from 1.
disk_counter() {
	awk -v field="$1" '{ print $field }' "/sys/class/block/$DISK_NAME/stat"
}

# volume_container_start [OPTIONS] NAME COMMAND...: sees $VOLUME as /tmp/volume.
volume_container_start() {
	container_start --bind "$VOLUME:/tmp/volume" "$@"
}

has_v2_io() {
	[[ -e /sys/fs/cgroup/io.stat ]]
}

# cgroup_enable CGROUP CONTROLLERS: for its children, on v2.
cgroup_enable() {
	mkdir -p "/sys/fs/cgroup$1"
	echo "$2" >"/sys/fs/cgroup$1/cgroup.subtree_control"
}

# cgroup_limit_writes CGROUP PER_SECOND: on $DISK.
cgroup_limit_writes() {
	if has_v2_io; then
		echo "$DISK_NUMBER wiops=$2" >"/sys/fs/cgroup$1/io.max"
	else
		echo "$DISK_NUMBER $2" >"/sys/fs/cgroup/blkio$1/blkio.throttle.write_iops_device"
	fi
}

# cgroup_written_bytes CGROUP: to $DISK, by io.stat.
cgroup_written_bytes() {
	local bytes

	bytes=$(sed -n "s/^$DISK_NUMBER .*wbytes=\([0-9]*\).*/\1/p" "/sys/fs/cgroup$1/io.stat")
	echo "${bytes:-0}"
}

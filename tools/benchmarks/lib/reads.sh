# shellcheck shell=bash
# A block device whose own time is short and steady, and what a read from it takes. Needs harness.sh.
: "${scratch:?}"

READS=20000

# disk_start: sets $disk to a loop device in memory. Call it before anything is put into $scratch.
disk_start() {
	mount -t tmpfs disk "$scratch"
	head -c 16M /dev/zero >"$scratch/image"
	disk=$(losetup --find --show "$scratch/image")
	trap 'losetup --detach "$disk"; umount --lazy "$scratch"; clean_up' EXIT
}

# median_read_ns CGROUP
median_read_ns() {
	exec_in_cgroup "$1" taskset -c $(($(nproc) - 1)) fio --name=reads --filename="$disk" --direct=1 --rw=randread \
		--bs=4k --io_size=$((READS * 4))k --norandommap --output-format=json |
		jq '.jobs[0].read.clat_ns.percentile["50.000000"]'
}

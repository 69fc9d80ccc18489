/* What block.bpf.c and src/capture agree on. */
#pragma once

#include "bpf/block_ops.h"
#include "bpf/events.h"

#define MAX_CHOSEN_DEVICES 16
/* As the kernel packs a device number. */
#define DEVICE_MINOR_BITS 20

/* One of --device. All but `number` are 0 unless it is a partition. */
struct chosen_device {
	__u32 number;
	__u32 disk;
	__u64 first_sector;
	__u64 sector_count;
};
_Static_assert(sizeof(struct chosen_device) == 24, "shared with BPF");

/* A cell's number is the device, and its flags have the operation and this. */
#define CELL_BLOCK_OP_MASK 3
/* No histogram: its counts are those of enum block_total. */
#define CELL_BLOCK_TOTALS 4

enum block_total {
	BLOCK_TOTAL_BYTES,
	BLOCK_TOTAL_ERRORS,
	BLOCK_TOTAL_THROTTLED,
	BLOCK_TOTAL_COUNT,
};

/* A bio of a target, from when it joins a request until it completes. */
struct owned_bio {
	struct thread_identity thread; /* only its target, unless cells are split */
	__u64 split_id;
	__u64 submitted_ns;
	__u64 issued_ns; /* or 0 */
	__u64 request;	 /* once it is issued */
	__u64 io_group;	 /* or 0; the kernel clears it in a bio that ends */
	__u32 device;
	__u32 bytes;
	__u32 op;
	__u32 was_throttled;
};
_Static_assert(sizeof(struct owned_bio) == 128, "shared with BPF");

/* As kernel.h, for the block layer and the workers that submit to it. */
#pragma once

#include "vmlinux/kernel.h"

#define PF_WQ_WORKER 0x00000020

#define GENHD_FL_HIDDEN (1 << 1)

#define REQ_OP_MASK 0xff
#define REQ_OP_READ 0
#define REQ_OP_WRITE 1
#define REQ_OP_DISCARD 3
#define REQ_OP_SECURE_ERASE 5

/* The numbers of these differ between kernels. */
enum req_op {
	REQ_OP_ZONE_APPEND = 7,
	REQ_OP_WRITE_ZEROES = 9,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct gendisk {
	struct block_device *part0;
	int flags;
};

struct block_device {
	struct gendisk *bd_disk;
	__u32 bd_dev;
};

struct blkcg {
	struct cgroup_subsys_state css;
};

struct blkcg_gq {
	struct blkcg *blkcg;
};

struct bvec_iter {
	__u64 bi_sector;
	unsigned int bi_size;
};

struct bio {
	struct bio *bi_next;
	struct block_device *bi_bdev;
	__u32 bi_opf;
	struct bvec_iter bi_iter;
	struct blkcg_gq *bi_blkg;
};

struct request {
	struct bio *bio;
};

struct kthread {
	void *data;
};

struct worker {
	char desc[24];
};

#pragma clang attribute pop

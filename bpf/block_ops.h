/* What a block request does, as BPF and the records number it. */
#pragma once

enum block_op {
	BLOCK_READ,
	BLOCK_WRITE,
	BLOCK_FLUSH,
	BLOCK_DISCARD,
	BLOCK_OP_COUNT,
};

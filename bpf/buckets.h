/*
 * Log-linear buckets: eight to each power of two, so a bucket's middle is within 6.25% of every
 * value in it. Below 16 each value has a bucket of its own.
 */
#pragma once

#define BUCKET_STEP_BITS 3
#define BUCKET_STEPS (1 << BUCKET_STEP_BITS)
#define BUCKET_COUNT ((64 - BUCKET_STEP_BITS + 1) * BUCKET_STEPS)
#define BAND_BUCKETS 16

static inline __attribute__((always_inline)) unsigned int bucket_of(unsigned long long value)
{
	unsigned int shift = 0;

	/* BPF has no instruction that finds the top bit. Most calls take under 4 µs. */
#define BUCKET_SHIFT_BY(bits)                                      \
	if (value >= (unsigned long long)BUCKET_STEPS << (bits)) { \
		value >>= (bits);                                  \
		shift += (bits);                                   \
	}
	if (value >= BUCKET_STEPS << 8) {
		BUCKET_SHIFT_BY(32)
		BUCKET_SHIFT_BY(16)
		BUCKET_SHIFT_BY(8)
	}
	BUCKET_SHIFT_BY(4)
	BUCKET_SHIFT_BY(2)
	BUCKET_SHIFT_BY(1)
#undef BUCKET_SHIFT_BY
	return shift * BUCKET_STEPS + (unsigned int)value;
}

/* The smallest value in the bucket. */
static inline unsigned long long bucket_low(unsigned int bucket)
{
	if (bucket < BUCKET_STEPS)
		return bucket;
	return (unsigned long long)(BUCKET_STEPS + bucket % BUCKET_STEPS)
	       << (bucket / BUCKET_STEPS - 1);
}

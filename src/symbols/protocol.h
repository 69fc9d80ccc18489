/*
 * A container's files are hostile, so the tracer touches none of them. Two helper processes do.
 * The opener has the tracer's privilege and parses nothing; it hands descriptors straight to the
 * worker, which parses and has no privilege. Either is replaced if it dies or does not answer.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#define HELPER_REQUEST_FD 3
/* Carries a file's number and its descriptor from the opener to the worker. */
#define HELPER_HANDOVER_FD 4

#define OPENER_NAME "ctbpf-opener"
#define WORKER_NAME "ctbpf-worker"

int opener_main(void);
int worker_main(void);

/* On overlayfs these two sources and stat() all disagree, so like is compared only with like. */
enum identity_source {
	IDENTITY_FROM_SIDE_BAND,
	IDENTITY_FROM_MAPS,
};

struct file_identity {
	uint64_t source;
	uint64_t dev, ino, generation;
};

/* Changes whenever the content may have. */
struct file_stamp {
	uint64_t dev, ino, size, links;
	int64_t modified_ns, changed_ns;
};

struct mapped_range {
	uint64_t start, end, offset;
	struct file_identity identity;
	/* Wall-clock time that the mapping is no older than. */
	int64_t not_before_ns;
};

enum open_kind {
	OPEN_MAPPED_FILE,
	OPEN_VDSO,
};

/* Comes with the descriptor of the process's root, if that is known. */
struct open_request {
	uint32_t kind;
	uint32_t file;
	uint32_t tid;
	struct mapped_range range;
	char path[PATH_MAX];
};

struct open_reply {
	int64_t result;
	struct file_stamp stamp;
};

enum work_kind {
	WORK_TAKE, /* the file that the opener has just handed over */
	WORK_DROP,
	WORK_CHECK, /* only whether it has changed */
	WORK_BUILD_ID,
	WORK_NAME,
	WORK_RULE,	/* answers with a struct rule */
	WORK_RULE_PAGE, /* answers with the rows of the page at that offset */
};

struct work_request {
	uint32_t kind;
	uint32_t file;
	uint64_t offset;
};

#define WORK_REPLY_CAPACITY 32768

/* `result` is the size of the payload, or a negative errno: -ESTALE if the file has changed. */
struct work_reply {
	int64_t result;
	char payload[WORK_REPLY_CAPACITY];
};

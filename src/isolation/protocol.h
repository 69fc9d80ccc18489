/*
 * A container's files are hostile, so the tracer touches none of them. Two helper processes do.
 * The opener has the tracer's privilege and parses nothing; it hands descriptors straight to the
 * worker, which parses and has no privilege. Either is replaced if it dies or does not answer.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "isolation/credentials.h"
#include "symbols/stamp.h"
#include "symbols/store.h"

#define HELPER_REQUEST_FD 3
/* Carries a numbered descriptor from the opener to the worker, and on to the store writer. */
#define HELPER_HANDOVER_FD 4

#define OPENER_NAME "ctbpf-opener"
#define WORKER_NAME "ctbpf-worker"
#define FETCHER_NAME "ctbpf-fetcher"
#define STORE_WRITER_NAME "ctbpf-store"

int opener_main(void);
int worker_main(void);
int fetcher_main(void);
int store_writer_main(void);

/* On overlayfs these two sources and stat() all disagree, so like is compared only with like. */
enum identity_source {
	IDENTITY_FROM_SIDE_BAND,
	IDENTITY_FROM_MAPS,
};

struct file_identity {
	uint64_t source;
	uint64_t dev, ino, generation;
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
	OPEN_BELOW_ROOT,
	OPEN_ON_HOST,
	OPEN_AS_USER,	   /* fails with -EALREADY if its stamp is the known one */
	OPEN_MEMORY,	   /* of the thread, for reading */
	OPEN_FINGERPRINTS, /* a struct fingerprint_request */
};

/* Comes with the descriptor of the process's root, if that is known. */
struct open_request {
	uint32_t kind;
	uint32_t file;
	uint32_t tid;
	uint32_t must_be_below_root;
	struct mapped_range range;
	struct credentials credentials;
	struct file_stamp known;
	char path[PATH_MAX];
};

struct open_reply {
	int64_t result;
	struct file_stamp stamp;
};

#define MAX_FINGERPRINTS 256

struct fingerprint_request {
	uint32_t kind;
	uint32_t pid;
	uint64_t count;
	uint64_t addresses[MAX_FINGERPRINTS];
};

struct fingerprint_reply {
	uint32_t is_gone;
	uint32_t fingerprints[MAX_FINGERPRINTS]; /* 0 where nothing could be read */
};

/* A fetcher is asked with a build id in hexadecimal. */
struct fetch_reply {
	int64_t result;
	char path[PATH_MAX];
};

/* The store writer copies a file that the worker has lent it into the store. */
struct store_request {
	uint64_t ticket;
	uint64_t store_size;
	struct file_stamp stamp;
	char build_id[BUILD_ID_TEXT_SIZE];
	char origin[ORIGIN_SIZE];
	char store[PATH_MAX];
};

struct store_reply {
	int64_t result;
	char name[STORE_NAME_SIZE];
};

enum work_kind {
	/*
	 * The file that the opener has just handed over. If the offset is 1, it may be the same as
	 * others. A question that needs it parsed can then fail with -ENXIO, which the next two
	 * mend.
	 */
	WORK_TAKE,
	WORK_MAP,  /* answers with where the worker has it mapped, or 0 if it cannot be shared */
	WORK_JOIN, /* all that name one offset here are parsed once */
	WORK_DROP,
	WORK_CHECK,    /* only whether it has changed */
	WORK_DESCRIBE, /* answers with a struct description */
	WORK_CRC,
	WORK_LEND,    /* to the store writer; the offset is the ticket */
	WORK_SEGMENT, /* answers with the struct code_segment that holds the offset */
	WORK_NAME,
	WORK_RULE,	/* answers with a struct rule */
	WORK_RULE_PAGE, /* answers with the rows of the page at that offset */

	/* These take an address for the offset, so a debug file can answer them. */
	WORK_NAME_AT_ADDRESS,
	WORK_SOURCES, /* answers with a 32-bit line, a function and a path for each level */
	/* The offset is the number of its alt file, which becomes a part of it. */
	WORK_ADOPT_ALT,

	/*
	 * Reads on in the perf map that was just handed over, and answers with a struct
	 * perf_map_changes. The offset says whether it is stale.
	 */
	WORK_READ_MAP,
	WORK_JIT_NAME, /* answers with a 64-bit offset in the function, then its name */

	WORK_SCRIPT_PROGRAM, /* answers with a struct script_program */
	WORK_GO_VARIABLES,   /* answers with a struct go_variables */
	WORK_GO_HOLDS_MUTEX, /* answers with one byte if it does at that offset */
	/* See script_work.h. */
	WORK_SCRIPT_CODE,
	WORK_SCRIPT_PROCESS,
	WORK_CODE_ROW,
	WORK_GOROUTINES,
	WORK_SCRIPT_SLEEPER,

	WORK_BATCH, /* the request is the start of a struct work_batch */
};

struct work_request {
	uint32_t kind;
	uint32_t file;
	uint64_t offset;
};

#define MAX_BATCH_OFFSETS 2048

/*
 * One question about a file, at many offsets. The reply has a 32-bit size and an answer for each
 * of the first few: as many as fit, and as did not take too long.
 */
struct work_batch {
	struct work_request request;
	uint32_t kind;
	uint32_t count;
	uint64_t offsets[MAX_BATCH_OFFSETS];
};

#define WORK_ANSWER_CAPACITY 32768
#define WORK_REPLY_CAPACITY (3 * WORK_ANSWER_CAPACITY)

/* `result` is the size of the payload, or a negative errno: -ESTALE if the file has changed. */
struct work_reply {
	int64_t result;
	char payload[WORK_REPLY_CAPACITY];
};

/* In a helper: the descriptor that was handed over under this number, or a negative errno. */
int handover_receive(uint32_t wanted);

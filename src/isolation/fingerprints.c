#include "isolation/fingerprints.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <zlib.h>

#define CODE_SIZE 16
#define SMALLEST_PAGE_SIZE 4096

void fingerprints_take(const struct fingerprint_request *request, struct fingerprint_reply *reply)
{
	size_t count = MIN(request->count, MAX_FINGERPRINTS);
	struct iovec here[MAX_FINGERPRINTS], there[MAX_FINGERPRINTS];
	unsigned char code[MAX_FINGERPRINTS][CODE_SIZE];

	for (size_t i = 0; i < count; i++) {
		/* A caller's address is the last byte of its call, which runtimes patch. */
		uint64_t start = request->addresses[i] + 1;
		size_t size = MIN(CODE_SIZE, SMALLEST_PAGE_SIZE - start % SMALLEST_PAGE_SIZE);

		here[i] = (struct iovec){ code[i], size };
		there[i] = (struct iovec){ (void *)start, size };
	}
	/* Each call stops at the first place that it cannot read. */
	for (size_t i = 0; i < count; i++) {
		ssize_t size = process_vm_readv(request->pid, here + i, count - i, there + i,
						count - i, 0);

		reply->is_gone = size < 0 && errno == ESRCH;
		if (size < 0 && errno != EFAULT)
			return;
		for (; i < count && size >= (ssize_t)here[i].iov_len; size -= here[i++].iov_len)
			reply->fingerprints[i] = crc32(0, code[i], here[i].iov_len) | 1;
	}
}

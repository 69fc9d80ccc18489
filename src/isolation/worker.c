/* The worker's main loop. It holds the files, and answers questions about them. */
#include <errno.h>
#include <libelf.h>
#include <malloc.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/message.h"
#include "base/table.h"
#include "isolation/held_file.h"
#include "isolation/sandbox.h"
#include "isolation/script_work.h"
#include "symbols/perf_map.h"

_Static_assert(sizeof(struct perf_map_changes) < WORK_REPLY_CAPACITY, "is sent in one reply");
_Static_assert(sizeof(struct script_code_request) <= sizeof(struct work_batch),
	       "is received there");

#define REST_NS (5 * NS_PER_SECOND)

/* What a number stands for: one of the two. */
struct holding {
	struct held_file *file;
	struct perf_map *map;
};

static struct holding *find(struct table *holdings, uint32_t number)
{
	return table_find(holdings, &number, sizeof(number));
}

static struct holding *find_or_add(struct table *holdings, uint32_t number)
{
	return table_find_or_add(holdings, &number, sizeof(number), sizeof(struct holding));
}

static int drop(struct table *holdings, struct holding *holding)
{
	held_file_free(holding->file);
	perf_map_free(holding->map);
	table_remove(holdings, holding);
	return 0;
}

static int take(struct table *holdings, uint32_t number, bool may_be_shared)
{
	int fd = handover_receive(number);

	if (fd < 0)
		return fd;

	struct holding *holding = find_or_add(holdings, number);

	held_file_free(holding->file);
	holding->file = held_file_new(fd, may_be_shared);
	return holding->file ? 0 : -EIO;
}

static int adopt_alt(struct table *holdings, struct holding *owner, uint32_t number)
{
	struct holding *alt = find(holdings, number);

	if (!alt || alt == owner)
		return -EINVAL;
	held_file_adopt_alt(owner->file, take_pointer(alt->file));
	return drop(holdings, alt);
}

static int read_map(struct table *holdings, const struct work_request *request, void *payload)
{
	cleanup_fd int fd = handover_receive(request->file);

	if (fd < 0)
		return fd;

	struct holding *holding = find_or_add(holdings, request->file);

	holding->map = holding->map ?: perf_map_new();
	perf_map_read(holding->map, fd, request->offset, payload);
	return sizeof(struct perf_map_changes);
}

static int put_jit_name(const struct perf_map *map, uint64_t address, char *payload)
{
	uint64_t start;
	const char *name = perf_map_find(map, address, &start);

	if (!name)
		return 0;
	return stpcpy(mempcpy(payload, &(uint64_t){ address - start }, sizeof(start)), name) -
	       payload;
}

static int answer(struct table *holdings, const struct work_request *request, char *payload)
{
	static struct source_lines script_lines;
	struct holding *holding = find(holdings, request->file);

	if (request->kind == WORK_TAKE)
		return take(holdings, request->file, request->offset);
	if (request->kind == WORK_READ_MAP)
		return read_map(holdings, request, payload);
	if (request->kind >= WORK_SCRIPT_CODE && request->kind <= WORK_SCRIPT_SLEEPER)
		return script_work_answer(&script_lines, request, payload);
	if (!holding)
		return -ENOENT;
	if (request->kind == WORK_DROP)
		return drop(holdings, holding);
	if (request->kind == WORK_JIT_NAME)
		return holding->map ? put_jit_name(holding->map, request->offset, payload)
				    : -EINVAL;
	if (!holding->file)
		return -EINVAL;
	if (request->kind == WORK_ADOPT_ALT)
		return adopt_alt(holdings, holding, request->offset);
	return held_file_answer(holding->file, request, payload);
}

/* Most files of an idle container are needed once, and there may be hundreds of containers. */
static void rest(struct table *holdings)
{
	static uint64_t due_ns;
	bool has_freed = false;

	if (monotonic_ns() < due_ns)
		return;
	table_for_each(struct holding, holding, holdings)
		has_freed |= held_file_rest(holding->file);
	if (has_freed)
		malloc_trim(0);
	due_ns = monotonic_ns() + REST_NS;
}

static bool await_request(struct table *holdings, struct work_batch *batch)
{
	ssize_t size;

	do {
		rest(holdings);
		size = message_receive(HELPER_REQUEST_FD, batch, sizeof(*batch), NULL, 0);
	} while (size == -EAGAIN || size == -EINTR);
	return size > 0;
}

int worker_main(void)
{
	static struct work_reply reply;
	static struct table holdings;
	static struct work_batch batch;

	prctl(PR_SET_NAME, WORKER_NAME);
	elf_version(EV_CURRENT);
	setsockopt(HELPER_REQUEST_FD, SOL_SOCKET, SO_RCVTIMEO,
		   &(struct timeval){ REST_NS / NS_PER_SECOND, 0 }, sizeof(struct timeval));
	if (!sandbox_enter())
		return EXIT_FAILURE;
	while (await_request(&holdings, &batch)) {
		reply.result = answer(&holdings, &batch.request, reply.payload);
		message_send(HELPER_REQUEST_FD, &reply,
			     offsetof(struct work_reply, payload) +
				     (reply.result > 0 ? reply.result : 0),
			     -1);
	}
	return EXIT_SUCCESS;
}

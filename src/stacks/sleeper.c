#include "stacks/sleeper.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "base/memory.h"
#include "bpf/go_thread.h"

static bool read_process(const void *tid, __u64 *to, __u64 address)
{
	struct iovec local = { to, sizeof(*to) }, remote = { (void *)address, sizeof(*to) };

	return process_vm_readv(*(const pid_t *)tid, &local, 1, &remote, 1, 0) == sizeof(*to);
}

static void find_go_thread(struct cursor *cursor, pid_t tid)
{
	__u64 locals[THREAD_LOCAL_WORDS] = {};
	__u64 lowest = MIN(thread_local_address(cursor, 0),
			   thread_local_address(cursor, THREAD_LOCAL_WORDS - 1));

	if (go_thread_from(&cursor->go, cursor->registers[REGISTER_G], read_process, &tid))
		return;
	process_vm_readv(tid, &(struct iovec){ locals, sizeof(locals) }, 1,
			 &(struct iovec){ (void *)lowest, sizeof(locals) }, 1, 0);
	for (size_t i = 0; i < THREAD_LOCAL_WORDS; i++)
		if (go_thread_from(&cursor->go,
				   locals[(thread_local_address(cursor, i) - lowest) / WORD_SIZE],
				   read_process, &tid))
			return;
}

static struct page_span own_span(const struct cursor *cursor, uint64_t top)
{
	uint64_t sp = cursor->registers[REGISTER_SP];

	if (is_on_goroutine(&cursor->go, sp))
		return span_up_to(sp, cursor->go.stack_high - 1, MAX_COPIED_PAGES);
	if (top - sp < MAX_TOP_DISTANCE)
		return span_up_to(sp, top, MAX_COPIED_PAGES);
	return (struct page_span){ page_of(sp - RED_ZONE_SIZE), MAX_GUESSED_PAGES };
}

static void add_pages(struct stack_copy *copy, pid_t tid, struct page_span span)
{
	struct iovec to[MAX_COPIED_PAGES], from[MAX_COPIED_PAGES];
	struct copied_page *pages = copy->pages + copy->page_count;

	for (size_t i = 0; i < span.pages; i++) {
		pages[i].address = span.start + i * CODE_PAGE_SIZE;
		to[i] = (struct iovec){ pages[i].bytes, CODE_PAGE_SIZE };
		from[i] = (struct iovec){ (void *)pages[i].address, CODE_PAGE_SIZE };
	}

	ssize_t size = process_vm_readv(tid, to, span.pages, from, span.pages, 0);

	copy->page_count += size > 0 ? size / CODE_PAGE_SIZE : 0;
}

struct stack_event *sleeper_as_event(const struct sleeper *sleeper)
{
	struct cursor cursor = sleeper->cursor;
	pid_t tid = sleeper->event.thread.tid;

	if (sleeper->event.end == WALK_COPIED)
		find_go_thread(&cursor, tid);

	struct page_span own = own_span(&cursor, sleeper->stack_top),
			 other = cursor.go.thread ? go_other_span(&cursor)
						  : span_at_top(own, sleeper->stack_top);
	size_t frames_size = sleeper->event.kernel_frames * sizeof(uint64_t);
	struct stack_event *event =
		must(malloc(sizeof(*event) + frames_size + sizeof(struct stack_copy) +
			    (own.pages + other.pages) * sizeof(struct copied_page)));
	void *after_kernel = mempcpy(event + 1, sleeper->addresses, frames_size);
	size_t user_size = 0;

	*event = sleeper->event;
	if (event->end == WALK_32_BIT) {
		*(uint64_t *)after_kernel = sleeper->cursor.registers[REGISTER_IP];
		event->user_frames = 1;
		user_size = sizeof(uint64_t);
	} else if (event->end == WALK_COPIED) {
		struct stack_copy *copy = after_kernel;

		*copy = (struct stack_copy){ .cursor = cursor };
		add_pages(copy, tid, own);
		add_pages(copy, tid, other);
		user_size = sizeof(*copy) + copy->page_count * sizeof(*copy->pages);
	}
	event->header.size = sizeof(*event) + frames_size + user_size;
	return event;
}

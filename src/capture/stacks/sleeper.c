#include "capture/stacks/sleeper.h"

#include <stdint.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "base/memory.h"

static void copy_pages(struct stack_copy *copy, pid_t tid, uint64_t start, size_t count)
{
	struct iovec to[MAX_COPIED_PAGES], from[MAX_COPIED_PAGES];

	for (size_t i = 0; i < count; i++) {
		copy->pages[i].address = start + i * CODE_PAGE_SIZE;
		to[i] = (struct iovec){ copy->pages[i].bytes, CODE_PAGE_SIZE };
		from[i] = (struct iovec){ (void *)copy->pages[i].address, CODE_PAGE_SIZE };
	}

	ssize_t size = process_vm_readv(tid, to, count, from, count, 0);

	copy->page_count = size > 0 ? size / CODE_PAGE_SIZE : 0;
}

struct stack_event *sleeper_as_event(const struct sleeper *sleeper)
{
	uint64_t sp = sleeper->cursor.registers[REGISTER_SP],
		 start = (sp - RED_ZONE_SIZE) / CODE_PAGE_SIZE * CODE_PAGE_SIZE;
	uint64_t pages_to_top = (sleeper->stack_top - start) / CODE_PAGE_SIZE + 1;
	size_t pages = pages_to_top < 4 * (size_t)MAX_COPIED_PAGES
			       ? MIN(pages_to_top, MAX_COPIED_PAGES)
			       : MAX_GUESSED_PAGES;
	size_t frames_size = sleeper->event.kernel_frames * sizeof(uint64_t);
	struct stack_event *event =
		must(malloc(sizeof(*event) + frames_size + sizeof(struct stack_copy) +
			    pages * sizeof(struct copied_page)));
	void *after_kernel = mempcpy(event + 1, sleeper->addresses, frames_size);

	*event = sleeper->event;
	if (event->end == WALK_32_BIT) {
		*(uint64_t *)after_kernel = sleeper->cursor.registers[REGISTER_IP];
		event->user_frames = 1;
	} else if (event->end == WALK_COPIED) {
		((struct stack_copy *)after_kernel)->cursor = sleeper->cursor;
		copy_pages(after_kernel, event->thread.tid, start, pages);
	}
	return event;
}

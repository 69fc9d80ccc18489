/* Tells from the kernel's frames whether a wake-up came from a timer, a disk or the network. */
#pragma once

#include "base/table.h"
#include "kernel/loader.h"
#include "stream/records.h"

struct wake_sources {
	struct loader *loader;
	struct table by_address;
};

/* The frames are not written, since they may be a stranger's. PARTY_OWN stands for any thread. */
enum party_kind wake_source_of(struct wake_sources *sources, const struct stack_event *event);

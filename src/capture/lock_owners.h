/* A lock that is never released has no waker. Some kinds of lock record their owner. */
#pragma once

#include "capture/links.h"

typedef ARRAY(struct listed_thread) thread_list;

/* At the end of an interval: writes the owner for each thread that has waited for long. */
void lock_owners_put(struct links *links, const thread_list *threads);

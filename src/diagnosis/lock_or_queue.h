/* Tells a lock from a queue of idle workers by who ends the waits, where the stack does not. */
#pragma once

#include "diagnosis/wait_causes.h"

/* For a wait whose stack does not say that it is for a lock. */
bool is_woken_as_from_lock(const struct code *code, const struct stack_count *stack,
			   bool is_serving);
/* For one whose stack does: idle workers may take turns to wait for the next client. */
bool holder_waits_for_clients(const struct code *code, const struct stack_count *stack);

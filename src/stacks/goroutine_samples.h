/* Has the worker sample each Go process's goroutines, and writes where they are parked. */
#pragma once

#include "stacks/frames.h"

/* All zeros samples nothing. */
struct goroutine_samples {
	const struct stack_context *context;
	struct code_files *files;
	struct frames *frames;
	struct table by_pid;
	/* Until then it rests, which bounds its share of a CPU however many processes there are. */
	uint64_t rests_until_ns;
};

/* A process is sampled from the first stack that has Go code. */
void goroutine_samples_meet(struct goroutine_samples *samples, struct process *process,
			    const struct place *place, const struct thread_identity *thread);
/* Samples those whose turn it is. */
void goroutine_samples_take(struct goroutine_samples *samples);
void goroutine_samples_end_interval(struct goroutine_samples *samples);
void goroutine_samples_forget_process(struct goroutine_samples *samples,
				      const struct process *process);

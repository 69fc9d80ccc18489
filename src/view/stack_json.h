#pragma once

#include "view/json.h"

/* Keeps the objects of recent frames, since most stacks share them. */
struct json_frames {
	const struct code *code;
	struct table made;
};

/* Adds the keys "comm", "complete" and "frames". */
void json_add_stack(json_t *object, struct json_frames *frames, const struct stack_count *stack);
void json_frames_release(struct json_frames *frames);
/* How much was cut short, by cause. */
json_t *json_truncated(const struct profile *profile);

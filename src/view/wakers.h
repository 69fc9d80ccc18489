/* `offcpu --wakers`, in text and JSON. The call tree has them for the other formats. */
#pragma once

#include "view/stack_json.h"

void print_wakers(const struct output *output, const struct trace *trace,
		  const struct traced_target *target);
json_t *json_wakers(struct json_frames *frames, const struct stack_count *stack);
/* Adds "kind" and "container". */
void json_add_party(json_t *object, const struct record_party *party);

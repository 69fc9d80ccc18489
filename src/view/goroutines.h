/* `offcpu --goroutines`, in text and JSON. */
#pragma once

#include "view/json_writer.h"
#include "view/stack_json.h"

void print_goroutines(const struct output *output, const struct trace *trace,
		      const struct traced_target *target);
void write_goroutines(struct json_writer *writer, struct json_frames *frames,
		      const struct trace *trace, const struct traced_target *target);

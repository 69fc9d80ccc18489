/* Walks one thread's script frames. walk_steps.h says what the including file must define. */
#pragma once

#include "scripts/java/walk.h"
#include "scripts/javascript/walk.h"
#include "scripts/php/walk.h"
#include "scripts/python/walk.h"
#include "scripts/ruby/walk.h"

/* `process` and `query` must be set. `language` is that of the process, and may be a constant. */
SHARED_INLINE void script_walk_run(struct script_walk *walk, __u64 language)
{
	walk->stack.count = walk->stack.bridge_count = 0;
	walk->at = walk->query.start;
	walk->memo_key = walk->code.origin.address = 0;
	walk->stack.hash = walk->stack.stamp = walk->process.stamp;
	walk->stack.end = SCRIPT_TOO_DEEP; /* unless a step ends it */
	walk->code.id = walk->code.first_line = 0;
	walk->code.language = walk->process.language;
	walk->table_size = walk->last_fault = 0;
	for (int part = 0; part < SCRIPT_PART_COUNT; part++) {
		walk->sources[part] = (struct script_text_source){};
		walk->code.texts[part].size = walk->code.texts[part].is_cut = 0;
	}
	if (language == SCRIPT_PYTHON)
		python_walk(walk);
	else if (language == SCRIPT_RUBY)
		ruby_walk(walk);
	else if (language == SCRIPT_PHP)
		php_walk(walk);
	else if (language == SCRIPT_JAVA)
		java_walk(walk);
	else if (language == SCRIPT_JAVASCRIPT)
		javascript_walk(walk);
	walk->stack.hash = script_mix(walk->stack.hash, walk->stack.end) | 1;
}

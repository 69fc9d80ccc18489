#include "view/truncation.h"

const struct truncation truncations[STACK_END_COUNT] = {
	[STACK_NO_UNWIND_DATA] = { "no_unwind_data",
				   "reach code with no unwind data; build it with -fasynchronous-unwind-tables" },
	[STACK_NO_FRAME_POINTER] = { "no_frame_pointer",
				     "reach code with no frame pointer; leave out --unwind fp" },
	[STACK_NO_JIT_FRAME_POINTER] = { "no_jit_frame_pointer",
					 "reach JIT code that keeps no frame pointer; Java needs -XX:+PreserveFramePointer" },
	[STACK_UNKNOWN_CODE] = { "unknown_code", "lead to an address where no code is known" },
	[STACK_CODE_REPLACED] = { "code_replaced",
				  "ran through code that had just been replaced; --unwind user has no such gap" },
	[STACK_UNREADABLE] = { "unreadable", "go on in memory that was paged out or not copied" },
	[STACK_TOO_DEEP] = { "too_deep",
			     "are deeper than 2,048 native frames, or 1,024 of a script" },
	[STACK_RING_FULL] = { "ring_full", "found no room for their copy; raise --ring-size" },
	[STACK_32_BIT] = { "32_bit", "are in 32-bit code, which is not unwound" },
	[STACK_NO_SCRIPT_FRAMES] = { "no_script_frames",
				     "lack some of their script's frames, as a new process's first stack does" },
};

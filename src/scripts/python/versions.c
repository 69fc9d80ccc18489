#include "scripts/python/versions.h"

#include "base/memory.h"

/* Each row is what tools/script-layout prints. */
// clang-format off
static const struct python_version versions[] = {
	{ 9, false, .at = { .string_ascii = 48, .string_compact = 72, .string_kind_shift = 2,
	  .runtime_interpreters = 32, .interpreter_next = 0, .thread_next = 8, .thread_id = 176,
	  .code_file = 104, .code_first_line = 40, .object_type = 8, .string_length = 16,
	  .string_state = 32, .bytes_size = 16, .bytes_data = 32, .code_lines = 120,
	  .interpreter_threads = 8, .thread_frame = 24, .frame_previous = 24, .frame_code = 32,
	  .frame_position = 104, .frame_locals = 360, .code_name = 112, .code_argument_count = 16,
	  .code_variables = 72, .tuple_items = 24, .type_flags = 168, .type_name = 856 } },
	{ 10, false, .at = { .string_ascii = 48, .string_compact = 72, .string_kind_shift = 2,
	  .runtime_interpreters = 32, .interpreter_next = 0, .thread_next = 8, .thread_id = 176,
	  .code_file = 104, .code_first_line = 40, .object_type = 8, .string_length = 16,
	  .string_state = 32, .bytes_size = 16, .bytes_data = 32, .code_lines = 120,
	  .interpreter_threads = 8, .thread_frame = 24, .frame_previous = 24, .frame_code = 32,
	  .frame_position = 96, .frame_locals = 352, .code_name = 112, .code_argument_count = 16,
	  .code_variables = 72, .tuple_items = 24, .type_flags = 168, .type_name = 864 } },
	{ 11, false, .at = { .string_ascii = 48, .string_compact = 72, .string_kind_shift = 2,
	  .runtime_interpreters = 40, .interpreter_next = 0, .thread_next = 8, .thread_id = 152,
	  .code_file = 112, .code_first_line = 72, .object_type = 8, .string_length = 16,
	  .string_state = 32, .bytes_size = 16, .bytes_data = 32, .code_lines = 136,
	  .interpreter_threads = 16, .thread_frame = 56, .cframe_frame = 8, .frame_previous = 48,
	  .frame_code = 32, .frame_position = 56, .code_name = 128, .code_instructions = 184,
	  .frame_owner = 68 } },
	{ 12, false, .at = { .string_ascii = 40, .string_compact = 56, .string_kind_shift = 2,
	  .runtime_interpreters = 40, .interpreter_next = 0, .thread_next = 8, .thread_id = 136,
	  .code_file = 112, .code_first_line = 68, .object_type = 8, .string_length = 16,
	  .string_state = 32, .bytes_size = 16, .bytes_data = 32, .code_lines = 136,
	  .interpreter_threads = 72, .thread_frame = 56, .cframe_frame = 0, .frame_previous = 8,
	  .frame_code = 0, .frame_position = 56, .code_name = 128, .code_instructions = 192,
	  .frame_owner = 70 } },
	{ 13, false, .at = { .string_ascii = 40, .string_compact = 56, .string_kind_shift = 2,
	  .code_first_traceable = 184 }, .published_at = { .runtime_interpreters = 40,
	  .interpreter_next = 64, .interpreter_threads = 72, .thread_next = 168, .thread_id = 192,
	  .thread_frame = 184, .frame_previous = 232, .frame_code = 240, .frame_position = 248,
	  .frame_owner = 264, .code_name = 296, .code_file = 280, .code_first_line = 312,
	  .code_lines = 304, .code_instructions = 344, .object_type = 360, .string_length = 552,
	  .string_state = 544, .bytes_size = 520, .bytes_data = 528 } },
	{ 13, true, .at = { .string_ascii = 56, .string_compact = 72, .string_kind_shift = 2,
	  .code_first_traceable = 200 }, .published_at = { .runtime_interpreters = 40,
	  .interpreter_next = 64, .interpreter_threads = 72, .thread_next = 168, .thread_id = 192,
	  .thread_frame = 184, .frame_previous = 232, .frame_code = 240, .frame_position = 248,
	  .frame_owner = 264, .code_name = 296, .code_file = 280, .code_first_line = 312,
	  .code_lines = 304, .code_instructions = 344, .object_type = 360, .string_length = 552,
	  .string_state = 544, .bytes_size = 520, .bytes_data = 528 } },
	{ 14, false, .at = { .string_ascii = 40, .string_compact = 56, .string_kind_shift = 2,
	  .code_first_traceable = 192 }, .published_at = { .runtime_interpreters = 40,
	  .interpreter_next = 64, .interpreter_threads = 72, .thread_next = 192, .thread_id = 216,
	  .thread_frame = 208, .frame_previous = 256, .frame_code = 264, .frame_position = 272,
	  .frame_owner = 288, .code_name = 336, .code_file = 320, .code_first_line = 352,
	  .code_lines = 344, .code_instructions = 384, .object_type = 408, .string_length = 632,
	  .string_state = 624, .bytes_size = 600, .bytes_data = 608 } },
	{ 14, true, .at = { .string_ascii = 56, .string_compact = 72, .string_kind_shift = 8,
	  .code_first_traceable = 208, .copies_entries = 8 }, .published_at = {
	  .runtime_interpreters = 40, .interpreter_next = 64, .interpreter_threads = 72,
	  .thread_next = 192, .thread_id = 216, .thread_frame = 208, .frame_previous = 256,
	  .frame_code = 264, .frame_position = 272, .frame_owner = 288, .code_name = 336,
	  .code_file = 320, .code_first_line = 352, .code_lines = 344, .code_instructions = 384,
	  .frame_copy_index = 304, .code_copies = 392, .object_type = 408, .string_length = 632,
	  .string_state = 624, .bytes_size = 600, .bytes_data = 608 } },
	{ 15, false, .at = { .string_ascii = 40, .string_compact = 56, .string_kind_shift = 2,
	  .code_first_traceable = 192 }, .published_at = { .runtime_interpreters = 40,
	  .interpreter_next = 64, .interpreter_threads = 72, .thread_next = 192, .thread_id = 240,
	  .thread_frame = 208, .frame_previous = 320, .frame_code = 328, .frame_position = 336,
	  .frame_owner = 352, .code_name = 400, .code_file = 384, .code_first_line = 416,
	  .code_lines = 408, .code_instructions = 448, .object_type = 472, .string_length = 728,
	  .string_state = 720, .bytes_size = 696, .bytes_data = 704 } },
	{ 15, true, .at = { .string_ascii = 56, .string_compact = 72, .string_kind_shift = 8,
	  .code_first_traceable = 208, .copies_entries = 8 }, .published_at = {
	  .runtime_interpreters = 40, .interpreter_next = 64, .interpreter_threads = 72,
	  .thread_next = 192, .thread_id = 240, .thread_frame = 208, .frame_previous = 320,
	  .frame_code = 328, .frame_position = 336, .frame_owner = 352, .code_name = 400,
	  .code_file = 384, .code_first_line = 416, .code_lines = 408, .code_instructions = 448,
	  .frame_copy_index = 368, .code_copies = 456, .object_type = 472, .string_length = 728,
	  .string_state = 720, .bytes_size = 696, .bytes_data = 704 } },
};
// clang-format on

const struct python_version *python_version_find(uint32_t minor, bool is_free_threaded)
{
	for (size_t i = 0; i < COUNT_OF(versions); i++)
		if (versions[i].minor == minor && versions[i].is_free_threaded == is_free_threaded)
			return &versions[i];
	return NULL;
}

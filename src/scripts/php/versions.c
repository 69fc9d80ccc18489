#include "scripts/php/versions.h"

#include "base/memory.h"

/* Each row is what tools/script-layout prints. */
// clang-format off
static const struct php_version versions[] = {
	{ 20200930, 8, 0, .at = { .globals_frame = 488, .frame_instruction = 0,
	  .frame_function = 24, .frame_flags = 40, .frame_previous = 48, .function_name = 8,
	  .function_class = 16, .function_file = 144, .function_first_line = 152,
	  .function_instructions = 72, .function_instruction_count = 68, .instruction_size = 32,
	  .instruction_line = 24, .class_name = 8, .string_type = 4, .string_length = 16,
	  .string_data = 24 } },
	{ 20210902, 8, 1, .at = { .globals_frame = 488, .frame_instruction = 0,
	  .frame_function = 24, .frame_flags = 40, .frame_previous = 48, .function_name = 8,
	  .function_class = 16, .function_file = 144, .function_first_line = 152,
	  .function_instructions = 72, .function_instruction_count = 68, .instruction_size = 32,
	  .instruction_line = 24, .class_name = 8, .string_type = 4, .string_length = 16,
	  .string_data = 24 } },
	{ 20220829, 8, 2, .at = { .globals_frame = 488, .frame_instruction = 0,
	  .frame_function = 24, .frame_flags = 40, .frame_previous = 48, .function_name = 8,
	  .function_class = 16, .function_file = 152, .function_first_line = 160,
	  .function_instructions = 88, .function_instruction_count = 80, .instruction_size = 32,
	  .instruction_line = 24, .class_name = 8, .string_type = 4, .string_length = 16,
	  .string_data = 24 } },
	{ 20230831, 8, 3, .at = { .globals_frame = 488, .frame_instruction = 0,
	  .frame_function = 24, .frame_flags = 40, .frame_previous = 48, .function_name = 8,
	  .function_class = 16, .function_file = 144, .function_first_line = 152,
	  .function_instructions = 80, .function_instruction_count = 76, .instruction_size = 32,
	  .instruction_line = 24, .class_name = 8, .string_type = 4, .string_length = 16,
	  .string_data = 24 } },
	{ 20240924, 8, 4, .at = { .globals_frame = 488, .frame_instruction = 0,
	  .frame_function = 24, .frame_flags = 40, .frame_previous = 48, .function_name = 8,
	  .function_class = 16, .function_file = 168, .function_first_line = 176,
	  .function_instructions = 104, .function_instruction_count = 96, .instruction_size = 32,
	  .instruction_line = 24, .class_name = 8, .string_type = 4, .string_length = 16,
	  .string_data = 24 } },
	{ 20250925, 8, 5, .at = { .globals_frame = 512, .frame_instruction = 0,
	  .frame_function = 24, .frame_flags = 40, .frame_previous = 48, .function_name = 8,
	  .function_class = 16, .function_file = 168, .function_first_line = 176,
	  .function_instructions = 104, .function_instruction_count = 96, .instruction_size = 32,
	  .instruction_line = 24, .class_name = 8, .string_type = 4, .string_length = 16,
	  .string_data = 24 } },
};
// clang-format on

const struct php_version *php_version_find(uint32_t api)
{
	for (size_t i = 0; i < COUNT_OF(versions); i++)
		if (versions[i].api == api)
			return &versions[i];
	return NULL;
}

#include "scripts/ruby/versions.h"

#include "base/memory.h"

/* Each row is what tools/script-layout prints. */
// clang-format off
static const struct ruby_version versions[] = {
	{ 301, .at = { .context_thread = 48, .thread_context = 40, .frame_size = 64, .body_path = 64,
	  .body_label = 80, .body_lines = 120, .line_entry_size = 12, .string_embedded = 16,
	  .singleton_flag = 4096, .class_name = { 4, { 24, 8, 48, 16 } }, .singleton_owner = { 4,
	  { 24, 8, 48, 16 } } } },
	{ 302, .at = { .context_thread = 48, .thread_context = 48, .frame_size = 64, .body_path = 64,
	  .body_label = 80, .body_lines = 112, .line_entry_size = 12, .string_embedded = 24,
	  .singleton_flag = 4096, .class_name = { 2, { 32, 0 } }, .singleton_owner = { 2, { 32, 0
	  } } } },
	{ 303, .at = { .context_thread = 48, .thread_context = 48, .frame_size = 56, .body_path = 64,
	  .body_label = 80, .body_lines = 112, .line_entry_size = 12, .string_embedded = 24,
	  .singleton_flag = 4096, .class_name = { 1, { 152 } }, .singleton_owner = { 1, { 128 } }
	  } },
	{ 304, .at = { .context_thread = 48, .thread_context = 48, .frame_size = 56, .body_path = 64,
	  .body_label = 80, .body_lines = 112, .line_entry_size = 12, .string_embedded = 24,
	  .singleton_flag = 8192, .class_name = { 1, { 152 } }, .singleton_owner = { 1, { 128 } }
	  } },
	{ 400, .at = { .context_thread = 48, .thread_context = 48, .frame_size = 56, .body_path = 64,
	  .body_label = 80, .body_lines = 112, .line_entry_size = 12, .string_embedded = 24,
	  .singleton_flag = 8192, .class_name = { 1, { 152 } }, .singleton_owner = { 1, { 136 } }
	  } },
};
// clang-format on

const struct ruby_version *ruby_version_find(uint32_t version)
{
	for (size_t i = 0; i < COUNT_OF(versions); i++)
		if (versions[i].version == version)
			return &versions[i];
	return NULL;
}

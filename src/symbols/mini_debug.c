#include "symbols/mini_debug.h"

#include <lzma.h>

#include "base/cleanup.h"
#include "symbols/elf_sections.h"

#define STEP_SIZE 65536

static bool unpack(struct mini_debug *mini, const Elf_Data *packed)
{
	cleanup(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, MAX_MINI_DEBUG_SIZE, 0);

	stream.next_in = packed->d_buf;
	stream.avail_in = packed->d_size;
	while (status == LZMA_OK && mini->image.count < MAX_MINI_DEBUG_SIZE) {
		stream.next_out = (uint8_t *)array_extend(&mini->image, STEP_SIZE);
		stream.avail_out = STEP_SIZE;
		status = lzma_code(&stream, LZMA_FINISH);
		mini->image.count -= stream.avail_out;
	}
	return status == LZMA_STREAM_END;
}

void mini_debug_read(struct mini_debug *mini, Elf *outer)
{
	const Elf_Data *packed = elf_section_bytes(outer, ".gnu_debugdata");

	if (packed && unpack(mini, packed))
		mini->elf = elf_memory(mini->image.items, mini->image.count);
	if (elf_kind(mini->elf) == ELF_K_ELF)
		symbol_table_add_elf(&mini->symbols, mini->elf);
	else
		mini_debug_release(mini);
}

void mini_debug_release(struct mini_debug *mini)
{
	symbol_table_release(&mini->symbols);
	elf_end(take_pointer(mini->elf));
	array_free(&mini->image);
}

#include "recording/format.h"

#include <zlib.h>

void format_add_header(byte_list *bytes)
{
	struct file_header header = { RECORDING_MAGIC, RECORDING_VERSION, 0 };

	memcpy(array_extend(bytes, sizeof(header)), &header, sizeof(header));
}

void format_add_record(byte_list *bytes, const struct record *record)
{
	memcpy(array_extend(bytes, record_padded_size(record)), record, record->size);
}

uint32_t format_header_crc(const struct chunk_header *header)
{
	return crc32(0, (const void *)header, offsetof(struct chunk_header, header_crc));
}

static void add_chunk_header(byte_list *bytes, struct chunk_header header)
{
	header.header_crc = format_header_crc(&header);
	memcpy(array_extend(bytes, sizeof(header)), &header, sizeof(header));
}

void format_add_mark(byte_list *bytes, enum chunk_kind kind, uint64_t time_ns)
{
	add_chunk_header(bytes, (struct chunk_header){ .kind = kind, .time_ns = time_ns });
}

void format_add_chunk(byte_list *bytes, enum chunk_kind kind, byte_list *records)
{
	if (!records->count)
		return;

	uLongf size = compressBound(records->count);
	Bytef *packed = must(malloc(size));

	/* With that much room, only memory can run out. */
	must(compress(packed, &size, (const void *)records->items, records->count) == Z_OK ? packed
											   : NULL);
	add_chunk_header(bytes, (struct chunk_header){ .kind = kind,
						       .packed_size = size,
						       .size = records->count,
						       .packed_crc = crc32(0, packed, size) });
	memcpy(array_extend(bytes, size), packed, size);
	free(packed);
	records->count = 0;
}

bool format_is_chunk_full(const byte_list *records)
{
	return records->count >= MAX_CHUNK_SIZE / 4;
}

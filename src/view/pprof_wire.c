#include "view/pprof_wire.h"

#include <sys/param.h>
#include <zlib.h>

#define CHUNK_SIZE 65536
#define GZIP_WINDOW_BITS (16 + MAX_WBITS)

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_SIZED = 2,
};

void wire_add_varint(wire_message *message, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*array_add(message) = number | 0x80;
	*array_add(message) = number;
}

void wire_add_number(wire_message *message, int field, uint64_t number)
{
	wire_add_varint(message, field << 3 | WIRE_VARINT);
	wire_add_varint(message, number);
}

void wire_add_bytes(wire_message *message, int field, const void *bytes, size_t size)
{
	wire_add_varint(message, field << 3 | WIRE_SIZED);
	wire_add_varint(message, size);
	if (size)
		memcpy(array_extend(message, size), bytes, size);
}

void wire_move(wire_message *message, int field, wire_message *inner)
{
	wire_add_bytes(message, field, inner->items, inner->count);
	array_free(inner);
}

void wire_write_gzip(const wire_message *message, FILE *file)
{
	z_stream stream = { .next_in = message->items };
	uint8_t chunk[CHUNK_SIZE];
	int result = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
				  MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);

	/* With these arguments it fails only for want of memory. */
	must(result == Z_OK ? &stream : NULL);
	while (result == Z_OK) {
		size_t left = message->count - stream.total_in;

		stream.avail_in = MIN(left, CHUNK_SIZE);
		stream.next_out = chunk;
		stream.avail_out = sizeof(chunk);
		result = deflate(&stream, left > CHUNK_SIZE ? Z_NO_FLUSH : Z_FINISH);
		fwrite(chunk, 1, sizeof(chunk) - stream.avail_out, file);
	}
	deflateEnd(&stream);
}

#include "view/pprof_wire.h"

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

void wire_gzip_begin(struct wire_gzip *gzip, FILE *file)
{
	*gzip = (struct wire_gzip){ .file = file };

	int result = deflateInit2(&gzip->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
				  GZIP_WINDOW_BITS, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);

	/* With these arguments it fails only for want of memory. */
	must(result == Z_OK ? gzip : NULL);
}

static void compress_input(struct wire_gzip *gzip, int flush)
{
	uint8_t chunk[CHUNK_SIZE];

	do {
		gzip->stream.next_out = chunk;
		gzip->stream.avail_out = sizeof(chunk);
		deflate(&gzip->stream, flush);
		fwrite(chunk, 1, sizeof(chunk) - gzip->stream.avail_out, gzip->file);
	} while (!gzip->stream.avail_out);
	gzip->stream.next_out = NULL;
}

void wire_gzip_write(struct wire_gzip *gzip, wire_message *message)
{
	gzip->stream.next_in = message->items;
	gzip->stream.avail_in = message->count;
	compress_input(gzip, Z_NO_FLUSH);
	message->count = 0;
}

void wire_gzip_end(struct wire_gzip *gzip)
{
	compress_input(gzip, Z_FINISH);
	deflateEnd(&gzip->stream);
}

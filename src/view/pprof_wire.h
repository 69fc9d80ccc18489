/* As much of the protocol buffer encoding as pprof needs. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <zlib.h>

#include "base/memory.h"

typedef ARRAY(uint8_t) wire_message;

/* An item of a packed list, which then goes into its message with wire_move(). */
void wire_add_varint(wire_message *message, uint64_t number);
void wire_add_number(wire_message *message, int field, uint64_t number);
void wire_add_bytes(wire_message *message, int field, const void *bytes, size_t size);
/* Adds `inner` as a field of `message`, and frees it. */
void wire_move(wire_message *message, int field, wire_message *inner);

/* Compresses a message while it grows. The caller checks `file` for errors. */
struct wire_gzip {
	z_stream stream;
	FILE *file;
};

void wire_gzip_begin(struct wire_gzip *gzip, FILE *file);
/* Writes the fields that `message` has so far, and empties it. */
void wire_gzip_write(struct wire_gzip *gzip, wire_message *message);
void wire_gzip_end(struct wire_gzip *gzip);

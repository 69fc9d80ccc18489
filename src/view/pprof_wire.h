/* As much of the protocol buffer encoding as pprof needs. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/memory.h"

typedef ARRAY(uint8_t) wire_message;

/* An item of a packed list, which then goes into its message with wire_move(). */
void wire_add_varint(wire_message *message, uint64_t number);
void wire_add_number(wire_message *message, int field, uint64_t number);
void wire_add_bytes(wire_message *message, int field, const void *bytes, size_t size);
/* Adds `inner` as a field of `message`, and frees it. */
void wire_move(wire_message *message, int field, wire_message *inner);

/* The caller checks `file` for errors. */
void wire_write_gzip(const wire_message *message, FILE *file);

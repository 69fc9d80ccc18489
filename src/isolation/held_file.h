/* An ELF file that the worker holds, and its answers to the questions of protocol.h. */
#pragma once

#include "isolation/protocol.h"

struct held_file;

/* Takes over `fd`. Returns NULL if that is of no use. */
struct held_file *held_file_new(int fd, bool may_be_shared);
void held_file_free(struct held_file *file);
/* Frees what was parsed, if nobody has asked for long. Returns whether it did. Takes NULL too. */
bool held_file_rest(struct held_file *file);
/* Takes over `alt`. */
void held_file_adopt_alt(struct held_file *file, struct held_file *alt);

/* Returns the size of the payload, or a negative errno. */
int held_file_answer(struct held_file *file, const struct work_request *request,
		     char payload[WORK_REPLY_CAPACITY]);

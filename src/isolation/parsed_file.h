/* What the worker has read from an ELF file, for all the descriptors that lead to that file. */
#pragma once

#include "isolation/protocol.h"
#include "scripts/runtimes.h"
#include "symbols/binary.h"
#include "unwind/rule_source.h"

struct parsed_file {
	/* NULL until it is opened, and again after a rest. The others are made when first needed.
	 */
	struct binary *binary;
	struct rule_source *rules;
	struct script_program *program;
	/* The descriptor that it was opened by, whose mount it keeps busy. */
	int fd;
	uint64_t used_ns, work_ns;
	uint32_t users;
};

/* The one for that number, which is made if there is none. Each call needs a parsed_file_leave().
 */
struct parsed_file *parsed_file_join(uint64_t number);
void parsed_file_leave(struct parsed_file *parsed, int fd);
/* Takes over `elf`, which was read from `fd` and may be NULL. False if it is of no use. */
bool parsed_file_open(struct parsed_file *parsed, Elf *elf, int fd);
/* Frees what was read, if nobody has asked for long. Returns whether it did. */
bool parsed_file_rest(struct parsed_file *parsed);

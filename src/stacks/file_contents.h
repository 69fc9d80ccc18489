/*
 * Finds out which files of different containers are the very same one, so that it is parsed once
 * and has one set of unwind rules. The kernel says which inode is behind the worker's own mapping.
 * Whoever can change that inode changes the program itself, so sharing lets nobody plant a name.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct file_content {
	/* That of the first file that had it, or 0 until it is known. */
	uint32_t number;
	/* NULL if the file has it for itself. */
	struct shared_content *shared;
};

struct code_files;
struct code_file;

/*
 * Has the worker parse the file, unless it has parsed the same one. Fails as symbolizer_ask()
 * does. Afterwards its content has a number in any case.
 */
int file_content_join(struct code_files *files, struct code_file *file);
bool file_content_has_other_users(const struct file_content *content);
void file_content_leave(struct code_files *files, struct file_content *content);

/* The unwind rules that the worker has given, by file and offset. */
#pragma once

#include "stacks/code_files.h"
#include "unwind/rule.h"

struct rule_cache {
	struct code_files *files;
	struct table by_content;
	size_t rule_count;
};

/* NULL if it has not been asked for. The file of JIT code is NULL. */
const struct rule *rule_cache_find(const struct rule_cache *cache, const struct code_file *file,
				   uint64_t offset);
/* Notes a rule for the next rule_cache_ask(), which must come before any file is forgotten. */
void rule_cache_want(struct rule_cache *cache, struct code_file *file, uint64_t offset);
void rule_cache_ask(struct rule_cache *cache);
/* Asks at once if it must. A rule lasts until the next question. */
const struct rule *rule_cache_get(struct rule_cache *cache, struct code_file *file,
				  uint64_t offset);
void rule_cache_forget_file(struct rule_cache *cache, const struct code_file *file);

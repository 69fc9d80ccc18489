#include "stacks/rule_cache.h"

/* About 20 MB. A few hundred stacks that are walked together need far fewer. */
#define MAX_RULES 131072

struct file_rules {
	struct table by_offset;
	struct code_file *file; /* the last with this content that wanted any */
	ARRAY(uint64_t) wanted;
};

static struct file_rules *rules_of(const struct rule_cache *cache, const struct code_file *file)
{
	return table_find(&cache->by_content, &file->content.number, sizeof(file->content.number));
}

const struct rule *rule_cache_find(const struct rule_cache *cache, const struct code_file *file,
				   uint64_t offset)
{
	static const struct rule jit = { .kind = RULE_FRAME_POINTER };

	if (!file)
		return &jit;

	const struct file_rules *rules = rules_of(cache, file);

	return rules ? table_find(&rules->by_offset, &offset, sizeof(offset)) : NULL;
}

void rule_cache_want(struct rule_cache *cache, struct code_file *file, uint64_t offset)
{
	struct file_rules *rules = table_find_or_add(&cache->by_content, &file->content.number,
						     sizeof(file->content.number), sizeof(*rules));

	rules->file = file;
	*array_add(&rules->wanted) = offset;
}

static void take_rule(void *context, size_t index, const void *answer, size_t size)
{
	struct file_rules *rules = context;
	const uint64_t *offset = &rules->wanted.items[index];

	if (size >= offsetof(struct rule, operations) && size <= sizeof(struct rule) &&
	    size == rule_size(answer) && !table_find(&rules->by_offset, offset, sizeof(*offset)))
		memcpy(table_add(&rules->by_offset, offset, sizeof(*offset), size), answer, size);
}

static void clear(struct rule_cache *cache, struct file_rules *rules)
{
	cache->rule_count -= table_count(&rules->by_offset);
	table_clear(&rules->by_offset);
}

void rule_cache_ask(struct rule_cache *cache)
{
	table_for_each(struct file_rules, rules, &cache->by_content) {
		if (!rules->wanted.count)
			continue;
		/* Only a file that keeps needing new rules gives up its old ones. */
		if (cache->rule_count > MAX_RULES && table_count(&rules->by_offset) > MAX_RULES / 4)
			clear(cache, rules);

		size_t known = table_count(&rules->by_offset);

		code_files_ask_each(cache->files, rules->file,
				    &(struct questions){ WORK_RULE, rules->wanted.items,
							 rules->wanted.count, take_rule, rules });
		cache->rule_count += table_count(&rules->by_offset) - known;
		array_free(&rules->wanted);
	}
}

const struct rule *rule_cache_get(struct rule_cache *cache, struct code_file *file, uint64_t offset)
{
	static const struct rule none = { .kind = RULE_NONE };
	const struct rule *rule = rule_cache_find(cache, file, offset);

	if (rule || file->failure)
		return rule ?: &none;
	rule_cache_want(cache, file, offset);
	rule_cache_ask(cache);
	return rule_cache_find(cache, file, offset) ?: &none;
}

void rule_cache_forget_file(struct rule_cache *cache, const struct code_file *file)
{
	struct file_rules *rules = rules_of(cache, file);

	if (!rules)
		return;
	if (rules->file == file)
		array_free(&rules->wanted);
	if (file_content_has_other_users(&file->content))
		return;
	clear(cache, rules);
	table_remove(&cache->by_content, rules);
}

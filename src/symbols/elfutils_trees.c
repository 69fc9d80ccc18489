/*
 * The static archives of elfutils 0.192, which Debian 13 has, call these and do not contain them.
 * They are <search.h>'s trees behind a lock, which a worker's one thread does not need.
 */
#include <elfutils/version.h>
#include <search.h>
#include <stddef.h>

#if _ELFUTILS_VERSION == 192

/* Its `tree` is a structure that starts with the root. */
__attribute__((weak)) void eu_search_tree_init(void **tree)
{
	*tree = NULL;
}

__attribute__((weak)) void eu_search_tree_fini(void **tree, void (*free_key)(void *))
{
	tdestroy(*tree, free_key);
	*tree = NULL;
}

__attribute__((weak)) void *eu_tsearch(const void *key, void **tree, comparison_fn_t compare)
{
	return tsearch(key, tree, compare);
}

__attribute__((weak)) void *eu_tfind(const void *key, void **tree, comparison_fn_t compare)
{
	return tfind(key, tree, compare);
}

__attribute__((weak)) void *eu_tdelete(const void *key, void **tree, comparison_fn_t compare)
{
	return tdelete(key, tree, compare);
}

#endif

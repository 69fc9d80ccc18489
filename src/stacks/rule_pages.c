#include "stacks/rule_pages.h"

#include <bpf/bpf.h>
#include <sys/param.h>

/*
 * A page takes the worker hundreds of times as long as one rule, and pays only if it is used again.
 * So after a first burst, pages come at a steady rate, and other stacks go on being copied.
 */
#define BURST_PAGES 1024
#define NS_PER_PAGE (5 * NS_PER_MS)

struct page {
	bool is_used; /* since it last went to the end of the line */
};

struct wanted_pages {
	struct rule_pages *pages;
	struct code_file *file;
	ARRAY(uint64_t) offsets;
};

static const struct bpf_map *map_of(const struct rule_pages *pages)
{
	return pages->loader->bpf->maps.stack_pages;
}

static struct page_key key_of(const struct code_file *file, uint64_t offset)
{
	return (struct page_key){ file->content.number, offset / CODE_PAGE_SIZE };
}

static void remove_page(struct rule_pages *pages, struct page *page)
{
	bpf_map_delete_elem(bpf_map__fd(map_of(pages)), table_key(page));
	table_remove(&pages->by_key, page);
}

/* Removes the oldest page that has not been used. Those before it go to the end of the line. */
static void make_room(struct rule_pages *pages)
{
	struct page *page;

	while ((page = table_first(&pages->by_key))->is_used) {
		struct page_key key = *(const struct page_key *)table_key(page);

		table_remove(&pages->by_key, page);
		table_add(&pages->by_key, &key, sizeof(key), sizeof(*page));
	}
	remove_page(pages, page);
}

static void add_page(struct rule_pages *pages, const struct unwind_page *page)
{
	if (table_count(&pages->by_key) == bpf_map__max_entries(map_of(pages)))
		make_room(pages);
	if (bpf_map_update_elem(bpf_map__fd(map_of(pages)), &page->key, page, BPF_ANY) == 0)
		table_find_or_add(&pages->by_key, &page->key, sizeof(page->key),
				  sizeof(struct page));
}

static bool mark_used(struct rule_pages *pages, struct page_key key)
{
	struct page *page = table_find(&pages->by_key, &key, sizeof(key));

	if (page)
		page->is_used = true;
	return page;
}

void rule_pages_note_use(struct rule_pages *pages, const struct code_file *file, uint64_t offset)
{
	/* Most traces never come near replacing a page, and are spared the lookup. */
	if (table_count(&pages->by_key) > bpf_map__max_entries(map_of(pages)) / 2)
		mark_used(pages, key_of(file, offset));
}

void rule_pages_want(struct rule_pages *pages, struct code_file *file, uint64_t offset,
		     const struct event *event)
{
	/* A missing page costs a copy at every wait, so samples must not use up the waits' share.
	 */
	uint64_t *budget_ns =
		event->type == EVENT_SAMPLE ? &pages->sample_budget_ns : &pages->other_budget_ns;

	if (mark_used(pages, key_of(file, offset)) ||
	    *budget_ns >= event->time_ns + BURST_PAGES * NS_PER_PAGE)
		return;

	struct wanted_pages *wanted = table_find_or_add(&pages->wanted, &file->number,
							sizeof(file->number), sizeof(*wanted));

	array_for_each(known, &wanted->offsets)
		if (*known == page_of(offset))
			return;
	wanted->pages = pages;
	wanted->file = file;
	*array_add(&wanted->offsets) = page_of(offset);
	*budget_ns = MAX(*budget_ns, event->time_ns) + NS_PER_PAGE;
}

static void take_rows(void *context, size_t index, const void *rows, size_t size)
{
	struct wanted_pages *wanted = context;
	struct unwind_page page = { .key = key_of(wanted->file, wanted->offsets.items[index]) };

	if (size != sizeof(page.rows))
		return;
	memcpy(page.rows, rows, size);
	add_page(wanted->pages, &page);
}

static void add_without_rules(struct wanted_pages *wanted)
{
	struct unwind_row rows[PAGE_ROWS];

	for (size_t i = 0; i < PAGE_ROWS; i++)
		rows[i] = (struct unwind_row){ .kind = ROW_NO_RULE };
	for (size_t i = 0; i < wanted->offsets.count; i++)
		take_rows(wanted, i, rows, sizeof(rows));
}

static void remove_wanted(struct wanted_pages *wanted)
{
	array_free(&wanted->offsets);
	table_remove(&wanted->pages->wanted, wanted);
}

/* Another container's file with the same content may have got them meanwhile. */
static void drop_known(struct wanted_pages *wanted)
{
	for (size_t i = wanted->offsets.count; i-- > 0;)
		if (mark_used(wanted->pages, key_of(wanted->file, wanted->offsets.items[i])))
			wanted->offsets.items[i] = wanted->offsets.items[--wanted->offsets.count];
}

void rule_pages_fill(struct rule_pages *pages)
{
	table_for_each(struct wanted_pages, wanted, &pages->wanted) {
		struct code_file *file = wanted->file;

		drop_known(wanted);
		code_files_ask_each(pages->files, file,
				    &(struct questions){ WORK_RULE_PAGE, wanted->offsets.items,
							 wanted->offsets.count, take_rows,
							 wanted });
		if (file->failure == -ENOEXEC ||
		    (file->failure && !file->stamp.ino)) /* it will never answer */
			add_without_rules(wanted);
		remove_wanted(wanted);
	}
}

void rule_pages_forget_file(struct rule_pages *pages, const struct code_file *file)
{
	struct wanted_pages *wanted =
		table_find(&pages->wanted, &file->number, sizeof(file->number));

	if (wanted)
		remove_wanted(wanted);
	if (!file->content.number || file_content_has_other_users(&file->content))
		return;
	table_for_each(struct page, page, &pages->by_key)
		if (((const struct page_key *)table_key(page))->file == file->content.number)
			remove_page(pages, page);
}

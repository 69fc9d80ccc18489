#include "stacks/address_rules.h"

#include <bpf/bpf.h>

#include "stacks/script_question.h"

struct known_row {
	struct unwind_row row;
	uint32_t pid;
};

static const struct bpf_map *map_of(const struct address_rules *rules)
{
	return rules->files->loader->bpf->maps.stack_addresses;
}

static void forget(struct address_rules *rules, struct known_row *known)
{
	bpf_map_delete_elem(bpf_map__fd(map_of(rules)), table_key(known));
	table_remove(&rules->rows, known);
}

static struct unwind_row row_at(struct address_rules *rules, struct process *process,
				const struct stack_event *event, const struct cursor *cursor)
{
	struct page_key key = place_key(&event->process, cursor_place(cursor));
	struct known_row *known = table_find(&rules->rows, &key, sizeof(key));
	struct work_request request = { WORK_CODE_ROW, 0, cursor->registers[REGISTER_IP] };
	struct unwind_row row = { .kind = ROW_FRAME_POINTER };
	const void *answer = "";

	if (known)
		return known->row;
	if (script_question_ask(rules->files, process, process->pid, &request, sizeof(request),
				&answer) != sizeof(row))
		return row;
	if (((const struct unwind_row *)answer)->kind == ROW_FROM_SP)
		memcpy(&row, answer, sizeof(row));
	if (table_count(&rules->rows) >= bpf_map__max_entries(map_of(rules)))
		forget(rules, table_first(&rules->rows));
	known = table_add(&rules->rows, &key, sizeof(key), sizeof(*known));
	*known = (struct known_row){ row, process->pid };
	if (rules->tells_kernel)
		bpf_map_update_elem(bpf_map__fd(map_of(rules)), &key, &row, BPF_ANY);
	return row;
}

void address_rules_find(struct address_rules *rules, struct process *process,
			const struct stack_event *event, const struct cursor *cursor,
			struct rule *rule)
{
	rule_set_row(rule, row_at(rules, process, event, cursor));
}

void address_rules_forget_process(struct address_rules *rules, const struct process *process)
{
	if (!process->has_frameless_jit)
		return;
	table_for_each(struct known_row, known, &rules->rows)
		if (known->pid == process->pid)
			forget(rules, known);
}

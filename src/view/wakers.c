#include "view/wakers.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "view/stack_line.h"
#include "view/text.h"

#define MAX_WAITS 10
#define MAX_WAKERS 3

static uint64_t woken_ns(const struct stack_count *stack)
{
	uint64_t total_ns = 0;

	list_for_each(link, stack->wakers)
		total_ns += link->total_ns;
	return total_ns;
}

static int compare_woken(const void *left, const void *right)
{
	return compare_numbers(woken_ns(*(void *const *)right), woken_ns(*(void *const *)left));
}

static void print_time(const struct output *output, uint64_t time_ns, const char *text)
{
	print_padded(output, format_duration(time_ns, output->unicode).text, 9);
	fputs(text, output->file);
}

static void print_wakers_of(const struct output *output, const struct trace *trace,
			    const struct stack_count *stack)
{
	link_list links = links_sorted(stack->wakers);
	uint64_t others_ns = woken_ns(stack);

	print_time(output, stack->count, "  ");
	print_stack_line(output, trace, stack, false);
	for (size_t i = 0; i < MIN(links.count, MAX_WAKERS); i++) {
		cleanup_free char *title = party_title(&links.items[i]->party);
		struct stack_count named = *links.items[i]->stack;

		named.comm = title;
		others_ns -= links.items[i]->total_ns;
		print_time(output, links.items[i]->total_ns, "    woken by ");
		print_stack_line(output, trace, &named, false);
	}
	if (links.count > MAX_WAKERS)
		print_time(output, others_ns, "    woken from other stacks\n");
	if (stack->count - woken_ns(stack) > stack->count / 100)
		print_time(output, stack->count - woken_ns(stack),
			   stack->open ? "    not woken yet\n" : "    no waker was seen\n");
	array_free(&links);
}

void print_wakers(const struct output *output, const struct trace *trace,
		  const struct traced_target *target)
{
	stack_list stacks = {};

	table_for_each(struct stack_count, stack, &target->waits.stacks)
		if (stack->wakers)
			*array_add(&stacks) = stack;
	array_sort(&stacks, compare_woken);
	if (stacks.count)
		fprintf(output->file, "\n%9s  WAITS THAT ENDED, AND WHO ENDED THEM\n", "BLOCKED");
	else if (target->waits.samples)
		fputs("\nNo wait was seen to end.\n", output->file);
	for (size_t i = 0; i < MIN(stacks.count, MAX_WAITS); i++)
		print_wakers_of(output, trace, stacks.items[i]);
	if (stacks.count > MAX_WAITS)
		fprintf(output->file, "%9s  ... %zu more stacks, which the other formats have\n",
			"", stacks.count - MAX_WAITS);
	array_free(&stacks);
}

void json_add_party(json_t *object, const struct record_party *party)
{
	static const char *const kinds[PARTY_KIND_COUNT] = {
		[PARTY_OWN] = "thread",	     [PARTY_CONTAINER] = "container",
		[PARTY_HOST] = "host",	     [PARTY_KERNEL_THREAD] = "kernel",
		[PARTY_TIMER] = "timer",     [PARTY_DISK] = "disk",
		[PARTY_NETWORK] = "network", [PARTY_INTERRUPT] = "interrupt",
		[PARTY_ENDED] = "ended",
	};

	json_add(object, "kind", json_text(kinds[party->kind]));
	json_add(object, "container", json_text(*party->container ? party->container : NULL));
}

json_t *json_wakers(struct json_frames *frames, const struct stack_count *stack)
{
	link_list links = links_sorted(stack->wakers);
	json_t *array = json_array();

	array_for_each(link, &links) {
		json_t *object = json_append_object(array);

		json_add_party(object, &(*link)->party);
		json_add_number(object, "total_ns", (*link)->total_ns);
		json_add_number(object, "count", (*link)->count);
		json_add_stack(object, frames, (*link)->stack);
		json_add(object, "comm", json_text(party_comm(&(*link)->party)));
	}
	array_free(&links);
	return array;
}

/* Checks the frames that the kernel has walked, and finishes a walk from its copy. */
#pragma once

#include "stacks/address_rules.h"
#include "stacks/kernel_mappings.h"
#include "stacks/rule_cache.h"
#include "stacks/rule_pages.h"
#include "stacks/script_places.h"
#include "stream/records.h"

struct user_walk {
	enum unwind_mode mode;
	struct code_files *files;
	struct kernel_mappings mappings;
	struct rule_pages pages;
	struct rule_cache rules;
	struct address_rules addresses;
	/* A walk has had to ask for a rule by itself. Cleared by the caller. */
	bool has_missed_rules;
	/* The result, innermost first. All but the first lie in a mapping. */
	walked_list places;
	struct script_places script; /* the caller sets its `stacks` */
};

/*
 * Asks for the rules that these stacks will need, for all of them together at each depth. It goes
 * by the present mappings; if those change first, the real walk asks for what it lacks.
 */
void user_walk_prepare(struct user_walk *walk, const struct processes *processes,
		       const struct stack_event *const *events, size_t count);
enum stack_end user_walk_run(struct user_walk *walk, struct process *process,
			     const struct stack_event *event);
/* The innermost address of an event that has user frames or a copy. */
uint64_t user_walk_leaf(const struct stack_event *event);
void user_walk_forget_file(struct user_walk *walk, const struct code_file *file);

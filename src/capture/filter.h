/* Tells bpf/scope.h what the targets are. */
#pragma once

#include "kernel/loader.h"
#include "scope/scope.h"

/* Before the opening. */
int filter_configure(struct loader *loader, const struct scope *scope, struct error *err);
/* Between the opening and the load. */
void filter_enable(struct loader *loader, const struct scope *scope);
/* Tells the gate outside which cgroups the scope has no thread, if there are such. */
void filter_fence(struct loader *loader, const struct scope *scope);

/* Before the load: the hierarchy that is first in the kernel, added if there is none. Or NULL. */
const struct cgroup_mount *filter_first_hierarchy(struct loader *loader,
						  const struct cgroup_layout *layout);

/* Returns a negative errno if the kernel has no room, or cannot match such a target. */
int filter_add(struct loader *loader, const struct target *target, enum tag tag);
struct scope_key filter_key_of(const struct loader *loader, const struct target *target);
/* The tag under a key, with its PROVISIONAL_BIT; or 0. */
uint32_t filter_entry(const struct loader *loader, struct scope_key key);
/* Removes it unless another has taken its place. */
void filter_remove(struct loader *loader, struct scope_key key, uint32_t entry);

/* For what is found later; or NO_TARGET, if they have run out. */
enum tag filter_new_tag(struct loader *loader);
/* The tag of the whole that has claimed a part; or NO_TARGET. */
enum tag filter_claim(const struct loader *loader, enum tag part);
/* Once the part is removed. */
void filter_drop_claim(struct loader *loader, enum tag part);

/* Once forks are followed. */
int filter_mark_processes(struct loader *loader, struct error *err);
/* Before anything is attached. */
int filter_meet_client(struct loader *loader, struct error *err);

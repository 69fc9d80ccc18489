#include "kernel/kernel_types.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/table.h"

struct excerpt {
	const struct btf *kernel;
	struct btf *types;
	uint32_t *ids; /* by the kernel's id; 0 until it is copied */
};

bool kernel_has_function(const struct btf *kernel, const char *name)
{
	return btf__find_by_name_kind(kernel, name, BTF_KIND_FUNC) > 0;
}

bool kernel_has_socket_events(const struct btf *kernel)
{
	return btf__find_by_name_kind(kernel, "btf_trace_sock_send_length", BTF_KIND_TYPEDEF) > 0;
}

/* Adding a type may move the others. */
static struct btf_type *copy_of(const struct excerpt *excerpt, uint32_t id)
{
	return (struct btf_type *)btf__type_by_id(excerpt->types, excerpt->ids[id]);
}

/* Each step through a pointer is relocated by itself, so all pointers can point to void. */
static uint32_t copy_type(struct excerpt *excerpt, uint32_t id)
{
	if (!id || excerpt->ids[id])
		return excerpt->ids[id];

	const struct btf_type *type = btf__type_by_id(excerpt->kernel, id);
	int added = btf__add_type(excerpt->types, excerpt->kernel, type);
	uint32_t inner;

	excerpt->ids[id] = added;
	must(added > 0 ? excerpt : NULL);
	if (btf_is_composite(type)) {
		for (int i = 0; i < btf_vlen(type); i++) {
			inner = copy_type(excerpt, btf_members(type)[i].type);
			btf_members(copy_of(excerpt, id))[i].type = inner;
		}
	} else if (btf_is_array(type)) {
		inner = copy_type(excerpt, btf_array(type)->type);
		btf_array(copy_of(excerpt, id))->type = inner;
		inner = copy_type(excerpt, btf_array(type)->index_type);
		btf_array(copy_of(excerpt, id))->index_type = inner;
	} else if (btf_is_ptr(type)) {
		copy_of(excerpt, id)->type = 0;
	} else if (btf_is_typedef(type) || btf_is_mod(type)) {
		inner = copy_type(excerpt, type->type);
		copy_of(excerpt, id)->type = inner;
	} else if (btf_is_func_proto(type)) {
		copy_of(excerpt, id)->type = 0;
		for (int i = 0; i < btf_vlen(type); i++)
			btf_params(copy_of(excerpt, id))[i].type = 0;
	}
	return added;
}

static bool can_be_relocated(const struct btf_type *type)
{
	return type->name_off &&
	       (btf_is_composite(type) || btf_is_any_enum(type) || btf_is_typedef(type));
}

/* A name's ending from three underscores on only tells versions of one type apart. */
static size_t matched_length(const char *name)
{
	const char *ending = strstr(name + 1, "___");

	return ending ? (size_t)(ending - name) : strlen(name);
}

int kernel_types_excerpt(const struct btf *kernel, const struct btf *own, int fd)
{
	cleanup(table_clear) struct table names = {};
	cleanup(btf__free_at) struct btf *types = must(btf__new_empty());
	cleanup_free uint32_t *ids = must(calloc(btf__type_cnt(kernel), sizeof(*ids)));
	struct excerpt excerpt = { kernel, types, ids };
	uint32_t size;

	for (uint32_t id = 1; id < btf__type_cnt(own); id++) {
		const struct btf_type *type = btf__type_by_id(own, id);
		const char *name = btf__name_by_offset(own, type->name_off);

		if (can_be_relocated(type))
			table_find_or_add(&names, name, matched_length(name), 0);
	}
	for (uint32_t id = 1, count = btf__type_cnt(kernel); id < count; id++) {
		const struct btf_type *type = btf__type_by_id(kernel, id);

		if (!can_be_relocated(type))
			continue;

		const char *name = btf__name_by_offset(kernel, type->name_off);

		if (table_find(&names, name, matched_length(name)))
			copy_type(&excerpt, id);
	}

	const void *bytes = btf__raw_data(types, &size);

	return bytes ? write_all(fd, bytes, size) : -ENOMEM;
}

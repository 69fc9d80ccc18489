#include "scripts/java/tables.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "base/table.h"

#define MAX_ENTRIES 8192
#define MAX_NAME 64
/* In an entry of the table of fields. They have been the same since before Java 8. */
#define FIELD_NAME_AT 8
#define FIELD_IS_STATIC_AT 24
#define FIELD_OFFSET_AT 32
#define FIELD_ADDRESS_AT 40
#define OLDEST_VERSION 8
#define NEWEST_VERSION 25

struct tables {
	struct script_memory *memory;
	uint64_t bias;
	/* "Type::field" gives a distance or a variable's address, and "Type" a size. */
	struct table values;
	bool lacks_any;
};

static void read_name(struct tables *tables, uint64_t pointer, char name[MAX_NAME + 1])
{
	script_memory_copy(tables->memory, name, MAX_NAME,
			   script_memory_read(tables->memory, pointer, WORD_SIZE));
	name[MAX_NAME] = '\0';
}

static void note(struct tables *tables, const char *name, uint64_t value)
{
	*(uint64_t *)table_find_or_add(&tables->values, name, strlen(name), sizeof(value)) = value;
}

static uint64_t word_at(struct tables *tables, uint64_t address)
{
	return script_memory_read(tables->memory, address, WORD_SIZE);
}

static void read_entries(struct tables *tables, const struct java_file *file)
{
	uint64_t field = word_at(tables, tables->bias + file->fields);
	uint64_t type = word_at(tables, tables->bias + file->types);
	uint64_t field_size = word_at(tables, tables->bias + file->field_size);
	uint64_t type_size = word_at(tables, tables->bias + file->type_size);
	uint64_t type_size_at = word_at(tables, tables->bias + file->type_size_at);
	char owner[MAX_NAME + 1], name[MAX_NAME + 1], both[2 * MAX_NAME + 3];

	for (int i = 0; i < MAX_ENTRIES && word_at(tables, field); i++, field += field_size) {
		read_name(tables, field, owner);
		read_name(tables, field + FIELD_NAME_AT, name);
		snprintf(both, sizeof(both), "%s::%s", owner, name);
		note(tables, both,
		     script_memory_read(tables->memory, field + FIELD_IS_STATIC_AT, 4)
			     ? word_at(tables, field + FIELD_ADDRESS_AT) - tables->bias
			     : word_at(tables, field + FIELD_OFFSET_AT));
	}
	for (int i = 0; i < MAX_ENTRIES && word_at(tables, type); i++, type += type_size) {
		read_name(tables, type, owner);
		note(tables, owner, word_at(tables, type + type_size_at));
	}
}

/* `names` are the ones that it has had, with spaces between them. */
static const uint64_t *find(const struct tables *tables, const char *names)
{
	for (size_t length; *names; names += length + (names[length] == ' ')) {
		const uint64_t *value =
			table_find(&tables->values, names, length = strcspn(names, " "));

		if (value)
			return value;
	}
	return NULL;
}

static uint64_t optional(const struct tables *tables, const char *names)
{
	return *(find(tables, names) ?: &(const uint64_t){ 0 });
}

static uint64_t needed(struct tables *tables, const char *names)
{
	tables->lacks_any |= !find(tables, names);
	return optional(tables, names);
}

static uint32_t find_flag(struct tables *tables, const char *wanted)
{
	uint64_t flag =
		word_at(tables, tables->bias + optional(tables, "JVMFlag::flags Flag::flags"));
	uint64_t count = word_at(
		tables, tables->bias + optional(tables, "JVMFlag::numFlags Flag::numFlags"));
	uint64_t name_at = optional(tables, "JVMFlag::_name Flag::_name");
	uint64_t size = optional(tables, "JVMFlag Flag");
	char name[MAX_NAME + 1];

	for (uint64_t i = 0; i < count && i < MAX_ENTRIES; i++, flag += size) {
		read_name(tables, flag + name_at, name);
		if (strcmp(name, wanted) == 0)
			return word_at(tables,
				       flag + optional(tables, "JVMFlag::_addr Flag::_addr")) -
			       tables->bias;
	}
	return 0;
}

static void find_code_offsets(struct tables *tables, struct java_offsets *at)
{
	if (find(tables, "CodeCache::_heaps")) {
		at->list_length =
			needed(tables, "GrowableArrayBase::_len GenericGrowableArray::_len");
		at->list_items = needed(tables, "GrowableArray<int>::_data");
	}
	at->heap_memory = needed(tables, "CodeHeap::_memory");
	at->heap_map = needed(tables, "CodeHeap::_segmap");
	at->heap_shift = needed(tables, "CodeHeap::_log2_segment_size");
	at->space_low = needed(tables, "VirtualSpace::_low");
	at->space_high = needed(tables, "VirtualSpace::_high");
	at->block_size = needed(tables, "HeapBlock");
	at->block_is_used = needed(tables, "HeapBlock::Header::_used");
	at->blob_name = needed(tables, "CodeBlob::_name");
	at->blob_frame_words = needed(tables, "CodeBlob::_frame_size");
	at->blob_frame_complete = needed(tables, "CodeBlob::_frame_complete_offset");
	at->blob_code = needed(tables, "CodeBlob::_code_begin CodeBlob::_code_offset");
	at->upcall_anchor = optional(tables, "UpcallStub::_frame_data_offset");
}

static void find_compiled_offsets(struct tables *tables, struct java_offsets *at)
{
	at->compiled_method = needed(tables, "nmethod::_method CompiledMethod::_method");
	at->compiled_id = needed(tables, "nmethod::_compile_id");
	at->compiled_original_ip = needed(tables, "nmethod::_orig_pc_offset");
	at->compiled_deopt =
		needed(tables, "CompiledMethod::_deopt_handler_begin "
			       "nmethod::_deopt_handler_offset nmethod::_deoptimize_offset");
	at->compiled_handle_deopt =
		needed(tables, "CompiledMethod::_deopt_mh_handler_begin "
			       "nmethod::_deopt_mh_handler_offset nmethod::_deoptimize_mh_offset");
	at->compiled_constant_data = optional(tables, "nmethod::_immutable_data");
	at->compiled_changing_data = optional(tables, "CodeBlob::_mutable_data");
	at->compiled_places = needed(tables, "nmethod::_scopes_pcs_offset");
	at->compiled_places_end =
		needed(tables, at->compiled_constant_data ? "nmethod::_scopes_data_offset"
							  : "nmethod::_dependencies_offset");
	at->compiled_scopes =
		needed(tables, "CompiledMethod::_scopes_data_begin nmethod::_scopes_data_offset");
	at->compiled_methods =
		needed(tables, at->compiled_changing_data ? "CodeBlob::_relocation_size"
							  : "nmethod::_metadata_offset");
	at->place_size = needed(tables, "PcDesc");
	at->place_offset = needed(tables, "PcDesc::_pc_offset");
	at->place_scope = needed(tables, "PcDesc::_scope_decode_offset");
}

static void find_method_offsets(struct tables *tables, struct java_offsets *at)
{
	at->method_body = needed(tables, "Method::_constMethod");
	at->body_size = needed(tables, "ConstMethod");
	at->body_words = needed(tables, "ConstMethod::_constMethod_size");
	at->body_pool = needed(tables, "ConstMethod::_constants");
	at->body_flags = needed(tables, "ConstMethod::_flags ConstMethod::_flags._flags");
	at->body_code_size = needed(tables, "ConstMethod::_code_size");
	at->body_name = needed(tables, "ConstMethod::_name_index");
	at->pool_size = needed(tables, "ConstantPool");
	at->pool_class = needed(tables, "ConstantPool::_pool_holder");
	at->pool_file = optional(tables, "ConstantPool::_source_file_name_index");
	at->class_file =
		at->pool_file ? 0 : needed(tables, "InstanceKlass::_source_file_name_index");
	at->class_name = needed(tables, "Klass::_name");
	at->symbol_length = needed(tables, "Symbol::_length");
	at->symbol_text = needed(tables, "Symbol::_body");
}

static void find_thread_offsets(struct tables *tables, struct java_offsets *at)
{
	at->thread_anchor = needed(tables, "JavaThread::_anchor");
	at->thread_stack_top = needed(tables, "JavaThread::_stack_base Thread::_stack_base");
	at->thread_stack_size = needed(tables, "JavaThread::_stack_size Thread::_stack_size");
	at->wrapper_anchor = needed(tables, "JavaCallWrapper::_anchor");
	at->anchor_sp = needed(tables, "JavaFrameAnchor::_last_Java_sp");
	at->anchor_fp = needed(tables, "JavaFrameAnchor::_last_Java_fp");
	at->anchor_ip = needed(tables, "JavaFrameAnchor::_last_Java_pc");
}

static void find_variables(struct tables *tables, struct java_variables *variables)
{
	variables->heaps = needed(tables, "CodeCache::_heaps CodeCache::_heap");
	variables->call_stub_return = needed(tables, "StubRoutines::_call_stub_return_address");
	variables->notes_all_places = find_flag(tables, "DebugNonSafepoints");
	variables->has_narrow_pointers = find_flag(tables, "UseCompressedOops");
	variables->pointer_base =
		optional(tables, "CompressedOops::_base CompressedOops::_narrow_oop._base");
	variables->pointer_shift =
		optional(tables, "CompressedOops::_shift CompressedOops::_narrow_oop._shift");
}

static enum script_verdict make_layout(struct tables *tables, struct java_layout *layout)
{
	uint64_t version = optional(tables, "Abstract_VM_Version::_vm_major_version");

	if (!version || !find(tables, "JavaFrameAnchor"))
		return SCRIPT_NO_INTERPRETER;
	/* Up to Java 8, that is the number of HotSpot's own version. */
	layout->version = find(tables, "CodeCache::_heap")
				  ? OLDEST_VERSION
				  : script_memory_read(tables->memory, tables->bias + version, 2);
	if (!layout->version)
		return SCRIPT_NO_INTERPRETER;
	layout->has_code_address = find(tables, "CodeBlob::_code_begin") != NULL;
	layout->has_table_addresses = find(tables, "CompiledMethod::_scopes_data_begin") != NULL;
	find_variables(tables, &layout->variables);
	find_code_offsets(tables, &layout->at);
	find_compiled_offsets(tables, &layout->at);
	find_method_offsets(tables, &layout->at);
	find_thread_offsets(tables, &layout->at);
	/* Java 23 and 24 have their table of methods in yet another place. */
	return tables->lacks_any || !layout->at.place_size || layout->version > NEWEST_VERSION ||
			       !layout->at.compiled_constant_data !=
				       !layout->at.compiled_changing_data
		       ? SCRIPT_UNKNOWN_VERSION
		       : SCRIPT_KNOWN;
}

enum script_verdict java_read_tables(struct script_memory *memory, uint64_t bias,
				     const struct java_file *file, struct java_layout *layout)
{
	struct tables tables = { memory, bias, .lacks_any = false };

	*layout = (struct java_layout){ .variables = file->variables };
	read_entries(&tables, file);

	enum script_verdict verdict = make_layout(&tables, layout);

	table_clear(&tables.values);
	return verdict;
}

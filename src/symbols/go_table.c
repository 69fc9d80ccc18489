#include "symbols/go_table.h"

#include <string.h>

#include "symbols/elf_sections.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2
/* Of the start of the code, in the runtime's `moduledata`. */
#define MODULE_TEXT_OFFSET (22 * sizeof(uint64_t))

struct header {
	uint32_t magic;
	uint16_t zero;
	uint8_t instruction_size, pointer_size;
	uint64_t function_count, file_count, text_start;
	uint64_t names, units, files, values, functions;
};

struct function {
	uint32_t entry, name, arguments, defer_return;
	uint32_t pushed_values, file_values, line_values;
	uint32_t data_count, unit;
};

struct index_entry {
	uint32_t entry, function;
};

static bool read_at(const struct go_table *table, uint64_t offset, void *value, size_t size)
{
	return offset <= table->size && size <= table->size - offset &&
	       memcpy(value, table->bytes + offset, size);
}

static const char *string_at(const struct go_table *table, uint64_t offset)
{
	if (offset >= table->size || !memchr(table->bytes + offset, 0, table->size - offset))
		return NULL;
	return (const char *)table->bytes + offset;
}

bool go_table_from_bytes(struct go_table *table, const void *bytes, size_t size,
			 uint64_t text_start)
{
	struct header header;

	if (size < sizeof(header))
		return false;
	memcpy(&header, bytes, sizeof(header));
	if ((header.magic != MAGIC_1_18 && header.magic != MAGIC_1_20) || header.zero ||
	    !header.instruction_size || header.pointer_size != sizeof(uint64_t) ||
	    header.functions > size ||
	    header.function_count > (size - header.functions) / sizeof(struct index_entry))
		return false;
	*table = (struct go_table){
		.bytes = bytes,
		.size = size,
		.text_start = text_start,
		.function_count = header.function_count,
		.names = header.names,
		.units = header.units,
		.files = header.files,
		.values = header.values,
		.functions = header.functions,
		.instruction_size = header.instruction_size,
		.flags_at = sizeof(struct function) + (header.magic == MAGIC_1_20 ? 5 : 1),
	};
	return true;
}

/* In a position-independent program the linker may leave a pointer to its relocation. */
static uint64_t pointer_at(Elf *elf, uint64_t address)
{
	const uint8_t *bytes = elf_bytes_at(elf, address, sizeof(uint64_t));
	uint64_t pointer = 0;
	GElf_Shdr header;
	GElf_Rela relocation;

	if (bytes)
		memcpy(&pointer, bytes, sizeof(pointer));

	Elf_Scn *section = elf_section_named(elf, ".rela.dyn", &header)
				   ?: elf_section_named(elf, ".rela", &header);
	Elf_Data *data = pointer ? NULL : elf_getdata(section, NULL);

	for (int i = 0; data && gelf_getrela(data, i, &relocation); i++)
		if (relocation.r_offset == address)
			return relocation.r_addend;
	return pointer;
}

static bool from_address(struct go_table *table, Elf *elf, uint64_t address, uint64_t size)
{
	const uint8_t *bytes = elf_bytes_at(elf, address, size);
	GElf_Shdr module;

	if (!bytes || !go_table_from_bytes(table, bytes, size, 0))
		return false;
	/* Go 1.26 no longer has it in the header. */
	table->text_start =
		pointer_at(elf, elf_section_named(elf, ".go.module", &module)
					? module.sh_addr + MODULE_TEXT_OFFSET
					: address + offsetof(struct header, text_start));
	if (!table->text_start)
		table->function_count = 0;
	return true;
}

bool go_table_from_elf(struct go_table *table, Elf *elf)
{
	GElf_Shdr header;

	if (elf_section_named(elf, ".gopclntab", &header) ||
	    elf_section_named(elf, ".data.rel.ro.gopclntab", &header))
		return from_address(table, elf, header.sh_addr, header.sh_size);

	/* A C linker merges the second with its neighbours. */
	if (!elf_section_named(elf, ".go.buildinfo", &header) ||
	    !elf_section_named(elf, ".data.rel.ro", &header))
		return false;

	const uint8_t *bytes = elf_bytes_at(elf, header.sh_addr, header.sh_size);

	for (uint64_t at = 0; bytes && at < header.sh_size; at += sizeof(uint64_t))
		if (go_table_from_bytes(table, bytes + at, header.sh_size - at, 0))
			return from_address(table, elf, header.sh_addr + at, header.sh_size - at);
	return false;
}

/* Returns the function's offset in the table, or 0. */
static uint64_t find_function(const struct go_table *table, uint64_t address,
			      struct function *function)
{
	uint64_t low = 0, high = table->function_count, found = 0;

	while (address >= table->text_start && low < high) {
		uint64_t middle = (low + high) / 2;
		struct index_entry entry = {};

		read_at(table, table->functions + middle * sizeof(entry), &entry, sizeof(entry));
		if (entry.entry <= address - table->text_start) {
			found = table->functions + entry.function;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return found && read_at(table, found, function, sizeof(*function)) ? found : 0;
}

/* A value for each run of instructions, as pairs of differences. */
struct runs {
	const struct go_table *table;
	uint64_t at;
	uint32_t value;
	uint64_t start, end;
};

static struct runs runs_of(const struct go_table *table, const struct function *function,
			   uint32_t offset)
{
	uint64_t entry = table->text_start + function->entry;

	return (struct runs){ table, offset ? table->values + offset : table->size, -1, entry,
			      entry };
}

static uint32_t read_varint(struct runs *runs)
{
	uint32_t value = 0;

	for (int shift = 0; shift < 32 && runs->at < runs->table->size; shift += 7) {
		uint8_t byte = runs->table->bytes[runs->at++];

		value |= (uint32_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
	return 0;
}

static bool next_run(struct runs *runs)
{
	uint32_t zigzag = read_varint(runs);

	if (!zigzag && runs->start != runs->end)
		return false;
	runs->value += (zigzag >> 1) ^ -(zigzag & 1);
	runs->start = runs->end;
	runs->end += (uint64_t)read_varint(runs) * runs->table->instruction_size;
	return runs->end > runs->start;
}

static bool seek_run(struct runs *runs, uint64_t address)
{
	while (next_run(runs))
		if (address < runs->end)
			return address >= runs->start;
	return false;
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_place *place)
{
	struct function function;
	uint64_t offset = find_function(table, address, &function);
	uint8_t flags;

	if (!offset || !read_at(table, offset + table->flags_at, &flags, sizeof(flags)))
		return false;

	struct runs pushed = runs_of(table, &function, function.pushed_values), all = pushed;

	if (!seek_run(&pushed, address))
		return false;
	*place = (struct go_place){
		.function = string_at(table, table->names + function.name),
		.pushed = (int32_t)pushed.value,
		.pushed_until = pushed.end,
		.is_outermost = flags & FLAG_TOP_FRAME,
		.switches_stack = flags & FLAG_WRITES_SP,
	};
	place->start = place->end = all.start;
	while (next_run(&all)) {
		place->has_frame |= all.value != 0;
		place->end = all.end;
	}
	return place->function && place->pushed >= 0;
}

bool go_table_find_line(const struct go_table *table, uint64_t address, const char **path,
			uint32_t *line)
{
	struct function function;
	uint32_t name;

	if (!find_function(table, address, &function))
		return false;

	struct runs files = runs_of(table, &function, function.file_values);
	struct runs lines = runs_of(table, &function, function.line_values);

	if (!seek_run(&files, address) || !seek_run(&lines, address) ||
	    !read_at(table, table->units + ((uint64_t)function.unit + files.value) * sizeof(name),
		     &name, sizeof(name)))
		return false;
	*path = string_at(table, table->files + name);
	*line = lines.value;
	return *path;
}

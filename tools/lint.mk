# `make lint` checks all code, tests and tools too. `make format` mends the layout.

CODE := $(sort $(shell find bpf src tests tools vmlinux -name '*.[ch]' -o -name '*.cc'))
SCRIPTS := $(sort $(shell find .ci tests tools -name '*.bash' -o -name '*.bats' -o -name '*.sh') \
	$(shell grep -rlE '^.!.*\b(ba)?sh$$' .ci tests tools))
# ANALYSIS=shallow follows no calls into larger functions, and takes a third of the time.
ANALYSIS ?= deep
TIDIED := $(patsubst %,$(BUILD)/tidied/$(ANALYSIS)/%.ok,$(filter %.c,$(CODE)))
HEADERS := $(filter %.h,$(CODE))

ANALYSIS_FLAGS := -Xclang -analyzer-config -Xclang mode=$(ANALYSIS),max-nodes=20000

.PHONY: lint lint-includes lint-globals lint-format lint-tidy lint-shell format
# The longest job first.
lint: lint-shell lint-includes lint-globals lint-format lint-tidy

# A line for each include: the folder that has it, and the folder that it names.
INCLUDED_FOLDERS = grep -roE '^.include "[^"]*/' src/*/ | sed -E 's|^src/(.*)/[^/]*:.*"(.*)/|\1 \2|'

# tsort names the folders of a cycle, and fails. A nested folder counts by itself, then as its parent.
lint-includes:
	@$(INCLUDED_FOLDERS) | tsort >/dev/null
	@$(INCLUDED_FOLDERS) | sed -E 's|/[^ ]*||g' | tsort >/dev/null

# Everything else goes through bpf/settings.h.
lint-globals:
	@! grep -rnE -e '->(rodata|bss)\b' src --exclude=loader.c --exclude=gate.c --exclude=script_walker.c

lint-format:
	@clang-format --dry-run -Werror $(CODE)

lint-shell:
	@shellcheck -x $(SCRIPTS)

lint-tidy: $(TIDIED)

$(BUILD)/tidied/$(ANALYSIS)/%.ok: % .clang-tidy $(HEADERS) | $(SKELETON)
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(if $(filter %.bpf.c,$<),$(BPF_FLAGS),$(SOURCE_FLAGS)) \
		-idirafter /usr/include/$(shell $(CC) -print-multiarch) $(ANALYSIS_FLAGS) -fno-caret-diagnostics
	@touch $@

format:
	@clang-format -i $(CODE)

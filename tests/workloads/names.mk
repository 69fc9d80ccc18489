# Programs for the tests of names: the same source from several compilers and linkers.

NAMES_DIR := $(BUILD)/names
NAMES_SOURCES := tests/workloads/names
NAMES_CFLAGS := -std=gnu11 -D_GNU_SOURCE -O2 -pthread -Wall -Wextra -Werror -Wl,--build-id

INLINED := $(addprefix $(NAMES_DIR)/,gcc-4 gcc-5 clang-4 clang-5)
LINKED := $(foreach linker,bfd gold lld mold,$(NAMES_DIR)/$(linker)-pie $(NAMES_DIR)/$(linker)-no-pie)
SECTIONLESS := $(addprefix $(NAMES_DIR)/bare-,bfd-gnu bfd-sysv lld-gnu)
RUSTED := $(addprefix $(NAMES_DIR)/rust-,default v0)

.PHONY: test-workloads
test-workloads: $(INLINED) $(LINKED) $(SECTIONLESS) $(RUSTED) \
	$(addprefix $(NAMES_DIR)/,bfd-ibt discarding mangled-c++)

$(INLINED): $(NAMES_DIR)/%: $(NAMES_SOURCES)/inlined.c $(WORKLOAD_INPUTS) | $(NAMES_DIR)
	$(subst -, -gdwarf-,$*) $(NAMES_CFLAGS) -o $@ $< $(WORKLOAD_SHARED)

$(NAMES_DIR)/discarding: $(NAMES_SOURCES)/inlined.c $(WORKLOAD_INPUTS) | $(NAMES_DIR)
	gcc -g $(NAMES_CFLAGS) -DWITH_UNUSED_CODE -ffunction-sections -Wl,--gc-sections -o $@ $< \
		$(WORKLOAD_SHARED)

$(LINKED): LINK = -fuse-ld=$(firstword $(subst -, ,$*)) $(if $(filter %-no-pie,$*),-no-pie,-pie)
$(NAMES_DIR)/bfd-ibt: LINK = -fcf-protection -Wl,-z,ibtplt,-z,now
$(LINKED) $(NAMES_DIR)/bfd-ibt: $(NAMES_DIR)/%: $(NAMES_SOURCES)/stubs.c $(WORKLOAD_INPUTS) | $(NAMES_DIR)
	gcc $(NAMES_CFLAGS) -fno-builtin -fPIE $(LINK) -o $@ $< $(WORKLOAD_SHARED)

# Named for a linker and a kind of hash table.
$(SECTIONLESS): $(NAMES_DIR)/bare-%: $(NAMES_SOURCES)/stubs.c $(WORKLOAD_INPUTS) | $(NAMES_DIR)
	gcc $(NAMES_CFLAGS) -fno-builtin -rdynamic -fuse-ld=$(subst -, -Xlinker --hash-style=,$*) -o $@ $< \
		$(WORKLOAD_SHARED)
	llvm-objcopy --strip-sections $@

$(NAMES_DIR)/mangled-c++: $(NAMES_SOURCES)/mangled.cc | $(NAMES_DIR)
	g++ -O2 -g -Wall -Wextra -Werror -static -o $@ $<

$(NAMES_DIR)/rust-v0: RUST_FLAGS := -C symbol-mangling-version=v0
$(RUSTED): $(NAMES_SOURCES)/mangled.rs | $(NAMES_DIR)
	MAKEFLAGS= rustc --edition 2021 -O -g -D warnings -C target-feature=+crt-static $(RUST_FLAGS) -o $@ $<

$(NAMES_DIR):
	mkdir -p $@

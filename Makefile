BUILD ?= build
CLANG ?= clang
BPFTOOL ?= $(or $(shell command -v bpftool),/usr/sbin/bpftool)
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

LIBRARIES := libbpf libdw libelf jansson libseccomp zlib liblzma nettle ncursesw
WARNINGS := -Wall -Wextra -Werror
ARCH := $(shell $(CC) -dumpmachine | sed 's/-.*//; s/x86_64/x86/; s/aarch64/arm64/')

SOURCE_FLAGS := -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -Wshadow -Isrc -iquote . \
	-isystem $(BUILD)/generated $(shell $(PKG_CONFIG) --cflags-only-I $(LIBRARIES))
# Version 3 of the instruction set has the atomic exchange that a flush needs.
BPF_FLAGS := -std=gnu11 -target bpf -mcpu=v3 -O2 -g $(WARNINGS) -Wno-unused-parameter \
	-D__TARGET_ARCH_$(ARCH) -iquote . -iquote src
LDLIBS += $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -liberty -lresolv -lm -pthread
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

SOURCES := $(sort $(shell find src -name '*.c' -not -name '*.bpf.c'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/objects/%.o)
# The settings come first, so that they have the same place in both builds: see bpf/settings.h.
BPF_SOURCES := bpf/settings.bpf.c $(filter-out bpf/settings.bpf.c,$(sort $(wildcard bpf/*.bpf.c)))
BPF_OBJECTS := $(BPF_SOURCES:%.c=$(BUILD)/objects/%.o)
PLAIN_BPF_OBJECTS := $(BPF_SOURCES:%.c=$(BUILD)/objects/plain/%.o)
SKELETON := $(patsubst %,$(BUILD)/generated/%.skel.h,probes plain_probes walker gate_object)

.PHONY: all static clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/ctbpf

$(BUILD)/ctbpf: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -Wl,-z,relro,-z,now -o $@ $^ $(LDLIBS)

# For images that have no libc. It cannot load libdebuginfod, so it downloads nothing.
static: $(BUILD)/static/ctbpf

$(BUILD)/static/ctbpf: $(filter-out %/library.o,$(OBJECTS)) src/base/library.c
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) -DSTATIC_BUILD $(CFLAGS) $(LDFLAGS) -static-pie -o $@ $^ \
		$(shell $(PKG_CONFIG) --static --libs $(LIBRARIES)) -liberty -lresolv -lm -pthread

$(OBJECTS): $(BUILD)/objects/src/%.o: src/%.c | $(SKELETON)
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(CPPFLAGS) -fstack-protector-strong $(CFLAGS) -MD -MP -c -o $@ $<

# The assembler embeds these, so the compiler does not list them.
$(BUILD)/objects/src/view/flame.o $(BUILD)/sanitized/src/view/flame.o: src/view/flame.js src/view/flame.css
$(BUILD)/objects/src/page/page.o $(BUILD)/sanitized/src/page/page.o: $(wildcard src/page/*.js src/page/*.css)

$(BUILD)/objects/%.bpf.o: %.bpf.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -MD -MP -c -o $@ $<

$(BUILD)/objects/plain/%.bpf.o: %.bpf.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -DPLAIN_BUILD -MD -MP -c -o $@ $<

# All probes are linked into one object, so that they share the scope and the ring.
$(BUILD)/objects/probes.bpf.o: $(BPF_OBJECTS)
	$(BPFTOOL) gen object $@ $^

$(BUILD)/objects/plain_probes.bpf.o: $(PLAIN_BPF_OBJECTS)
	$(BPFTOOL) gen object $@ $^

# Linking also strips it.
$(BUILD)/objects/walker.bpf.o: $(BUILD)/objects/src/scripts/walker.bpf.o
	$(BPFTOOL) gen object $@ $^

$(BUILD)/objects/gate_object.bpf.o: $(BUILD)/objects/src/kernel/gate.bpf.o
	$(BPFTOOL) gen object $@ $^

$(BUILD)/generated/%.skel.h: $(BUILD)/objects/%.bpf.o
	@mkdir -p $(@D)
	$(BPFTOOL) gen skeleton $< name $* >$@

clean:
	rm -rf $(BUILD)

include tests/unit/unit.mk tools/lint.mk tools/packaging/install.mk
include tests/workloads/workloads.mk $(filter-out %/workloads.mk,$(wildcard tests/workloads/*.mk))
include tests/fuzz/fuzz.mk
include tools/arm64.mk
-include $(OBJECTS:.o=.d) $(BPF_OBJECTS:.o=.d) $(PLAIN_BPF_OBJECTS:.o=.d) \
	$(BUILD)/objects/src/scripts/walker.bpf.d $(BUILD)/objects/src/kernel/gate.bpf.d

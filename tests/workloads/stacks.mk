# Programs for the unwinder: optimised, and without frame pointers.

STACK_SOURCES := tests/workloads/stacks
STACK_CFLAGS := -std=gnu11 -D_GNU_SOURCE -O2 -fomit-frame-pointer -pthread -Wall -Wextra -Werror
ifeq ($(ARCH),arm64)
STACK_CFLAGS += -mbranch-protection=pac-ret
endif
TRICKY := $(STACK_SOURCES)/tricky.c $(STACK_SOURCES)/odd-frames-$(ARCH).S $(WORKLOAD_SHARED)
TRICKY_PROGRAMS := $(addprefix $(WORKLOAD_DIR)/tricky,-lld -static) $(WORKLOAD_DIR)/tricky
MUSL_PROGRAMS := $(addprefix $(WORKLOAD_DIR)/tricky-musl-,static shared bare)

# Apart from `workloads`, so that the demo needs no other language's compiler.
.PHONY: test-workloads stack-workloads
test-workloads: stack-workloads \
	$(addprefix $(BUILD)/runtimes/,work.py work.js Work.class work-rust work-c++) \
	$(addprefix $(BUILD)/runtimes/,Server.class server-go) $(BUILD)/maze

# Those that can be cross-built.
stack-workloads: $(TRICKY_PROGRAMS) $(MUSL_PROGRAMS) \
	$(addprefix $(WORKLOAD_DIR)/,red blue libred.so libblue.so reload same-pid naps) \
	$(addprefix $(BUILD)/runtimes/,work-go work-go-pie crossing-go) \
	$(if $(wildcard $(CURRENT_GO)),$(BUILD)/runtimes/crossing-current-go)

# A cross compiler looks for it only where it is told to.
$(WORKLOAD_DIR)/tricky-lld: STACK_CFLAGS += -fuse-ld=lld -B$(dir $(realpath $(shell command -v ld.lld)))
$(WORKLOAD_DIR)/tricky-static: STACK_CFLAGS += -static
$(TRICKY_PROGRAMS): $(TRICKY) | $(WORKLOAD_DIR)
	$(CC) $(STACK_CFLAGS) -o $@ $(TRICKY)

# What musl-gcc does, for any root and machine.
MUSL_NAME = $(shell $(CC) -dumpmachine | sed s/gnu/musl/)
MUSL_ROOT = $(filter-out /,$(shell $(CC) -print-sysroot))
MUSL = $(MUSL_ROOT)/usr/lib/$(MUSL_NAME)
MUSL_LINKING := -static
$(WORKLOAD_DIR)/tricky-musl-shared: MUSL_LINKING = -Wl,--dynamic-linker=/bin/ld-musl.so
# No symbols and no unwind data, not even for its own code.
$(WORKLOAD_DIR)/tricky-musl-bare: MUSL_LINKING += -s -Os -fno-asynchronous-unwind-tables -fno-unwind-tables
$(MUSL_PROGRAMS): $(TRICKY) $(WORKLOAD_DIR)/ld-musl.so
	$(CC) $(STACK_CFLAGS) -nostdinc -isystem $(MUSL_ROOT)/usr/include/$(MUSL_NAME) -no-pie -nostdlib \
		$(MUSL_LINKING) -o $@ $(MUSL)/crt1.o $(MUSL)/crti.o $(TRICKY) -L$(MUSL) -lc -lgcc -lc $(MUSL)/crtn.o

$(WORKLOAD_DIR)/ld-musl.so: | $(WORKLOAD_DIR)
	install $(MUSL)/libc.so $@

red_FRAME_SIZE := 200
blue_FRAME_SIZE := 328
LOOKALIKE = $(CC) $(STACK_CFLAGS) -DNAME=$* -DFRAME_SIZE=$($*_FRAME_SIZE) -o $@ $<

$(WORKLOAD_DIR)/red $(WORKLOAD_DIR)/blue: $(WORKLOAD_DIR)/%: $(STACK_SOURCES)/lookalike.c | $(WORKLOAD_DIR)
	$(LOOKALIKE) -no-pie

$(WORKLOAD_DIR)/libred.so $(WORKLOAD_DIR)/libblue.so: $(WORKLOAD_DIR)/lib%.so: \
		$(STACK_SOURCES)/lookalike.c | $(WORKLOAD_DIR)
	$(LOOKALIKE) -shared -fPIC

$(addprefix $(WORKLOAD_DIR)/,reload same-pid naps): $(WORKLOAD_DIR)/%: $(STACK_SOURCES)/%.c | $(WORKLOAD_DIR)
	$(CC) $(STACK_CFLAGS) -o $@ $< $(WORKLOAD_SHARED)

# Not among the workloads, which are copied into every image. The assembler would take a minute
# over a million functions, so it makes one hall of them, which is copied under a hundred names.
$(BUILD)/maze: $(STACK_SOURCES)/maze.c $(STACK_SOURCES)/maze-rooms.S
	@mkdir -p $@.halls
	$(CC) -c -o $@.halls/any.o $(word 2,$^)
	for hall in $$(seq 0 99); do \
		objcopy --prefix-symbols=hall_$${hall}_ $@.halls/any.o $@.halls/$$hall.o || exit; done
	$(CC) $(STACK_CFLAGS) -fno-optimize-sibling-calls -o $@ $< \
		$$(seq -f $@.halls/%g.o 0 99) $(WORKLOAD_SHARED)
	rm -r $@.halls

$(BUILD)/runtimes/work.%: tests/workloads/runtimes/work.%
	install -D -m 644 $< $@

$(BUILD)/runtimes/%.class: tests/workloads/runtimes/%.java
	javac -d $(@D) $<

$(BUILD)/runtimes/work-go-pie: GO_FLAGS := -buildmode=pie
$(BUILD)/runtimes/work-go $(BUILD)/runtimes/work-go-pie: tests/workloads/runtimes/work.go
$(BUILD)/runtimes/server-go: tests/workloads/runtimes/server.go
$(addprefix $(BUILD)/runtimes/,work-go work-go-pie server-go):
	GOCACHE=$(abspath $(BUILD))/go-cache go build $(GO_FLAGS) -ldflags '-s -w' -o $@ $<

$(BUILD)/runtimes/crossing-go: GO := go
$(BUILD)/runtimes/crossing-current-go: GO := env -u GOROOT $(CURRENT_GO)
$(addprefix $(BUILD)/runtimes/,crossing-go crossing-current-go): tests/workloads/runtimes/crossing.go
	GOCACHE=$(abspath $(BUILD))/go-cache CGO_ENABLED=1 CC='$(CC)' \
		$(GO) build -buildmode=pie -ldflags '-s -w -linkmode=external -extldflags=-rdynamic' -o $@ $<

$(BUILD)/runtimes/work-rust: tests/workloads/runtimes/work.rs
	@mkdir -p $(@D)
	MAKEFLAGS= rustc --edition 2021 -O -D warnings -o $@ $<

$(BUILD)/runtimes/work-c++: tests/workloads/runtimes/work.cc
	@mkdir -p $(@D)
	g++ -O2 -Wall -Wextra -Werror -o $@ $<

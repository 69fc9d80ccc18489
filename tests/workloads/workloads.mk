# Programs with known answers, for the system tests and the demo.

WORKLOAD_DIR := $(BUILD)/workloads
WORKLOAD_SHARED := $(wildcard tests/workloads/lib/*.c)
WORKLOAD_INPUTS := $(wildcard tests/workloads/lib/*) tests/workloads/workloads.mk
WORKLOADS := $(patsubst tests/workloads/%.c,$(WORKLOAD_DIR)/%,$(wildcard tests/workloads/*.c))

# Without optimisation every function of the source has a symbol and a frame.
WORKLOAD_CFLAGS := -std=gnu11 -D_GNU_SOURCE -O0 -g -fno-omit-frame-pointer -pthread \
	-Wall -Wextra -Werror

# From tools/install-deps. Go's runtime changes stacks differently from release to release.
CURRENT_GO := $(or $(CTBPF_DEV_CACHE),/var/cache/ctbpf-dev)/go/bin/go

.PHONY: workloads
workloads: $(WORKLOADS) $(WORKLOAD_DIR)/cpu-split-dynamic

# Static, so that they run in an image that holds nothing else.
$(WORKLOADS): $(WORKLOAD_DIR)/%: tests/workloads/%.c $(WORKLOAD_INPUTS) | $(WORKLOAD_DIR)
	$(CC) $(WORKLOAD_CFLAGS) -static -o $@ $< $(WORKLOAD_SHARED)

$(WORKLOAD_DIR)/libworkload.so: $(WORKLOAD_INPUTS) | $(WORKLOAD_DIR)
	$(CC) $(WORKLOAD_CFLAGS) -fPIC -shared -o $@ $(WORKLOAD_SHARED)

$(WORKLOAD_DIR)/cpu-split-dynamic: tests/workloads/cpu-split.c $(WORKLOAD_DIR)/libworkload.so
	$(CC) $(WORKLOAD_CFLAGS) -fPIE -pie -o $@ $< -L$(WORKLOAD_DIR) -lworkload \
		-Wl,-rpath,'$$ORIGIN'

$(WORKLOAD_DIR):
	mkdir -p $@

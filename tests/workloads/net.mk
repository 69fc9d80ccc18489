# The network workloads that need more than the usual rule.

$(addprefix $(WORKLOAD_DIR)/,talk knock name-server shop shop-orders shop-visitors): tests/workloads/net/sockets.h

workloads: $(WORKLOAD_DIR)/resolve-glibc
test-workloads: $(WORKLOAD_DIR)/resolve-musl

# Dynamic, since glibc's resolver is made for that.
$(WORKLOAD_DIR)/resolve-glibc: tests/workloads/net/resolve.c $(WORKLOAD_INPUTS) | $(WORKLOAD_DIR)
	$(CC) $(WORKLOAD_CFLAGS) -o $@ $< $(WORKLOAD_SHARED)

$(WORKLOAD_DIR)/resolve-musl: tests/workloads/net/resolve.c $(WORKLOAD_INPUTS) | $(WORKLOAD_DIR)
	musl-gcc $(WORKLOAD_CFLAGS) -static -o $@ $< $(WORKLOAD_SHARED)

# Libraries that cause a fault in ctbpf itself.

test-workloads: $(BUILD)/libdeaf.so $(BUILD)/libno-ipv6.so

$(BUILD)/libno-ipv6.so: tests/workloads/preloads/no-ipv6.c | $(WORKLOAD_DIR)
	$(CC) $(WORKLOAD_CFLAGS) -fPIC -shared -o $@ $<

$(BUILD)/libdeaf.so: tests/workloads/preloads/deaf.c | $(WORKLOAD_DIR)
	$(CC) $(WORKLOAD_CFLAGS) -fPIC -shared -o $@ $< -lbpf

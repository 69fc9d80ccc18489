# Libraries that cause a fault in ctbpf itself.

test-workloads: $(BUILD)/libdeaf.so

$(BUILD)/libdeaf.so: tests/workloads/preloads/deaf.c | $(WORKLOAD_DIR)
	$(CC) $(WORKLOAD_CFLAGS) -fPIC -shared -o $@ $< -lbpf

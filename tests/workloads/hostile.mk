# A running program's own file cannot be written, so all of this one is in a library.

workloads: $(WORKLOAD_DIR)/stages-in-library

$(WORKLOAD_DIR)/libstages.so: tests/workloads/stages.c $(WORKLOAD_INPUTS) | $(WORKLOAD_DIR)
	$(CC) $(WORKLOAD_CFLAGS) -fPIC -shared -o $@ $< $(WORKLOAD_SHARED)

$(WORKLOAD_DIR)/stages-in-library: $(WORKLOAD_DIR)/libstages.so
	$(CC) -o $@ -L$(WORKLOAD_DIR) -lstages -Wl,-rpath,'$$ORIGIN'

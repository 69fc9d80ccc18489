# `make unit` builds one cmocka program for each test_*.c, under ASan and UBSan.

UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c))
SANITIZED := $(patsubst %.c,$(BUILD)/sanitized/%.o,$(filter-out src/main.c,$(SOURCES)) $(UNIT_SUPPORT))
# The fuzzers use the same objects. Optimising them takes longer than it saves in a short run.
INSTRUMENTED := $(SANITIZERS) -fsanitize=fuzzer-no-link

.PHONY: unit
unit: $(UNIT_TESTS)

$(BUILD)/sanitized/%.o: %.c | $(SKELETON)
	@mkdir -p $(@D)
	$(CLANG) $(SOURCE_FLAGS) -gline-tables-only $(INSTRUMENTED) -MD -MP -c -o $@ $<

$(BUILD)/sanitized/libctbpf.a: $(SANITIZED)
	rm -f $@
	$(AR) rcsT $@ $^

$(BUILD)/unit/%: $(BUILD)/sanitized/tests/unit/%.o $(BUILD)/sanitized/libctbpf.a
	@mkdir -p $(@D)
	$(CLANG) $(INSTRUMENTED) -o $@ $^ $(LDLIBS) -lcmocka

$(BUILD)/unit/test_sqlite: LDLIBS += -lsqlite3

-include $(wildcard $(SANITIZED:.o=.d) $(BUILD)/sanitized/tests/*/*.d)

# `make unit` builds one cmocka program for each test_*.c, under ASan and UBSan.

UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c))
SANITIZED := $(patsubst %.c,$(BUILD)/sanitized/%.o,$(filter-out src/main.c,$(SOURCES)) $(UNIT_SUPPORT))

.PHONY: unit
unit: $(UNIT_TESTS)

$(BUILD)/sanitized/%.o: %.c | $(SKELETON)
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) -O1 -g $(SANITIZERS) -MD -MP -c -o $@ $<

$(BUILD)/sanitized/libctbpf.a: $(SANITIZED)
	rm -f $@
	$(AR) rcsT $@ $^

$(BUILD)/unit/%: $(BUILD)/sanitized/tests/unit/%.o $(BUILD)/sanitized/libctbpf.a
	@mkdir -p $(@D)
	$(CC) $(SANITIZERS) -o $@ $^ $(LDLIBS) -lcmocka

-include $(SANITIZED:.o=.d) $(UNIT_TESTS:$(BUILD)/unit/%=$(BUILD)/sanitized/tests/unit/%.d)

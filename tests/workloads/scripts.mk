# Scripts with known answers, for the tests of script frames.

SCRIPT_WORKLOADS := $(addprefix $(BUILD)/runtimes/,$(notdir $(filter-out %.c %.java,$(wildcard tests/workloads/scripts/*.*))))

stack-workloads: $(SCRIPT_WORKLOADS) $(BUILD)/runtimes/Known.class

$(BUILD)/runtimes/Known.class: tests/workloads/scripts/Known.java
	javac --release 8 -Xlint:-options -d $(@D) $<
	install -m 644 $< $(@D)

$(SCRIPT_WORKLOADS): $(BUILD)/runtimes/%: tests/workloads/scripts/%
	install -D -m 644 $< $@

test-workloads: $(BUILD)/runtimes/embedded

$(BUILD)/runtimes/embedded: tests/workloads/scripts/embedded.c
	@mkdir -p $(@D)
	$(CC) $(WARNINGS) -o $@ $< $$(/usr/bin/python3-config --embed --libs)

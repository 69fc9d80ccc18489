# `make fuzz` builds a libFuzzer program for each fuzz_*.c, and its seeds from the workloads.

FUZZ := $(BUILD)/fuzz
FUZZERS := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))

.PHONY: fuzz
fuzz: $(FUZZERS:%=$(FUZZ)/%) $(FUZZERS:%=$(FUZZ)/seeds/%.ok)

$(FUZZERS:%=$(FUZZ)/%): $(FUZZ)/%: $(BUILD)/sanitized/tests/fuzz/fuzz_%.o $(BUILD)/sanitized/libctbpf.a
	@mkdir -p $(@D)
	$(CLANG) $(SANITIZERS) -fsanitize=fuzzer -o $@ $^ $(LDLIBS)

$(BUILD)/sanitized/write_records: $(BUILD)/sanitized/tests/fuzz/write_records.o $(BUILD)/sanitized/libctbpf.a
	$(CLANG) $(INSTRUMENTED) -o $@ $^ $(LDLIBS)

$(BUILD)/sanitized/empty-go: tests/fuzz/empty.go
	@mkdir -p $(@D)
	GOCACHE=$(abspath $(BUILD))/go-cache go build -o $@ $<

# Each of these fills the directory $(SEEDS).
$(FUZZ)/seeds/%.ok: SEEDS = $(basename $@)
NEW_SEEDS = @rm -rf $(SEEDS) && mkdir -p $(SEEDS)

$(FUZZ)/seeds/records.ok: $(BUILD)/sanitized/write_records
	$(NEW_SEEDS)
	$< >$(SEEDS)/trace
	@touch $@

$(FUZZ)/seeds/recording.ok: $(BUILD)/sanitized/write_records $(wildcard tests/samples/*/*.rec)
	$(NEW_SEEDS)
	$< >$(SEEDS)/records
	cp $(filter %.rec,$^) $(SEEDS)
	@touch $@

$(FUZZ)/seeds/request.ok: $(wildcard tests/fuzz/requests/*)
	$(NEW_SEEDS)
	cp $^ $(SEEDS)
	@touch $@

# Each is a header and a question. The answers point back to the question's name.
DNS_QUESTION := \2db\7Example\0\0\1\0\1
DNS_A := \300\14\0\1\0\1\0\0\0\74\0\4\300\0\2\1
DNS_AAAA := \300\14\0\34\0\1\0\0\0\74\0\20\40\1\15\270\0\0\0\0\0\0\0\0\0\0\0\1
DNS_CNAME := \300\14\0\5\0\1\0\0\0\74\0\4\1a\300\17
$(FUZZ)/seeds/dns_message.ok: tests/fuzz/fuzz.mk
	$(NEW_SEEDS)
	printf 'id\1\0\0\1\0\0\0\0\0\0$(DNS_QUESTION)' >$(SEEDS)/query
	printf 'id\201\203\0\1\0\0\0\0\0\0$(DNS_QUESTION)' >$(SEEDS)/error
	printf 'id\201\200\0\1\0\3\0\0\0\0$(DNS_QUESTION)$(DNS_CNAME)$(DNS_A)$(DNS_AAAA)' >$(SEEDS)/reply
	(printf 'id\201\200\0\1\0\50\0\0\0\0$(DNS_QUESTION)'; printf '$(DNS_A)%.0s' $$(seq 40)) >$(SEEDS)/many
	@touch $@

$(FUZZ)/seeds/go_table.ok: $(BUILD)/sanitized/empty-go
	$(NEW_SEEDS)
	objcopy --output-target binary --only-section .gopclntab $< $(SEEDS)/table
	@touch $@

$(FUZZ)/seeds/perf_map.ok: $(WORKLOAD_DIR)/libstages.so
	$(NEW_SEEDS)
	nm --print-size --defined-only $< >$(SEEDS)/once
	(head -c 300 $(SEEDS)/once; printf '\f'; tail -c +301 $(SEEDS)/once; printf '\v'; \
		tac $(SEEDS)/once) >$(SEEDS)/rewritten
	printf 'DTiJ\1\0\0\0\20\0\0\0....\0\0\0\0\75\0\0\0%24sAddress.\40\0\0\0\0\0\0\0%8sname\0' '' '' >$(SEEDS)/dump
	@touch $@

# As it was built; optimised, with inlining and .debug_frame; stripped, with a link and MiniDebugInfo;
# with no section headers.
$(FUZZ)/seeds/binary.ok: $(WORKLOAD_DIR)/libstages.so
	$(NEW_SEEDS)
	cp $< $(SEEDS)/plain
	$(CC) $(WORKLOAD_CFLAGS) -O2 -fno-asynchronous-unwind-tables -fPIC -shared \
		-Wl,-z,noseparate-code -o $(SEEDS)/optimised tests/workloads/cpu-split.c
	objcopy --only-keep-debug $(SEEDS)/optimised $(SEEDS)/debug
	xz --stdout $(SEEDS)/debug >$(SEEDS)/debug.xz
	objcopy --strip-all --add-gnu-debuglink $(SEEDS)/debug \
		--add-section .gnu_debugdata=$(SEEDS)/debug.xz $(SEEDS)/optimised $(SEEDS)/stripped
	rm $(SEEDS)/debug.xz
	llvm-objcopy --strip-sections $(SEEDS)/optimised $(SEEDS)/no-sections
	@touch $@

# For each layout, memory in which every word points at its start, and so every list is a cycle.
$(FUZZ)/seeds/scripts.ok: tests/fuzz/fuzz.mk
	$(NEW_SEEDS)
	for layout in 0 1 2 3 4 5 6 12 13 17 43; do (printf "\\$$layout"; head -c 200 /dev/zero) >$(SEEDS)/$$layout; done
	@touch $@

# Any bytes are a rule.
$(FUZZ)/seeds/walk.ok: $(WORKLOAD_DIR)/libstages.so
	$(NEW_SEEDS)
	objcopy --output-target binary --only-section .eh_frame $< $(SEEDS)/frames
	@touch $@

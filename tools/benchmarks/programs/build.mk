# The benchmarks' own programs. Run from the top: make -f tools/benchmarks/programs/build.mk
source := tools/benchmarks/programs
output := build/bench
flags := -O2 -g -Wall -Wextra -Werror

all: $(patsubst $(source)/%.c,$(output)/%,$(filter-out %.bpf.c,$(wildcard $(source)/*.c)))
all: $(patsubst $(source)/%.c,$(output)/%.o,$(wildcard $(source)/*.bpf.c))

$(output)/attach: libraries := -lbpf

$(output)/%.bpf.o: $(source)/%.bpf.c | $(output)
	clang -target bpf $(flags) -idirafter /usr/include/$(shell $(CC) -print-multiarch) -c -o $@ $<

$(output)/%: $(source)/%.c | $(output)
	$(CC) -std=gnu11 -D_GNU_SOURCE -Isrc $(flags) -o $@ $< $(libraries)

$(output):
	mkdir -p $@

.PHONY: all

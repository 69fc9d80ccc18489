#!/usr/bin/env bats
# tests/fuzz/run says ok only for a target that has had its whole run.

load lib/harness

TREE=$BATS_TEST_TMPDIR/tree

# fuzz_with FAULT: runs a target with that C statement, in which `run` counts from 1 over all starts.
fuzz_with() {
	install -D "$HARNESS/../../fuzz/run" "$TREE/tests/fuzz/run"
	mkdir -p "$TREE/build/fuzz/seeds/made"
	cat >"$TREE/tests/fuzz/fuzz_made.c" <<-END
		#include <fcntl.h>
		#include <libelf.h>
		#include <unistd.h>

		int LLVMFuzzerTestOneInput(const char *data, size_t size)
		{
			int fd = open("runs", O_WRONLY | O_CREAT | O_APPEND, 0600);
			long run = write(fd, "\n", 1) * lseek(fd, 0, SEEK_CUR);

			close(fd);
			$1;
			return 0;
		}
	END
	clang -g -fsanitize=address,fuzzer -o "$TREE/build/fuzz/made" "$TREE/tests/fuzz/fuzz_made.c" -lelf
	"$TREE/tests/fuzz/run" >"$OUT" || echo "status $?" >>"$OUT"
}

@test "a fuzzer goes on after a fault inside a library, and counts it" {
	fuzz_with 'if (run == 100 || run == 300) elf_end((Elf *)8)'
	assert_matches "$OUT" '^ok 1 made: .*faults inside libraries: 2$'
	refute_matches "$OUT" '^status'
	file_has_lines "$TREE/runs" 1000
}

@test "a fuzzer fails if a library's fault keeps it from running" {
	fuzz_with 'elf_end((Elf *)8)'
	assert_matches "$OUT" '^not ok 1 made'
	assert_matches "$OUT" '^status 1$'
}

@test "a fuzzer fails at a fault in our own code" {
	fuzz_with 'if (run == 100) *(volatile char *)8 = 0'
	assert_matches "$OUT" '^not ok 1 made'
	assert_matches "$OUT" '^status 1$'
}

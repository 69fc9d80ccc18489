/* A recording as it is; and records, which are put into chunks whose checksums are right. */
#include "base/clock.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/playback.h"

static void play(const void *bytes, size_t size)
{
	cleanup_fd int fd = memory_file(bytes, size);
	cleanup(playback_release) struct playback playback;

	if (playback_run(&playback, fd, size % (BY_CGROUP_NAMESPACE + 1)) == 0) {
		sketch_show(playback.sketch, view_profile_folded);
		sketch_show(playback.sketch, view_why_text);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	byte_list file = {}, records = {};

	play(data, size);
	format_add_header(&file);
	for (int kind = CHUNK_DEFINITIONS; kind <= CHUNK_EVENTS; kind++) {
		memcpy(array_extend(&records, size + 1), data, size);
		records.count--;
		format_add_chunk(&file, kind, &records);
	}
	format_add_mark(&file, CHUNK_INTERVAL_END, NS_PER_SECOND);
	play(file.items, file.count);
	array_free(&file);
	array_free(&records);
	return 0;
}

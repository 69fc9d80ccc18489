/* The user-space half of bpf/block.bpf.c. */
#include <bpf/bpf.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "capture/block_advice.h"
#include "capture/block_devices.h"
#include "capture/histograms.h"
#include "capture/target_table.h"

#define DEFAULT_BIOS 16384
#define BIO_BATCH 1024

struct block_state {
	struct tracer *tracer;
	struct probes *bpf;
	struct table names;	/* of devices, by number; they last one interval */
	struct table setups;	/* by tag */
	struct table throttled; /* requests of this interval, by tag */
};

static int configure(void *context, struct tracer *tracer, struct error *err)
{
	const struct capture_options *options = tracer->options;
	struct block_state *state = context;
	struct probes *bpf = tracer->loader.bpf;

	(void)err;
	*state = (struct block_state){ .tracer = tracer, .bpf = bpf };
	histograms_enable(tracer);
	return bpf_map__set_max_entries(bpf->maps.block_bios, options->max_bios ?: DEFAULT_BIOS);
}

static const char *name_of(struct block_state *state, uint32_t device)
{
	char **name = table_find_or_add(&state->names, &device, sizeof(device), sizeof(*name));

	*name = *name ?: block_device_name(device);
	return *name;
}

static void add_count(struct table *counts, uint32_t key, uint64_t count)
{
	*(uint64_t *)table_find_or_add(counts, &key, sizeof(key), sizeof(count)) += count;
}

static void put_cell(struct block_state *state, const struct cell_event *event)
{
	const struct cell *cell = &event->cell;
	struct block_io_record record = { .thread = record_thread_as_of(
						  state->tracer, &event->thread, event->named_ns),
					  .op = event->key.flags & CELL_BLOCK_OP_MASK,
					  .first_bucket = event->key.band * BAND_BUCKETS };

	if (event->key.flags & CELL_BLOCK_TOTALS) {
		record.bytes = cell->counts[BLOCK_TOTAL_BYTES];
		record.errors = cell->counts[BLOCK_TOTAL_ERRORS];
		record.throttled = cell->counts[BLOCK_TOTAL_THROTTLED];
		add_count(&state->throttled, event->key.target, record.throttled);
	} else {
		record.total_ns = cell->total_ns;
		record.max_ns = cell->max_ns;
		memcpy(record.counts, cell->counts, sizeof(record.counts));
	}

	trace_put(state->tracer, &event->thread, RECORD_BLOCK_IO,
		  trace_time(state->tracer, event->header.time_ns), &record,
		  name_of(state, event->key.number));
}

static void handle(void *context, const struct event *event)
{
	if (is_cell_of(event, CELL_OF_BLOCK))
		put_cell(context, (const void *)event);
}

/* At once, since a container may be gone by the end of the interval. */
static void meet(void *context, const struct target_entry *entry)
{
	struct block_state *state = context;

	block_setup_read(table_find_or_add(&state->setups, &entry->tag, sizeof(entry->tag),
					   sizeof(struct block_setup)),
			 state->tracer, &entry->target);
}

static void add_to_share(struct table *shares, const struct owned_bio *bio)
{
	const uint64_t key[] = { bio->request, bio->thread.target, bio->split_id };
	struct owned_bio *share = table_find(shares, key, sizeof(key));

	if (share)
		share->bytes += bio->bytes;
	else
		*(struct owned_bio *)table_add(shares, key, sizeof(key), sizeof(*bio)) = *bio;
}

/* In batches, since a walk by keys starts again whenever its key has completed. */
static int read_shares(struct block_state *state, struct table *shares, struct error *err)
{
	cleanup_free uint64_t *addresses = must(calloc(BIO_BATCH, sizeof(*addresses)));
	cleanup_free struct owned_bio *bios = must(calloc(BIO_BATCH, sizeof(*bios)));
	uint64_t position = 0;

	for (int result = 0; result != -ENOENT;) {
		uint32_t count = BIO_BATCH;

		result = bpf_map_lookup_batch(bpf_map__fd(state->bpf->maps.block_bios), &position,
					      &position, addresses, bios, &count, NULL);
		if (result < 0 && result != -ENOENT)
			return error_from_errno(err, "cannot list the requests in flight");
		for (uint32_t i = 0; i < count; i++)
			if (bios[i].issued_ns)
				add_to_share(shares, &bios[i]);
	}
	return 0;
}

static int list_requests_in_flight(void *context, bool is_last, struct error *err)
{
	struct block_state *state = context;
	cleanup(table_clear) struct table shares = {};
	int result = program_run(state->bpf->progs.block_drop_ended, err)
			     ?: read_shares(state, &shares, err);
	uint64_t now_ns = loader_now_ns(&state->tracer->loader);

	(void)is_last;
	table_for_each(struct owned_bio, share, &shares) {
		struct open_request_record record = { record_thread_from(&share->thread),
						      now_ns - MIN(share->issued_ns, now_ns),
						      share->bytes, share->op };

		trace_put(state->tracer, &share->thread, RECORD_OPEN_REQUEST,
			  trace_time(state->tracer, share->submitted_ns), &record,
			  name_of(state, share->device));
	}
	return result;
}

/* Reading a setup takes a dozen calls, and it seldom changes. */
#define SETUP_LIFE_NS (10 * NS_PER_SECOND)

static void advise(struct block_state *state, bool is_last)
{
	const struct tracer *tracer = state->tracer;
	/* A target has several tags if it began under a provisional one, or was restarted. */
	cleanup(table_clear) struct table by_number = {};

	table_for_each(uint64_t, count, &state->throttled)
		add_count(&by_number,
			  routes_get(&tracer->routes, *(const uint32_t *)table_key(count)), *count);
	table_clear(&state->throttled);
	table_for_each(struct block_setup, setup, &state->setups) {
		enum tag tag = *(const uint32_t *)table_key(setup);
		enum target_number number = routes_get(&tracer->routes, tag);
		const struct target_entry *entry =
			table_find(&tracer->targets->entries, &tag, sizeof(tag));
		uint64_t *throttled = table_find(&by_number, &number, sizeof(number));

		if (entry &&
		    (throttled || is_last || monotonic_ns() - setup->read_ns >= SETUP_LIFE_NS))
			block_setup_read(setup, tracer, &entry->target);
		block_advise(tracer, tag, setup, throttled ? *throttled : 0);
		if (throttled)
			*throttled = 0;
		if (!entry) {
			block_setup_release(setup);
			table_remove(&state->setups, setup);
		}
	}
}

static void forget_names(struct block_state *state)
{
	table_for_each(char *, name, &state->names)
		free(*name);
	table_clear(&state->names);
}

static void summarize(void *context, bool is_last)
{
	struct block_state *state = context;

	advise(state, is_last);
	forget_names(state);
}

static void release(void *context)
{
	struct block_state *state = context;

	table_for_each(struct block_setup, setup, &state->setups)
		block_setup_release(setup);
	table_clear(&state->setups);
	table_clear(&state->throttled);
	forget_names(state);
}

const struct probe block_probe = {
	.prefix = "block_",
	.state_size = sizeof(struct block_state),
	.configure = configure,
	.meet = meet,
	.handle = handle,
	.pause = list_requests_in_flight,
	.summarize = summarize,
	.release = release,
};

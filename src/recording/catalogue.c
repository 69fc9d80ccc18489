#include "recording/catalogue.h"

#include <errno.h>

#include "base/cleanup.h"

struct listing_run {
	struct catalogue *catalogue;
	const struct reader_hooks *hooks;
	struct listed_piece *piece;
	struct numbering files;
	/* From the id and name of a target in an earlier part, to a pointer to it. */
	struct table earlier;
	bool merges;
	struct code_merge merge;
};

static void release_run(struct listing_run *run)
{
	array_free(&run->files.runs);
	table_clear(&run->earlier);
	code_merge_release(&run->merge);
}

static void keep_copy(struct record **slot, const struct record *record)
{
	free(*slot);
	*slot = must_copy(record, record->size);
}

/* Its number tells it from a namesake, but only within one run of the recorder. */
static char *identity_of(const struct record *target, bool with_number)
{
	return must_format("%u\n%s\n%s", with_number ? *record_subject(target) : 0,
			   record_string(target, TARGET_ID), record_string(target, TARGET_NAME));
}

static struct recorded_target *find_earlier(const struct listing_run *run,
					    const struct record *record, bool with_number)
{
	cleanup_free char *identity = identity_of(record, with_number);
	struct recorded_target **earlier = table_find(&run->earlier, identity, strlen(identity));

	return earlier && (*earlier)->pieces_seen < run->catalogue->pieces.count ? *earlier : NULL;
}

static void list_target(struct listing_run *run, const struct record *record)
{
	struct table *targets = &run->catalogue->targets;
	struct recorded_target **target = table_find_or_add(
		&run->piece->targets, record_subject(record), sizeof(uint32_t), sizeof(*target));

	*target = *target ?: find_earlier(run, record, true) ?: find_earlier(run, record, false);
	if (!*target)
		*target = table_add(targets, &(size_t){ table_count(targets) }, sizeof(size_t),
				    sizeof(**target));
	(*target)->pieces_seen = run->catalogue->pieces.count;
	keep_copy(&(*target)->record, record);
}

static void list_code(struct listing_run *run, struct record *record)
{
	const struct record_traits *traits = record_traits_of(record->type);
	struct numbering *numbering =
		traits->subject == SUBJECT_FILE ? &run->files : &run->piece->frames;
	struct frame_record *frame = (void *)(record + 1);
	uint32_t *number = record_subject(record);

	*number = traits->introduces ? numbering_add(numbering, *number)
				     : numbering_find(numbering, *number);
	if (record->type == RECORD_FRAME)
		frame->file = numbering_find(&run->files, frame->file);
	/* One with no number refers to what has been dropped, or is for the model to refuse. */
	if (*number && run->merges)
		code_merge_add(&run->merge, record, run->hooks->stream);
	else if (*number || traits->introduces)
		stream_pass_on(run->hooks->stream, record);
}

/* What concerns a target waits for its step; see replay.c. */
static bool list_record(void *context, struct record *record)
{
	struct listing_run *run = context;
	struct catalogue *catalogue = run->catalogue;

	if (record->type == RECORD_START && record->body_size >= sizeof(struct start_record))
		catalogue->traits = ((const struct start_record *)record_body(record))->traits;
	if (record->type == RECORD_CONTENTS)
		keep_copy(&catalogue->contents, record);
	else if (record->type == RECORD_TARGET)
		list_target(run, record);
	else if (record_role(record) != ROLE_DEFINITION || record_has_target(record))
		return true;
	else if (record_traits_of(record->type)->subject != SUBJECT_NONE)
		list_code(run, record);
	else if (run->piece == catalogue->pieces.items)
		stream_pass_on(run->hooks->stream, record);
	return true;
}

static void end_piece(struct listing_run *run)
{
	table_for_each(struct recorded_target *, target, &run->piece->targets) {
		for (int with_number = 0; with_number <= 1; with_number++) {
			cleanup_free char *identity = identity_of((*target)->record, with_number);

			*(struct recorded_target **)table_find_or_add(&run->earlier, identity,
								      strlen(identity),
								      sizeof(*target)) = *target;
		}
	}
	run->piece->merged_frames = code_merge_end_part(&run->merge, run->hooks->stream);
	array_free(&run->files.runs);
	run->files = (struct numbering){};
	recording_rest(&run->piece->piece.part->recording);
}

int catalogue_read(struct catalogue *catalogue, const piece_list *pieces,
		   const struct reader_hooks *hooks, struct error *err)
{
	cleanup(release_run) struct listing_run run = { catalogue, hooks,
							.merges = pieces->count > 1 };
	int result = 0;

	array_for_each(piece, pieces) {
		struct recording *recording = &piece->part->recording;

		run.piece = array_add(&catalogue->pieces);
		run.piece->piece = *piece;
		hooks->on_progress(piece - pieces->items, pieces->count);
		array_for_each(chunk, &recording->chunks)
			if (!result && !*hooks->must_stop &&
			    chunk->header.kind == CHUNK_DEFINITIONS)
				result = recording_read(recording, chunk, list_record, &run, err);
		if (result < 0 || *hooks->must_stop)
			return result;
		end_piece(&run);
	}
	if (!catalogue->contents || !run.piece)
		return error_set(err, -EBADMSG, "%s is malformed: it does not say what it holds",
				 catalogue->path);
	catalogue->unknown_frame =
		1 + (run.merges ? table_count(&run.merge.frames) : run.piece->frames.count);
	stream_put(hooks->stream, RECORD_FRAME, 0,
		   &(struct frame_record){ .frame = catalogue->unknown_frame });
	return 0;
}

void catalogue_release(struct catalogue *catalogue)
{
	array_for_each(piece, &catalogue->pieces) {
		array_free(&piece->frames.runs);
		array_free(&piece->merged_frames);
		table_clear(&piece->targets);
	}
	array_free(&catalogue->pieces);
	table_for_each(struct recorded_target, target, &catalogue->targets)
		free(target->record);
	table_clear(&catalogue->targets);
	free(take_pointer(catalogue->contents));
}

struct time_range catalogue_range(const struct catalogue *catalogue)
{
	const struct listed_piece *pieces = catalogue->pieces.items;

	return (struct time_range){ piece_range(&pieces->piece).from_ns,
				    piece_range(&pieces[catalogue->pieces.count - 1].piece).to_ns };
}

uint32_t catalogue_frame(const struct catalogue *catalogue, const struct listed_piece *piece,
			 uint32_t number)
{
	number = numbering_find(&piece->frames, number);
	return !number			    ? catalogue->unknown_frame
	       : piece->merged_frames.count ? piece->merged_frames.items[number - 1]
					    : number;
}

struct recorded_target *listed_target(const struct listed_piece *piece, uint32_t number)
{
	struct recorded_target **target = table_find(&piece->targets, &number, sizeof(number));

	return target ? *target : NULL;
}

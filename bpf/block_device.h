/*
 * Which device a bio counts for. Under native multipath an NVMe namespace is a disk with no
 * requests, which passes each bio to a hidden disk: one for each path. Users know only the first.
 */
#pragma once

#include "bpf/block_types.h"
#include "bpf/scope.h"
#include "vmlinux/block.h"

#define MAX_PATHS 8192

/* From a hidden disk to the one that it is a path of. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_PATHS);
	__type(key, __u32);
	__type(value, __u32);
} block_paths SEC(".maps");

static __always_inline bool is_on_path(struct bio *bio)
{
	return bio->bi_bdev->bd_disk->flags & GENHD_FL_HIDDEN;
}

/* The bio has just been passed on by the device `from`. True if that is news. */
static __always_inline bool note_path(struct bio *bio, __u32 from)
{
	if (!is_on_path(bio))
		return false;

	__u32 path = bio->bi_bdev->bd_disk->part0->bd_dev;
	__u32 *known = bpf_map_lookup_elem(&block_paths, &path);

	return (!known || *known != from) &&
	       bpf_map_update_elem(&block_paths, &path, &from, BPF_ANY) == 0;
}

struct place {
	__u32 part, disk;
	/* On a path a bio has lost its partition, and only this tells it. Else past any disk. */
	__u64 sector;
};

/* The partition if that was chosen, or else the disk; 0 if neither was. */
__noinline __u32 block_choose_device(const struct place *place)
{
	__u32 device = 0;

	if (!place)
		return 0;
	for (int i = 0; i < MAX_CHOSEN_DEVICES && settings.chosen_devices[i].number; i++) {
		const volatile struct chosen_device *chosen = &settings.chosen_devices[i];

		if (chosen->number == place->disk)
			device = place->disk;
		else if (chosen->number == place->part ||
			 (chosen->disk == place->disk &&
			  place->sector - chosen->first_sector < chosen->sector_count))
			return chosen->number;
	}
	return settings.chosen_devices[0].number ? device : place->disk;
}

/* False if the bio's device was not chosen. */
static __always_inline bool find_device(struct bio *bio, __u32 *device)
{
	struct place place = { bio->bi_bdev->bd_dev, bio->bi_bdev->bd_disk->part0->bd_dev, -1 };
	__u32 *visible = is_on_path(bio) ? bpf_map_lookup_elem(&block_paths, &place.disk) : NULL;

	if (visible) {
		place.disk = *visible;
		if (bio->bi_iter.bi_size)
			place.sector = bio->bi_iter.bi_sector;
	}
	*device = block_choose_device(&place);
	return *device;
}

#include "diagnosis/rule.h"

static bool find(const struct facts *facts, struct finding *finding)
{
	finding->device = block_busiest(&facts->target->block);
	finding->command = finding->device ? NULL : "offcpu --state disk";
	return part_stands_out(facts, finding, PART_DISK);
}

static void word(const struct wording *wording)
{
	const struct block_summary *device = wording->finding->device;

	if (say_share(wording))
		say(wording, " waiting for the disk.");
	else
		say(wording, "Waited %s for the disk.",
		    duration(wording, wording->finding->total_ns));
	if (device)
		say(wording, " %s took %s at the median and %s at worst for its %s %s request%s.",
		    device->device, duration(wording, histogram_percentile(&device->latency, 50)),
		    duration(wording, device->latency.max_ns),
		    format_count(device->latency.count).text, block_op_names[device->op],
		    plural(device->latency.count));
	if (wording->facts->target->block.throttled)
		say(wording, " An I/O limit held requests back before they reached the device.");
	say_stuck(wording, "");
}

const struct rule disk_rule = {
	.name = "disk_wait",
	.cause = CAUSE_DISK,
	.meaning = "It waits for the disk, or for an I/O limit.",
	.find = find,
	.word = word,
	.command = "block-latency",
};

#include <sys/param.h>

#include "diagnosis/frame_names.h"
#include "diagnosis/rule.h"

#define MIN_PERCENT_OF_CPU 30
#define MIN_PERCENT_OF_INTERVAL 15

struct collector {
	const char *runtime, *remedy;
	/* Its functions; and its threads, for a runtime whose symbols are stripped. */
	const char *const *functions, *const *threads;
	/* Where one of the program's threads works or waits for it. */
	const char *const *pauses;
};

static const struct collector collectors[] = {
	{ "Go", "raise GOMEMLIMIT or GOGC, or allocate less",
	  NAMES("runtime.gcBgMarkWorker*", "runtime.gcAssistAlloc*", "runtime.gcDrain*",
		"runtime.gcStart*", "runtime.gcMark*", "runtime.bgsweep", "runtime.sweepone",
		"runtime.bgscavenge"),
	  NAMES(NULL),
	  NAMES("runtime.gcAssistAlloc*", "runtime.gcStart*", "runtime.gcMarkTermination*") },
	{ "Java", "raise the heap's size with -Xmx, or allocate less",
	  NAMES("VM_G1*::doit", "VM_GenCollect*::doit", "VM_Serial*::doit", "VM_Parallel*::doit",
		"VM_Shenandoah*::doit", "ConcurrentGCThread::run"),
	  NAMES("GC Thread#*", "G1 *", "ZWorker*", "ZDriver*", "Shenandoah *", "ParGC Thread*"),
	  NAMES("VM_G1*::doit", "VM_GenCollect*::doit", "VM_Serial*::doit", "VM_Parallel*::doit",
		"VM_Shenandoah*::doit") },
	{ "JavaScript", "raise --max-old-space-size, or allocate less",
	  NAMES("v8::internal::Heap::CollectGarbage*", "v8::internal::*MarkCompact*",
		"v8::internal::Scavenge*", "v8::internal::ConcurrentMarking::*",
		"v8::internal::IncrementalMarking*", "v8::internal::Sweeper::*",
		"v8::internal::PageEvacuationJob::*", "v8::internal::PointersUpdatingJob::*"),
	  NAMES(NULL),
	  NAMES("v8::internal::Heap::CollectGarbage*", "v8::internal::IncrementalMarking::Step*") },
};

static const struct collector *collector_of(const struct facts *facts,
					    const struct stack_count *stack)
{
	for (size_t i = 0; i < COUNT_OF(collectors); i++)
		if (is_one_of(stack->comm, collectors[i].threads) ||
		    in_program(&facts->trace->code, stack, collectors[i].functions))
			return &collectors[i];
	return NULL;
}

static bool is_collecting(const struct facts *facts, const struct stack_count *stack)
{
	return collector_of(facts, stack);
}

/* The JVM stops the threads that allocate, and the others at their next safepoint. */
static bool is_stopped(const struct facts *facts, const struct stack_count *stack)
{
	return in_program(&facts->trace->code, stack,
			  NAMES("MemAllocator::*", "*CollectedHeap::mem_allocate*",
				"ParallelScavengeHeap::*mem_allocate*",
				"SafepointSynchronize::block", "SafepointMechanism::process*",
				"runtime.gcParkAssist"));
}

static bool find(const struct facts *facts, struct finding *finding)
{
	uint64_t samples = facts->target->profile.samples;

	finding_add_samples(facts, finding, is_collecting);
	if (!reaches(finding->samples, samples, MIN_PERCENT_OF_CPU) ||
	    !reaches(finding->total_ns, facts->interval_ns, MIN_PERCENT_OF_INTERVAL))
		return false;
	finding->remedy = collector_of(facts, finding->stack)->remedy;
	finding_add_waits(facts, finding, is_stopped);
	return delay_stands_out(facts, finding);
}

static uint64_t weight_in_pauses(const struct facts *facts, const struct profile *profile,
				 const struct collector *collector)
{
	uint64_t weight = 0;

	table_for_each(struct stack_count, stack, &profile->stacks)
		if (in_program(&facts->trace->code, stack, collector->pauses))
			weight += stack->count;
	return weight;
}

static void word(const struct wording *wording)
{
	const struct facts *facts = wording->facts;
	const struct traced_target *target = facts->target;
	const struct collector *collector = collector_of(facts, wording->finding->stack);
	uint64_t paused_ns = weight_in_pauses(facts, &target->waits, collector) +
			     weight_in_pauses(facts, &target->goroutines, collector) +
			     scaled(facts->threads.parts_ns[PART_RUNNING],
				    weight_in_pauses(facts, &target->profile, collector),
				    target->profile.samples);

	if (say_share(wording))
		say(wording, " on garbage collection. %s's collector", collector->runtime);
	else
		say(wording, "%s's garbage collection", collector->runtime);
	say(wording, " takes %s of the CPU time",
	    format_percent(wording->finding->samples, target->profile.samples).text);
	if (paused_ns)
		say(wording, ", and its pauses held the program up for %s in %s",
		    duration(wording, paused_ns), duration(wording, facts->interval_ns));
	say(wording, ". Its heap is too small, or it allocates too fast.");
	if (reaches(facts->requests.parts_ns[PART_LOCK] + facts->requests.parts_ns[PART_STALLED],
		    facts->requests.total_ns, 25))
		say(wording,
		    " A thread that is stopped for it counts as stalled, or as waiting for a lock.");
}

const struct rule collector_rule = {
	.name = "garbage_collection",
	.cause = CAUSE_CPU,
	.meaning = "The garbage collector of Go, Java or Node.js takes much of its CPU time.",
	.find = find,
	.word = word,
	.command = "profile",
	.refines = RULES(&cpu_rule, &quota_rule, &lock_rule, &stalled_rule),
};

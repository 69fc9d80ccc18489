/* The probes, each of which is the source of some types of record. */
#pragma once

enum probe_kind {
	PROBE_PROFILE,
	PROBE_SYSCALL,
	PROBE_BLOCK,
	PROBE_STAT,
	PROBE_OFFCPU,
	PROBE_RUNQ,
	PROBE_LIMITS,
	PROBE_COMMAND_LINES,
	PROBE_NET,
	PROBE_EXITS,
	PROBE_COUNT,
};

/* A set of probes has one bit for each. */
#define PROBE_BIT(kind) (1U << (kind))

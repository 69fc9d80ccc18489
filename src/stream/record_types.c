#include "stream/record_types.h"

static enum record_role role_of_advice(const void *body)
{
	return ((const struct advice_record *)body)->topic <= ADVICE_ON_FILE ? ROLE_DEFINITION
									     : ROLE_EVENT;
}

static enum record_role role_of_open_call(const void *body)
{
	return ((const struct open_call_record *)body)->has_returned ? ROLE_EVENT : ROLE_SNAPSHOT;
}

static enum record_role role_of_time(const void *body)
{
	return ((const struct time_record *)body)->kind == TIME_THREAD ? ROLE_SNAPSHOT : ROLE_EVENT;
}

static bool drop_open_waits(void *body)
{
	struct wait_record *wait = body;

	wait->open = 0;
	return wait->total_ns || wait->ended;
}

static enum record_role role_of_exchanges(const void *body)
{
	uint16_t kind = ((const struct exchanges_record *)body)->kind;

	return kind == EXCHANGE_OPEN || kind == EXCHANGE_UNREAD ? ROLE_SNAPSHOT : ROLE_EVENT;
}

static bool drop_queued(void *body)
{
	((struct listener_record *)body)->queued = 0;
	return true;
}

#define BODY(name) .body_size = sizeof(struct name##_record)
#define GROWN(name, field) BODY(name), .first_body_size = offsetof(struct name##_record, field)
#define OF(probe) .probes = PROBE_BIT(PROBE_##probe)

// clang-format off
static const struct record_traits types[RECORD_TYPE_END] = {
	[RECORD_CONTENTS]	= { BODY(contents), .role = ROLE_DEFINITION },
	[RECORD_FILTERS]	= { BODY(filters), .role = ROLE_DEFINITION },
	[RECORD_START]		= { GROWN(start, traits), .role = ROLE_DEFINITION, .redaction = REDACT_NOTHING },
	[RECORD_INTERVAL]	= { BODY(interval), .role = ROLE_SIGNAL, .redaction = REDACT_NOTHING },
	[RECORD_GAP]		= { BODY(gap), .role = ROLE_SIGNAL },
	[RECORD_LOST]		= { BODY(lost), .redaction = REDACT_NOTHING },

	[RECORD_TARGET]		= { BODY(target), .role = ROLE_DEFINITION, .subject = SUBJECT_TARGET, .introduces = true,
				    .redaction = REDACT_TARGET },
	[RECORD_TARGET_STATE]	= { BODY(target_state), .role = ROLE_DEFINITION, .subject = SUBJECT_TARGET,
				    .redaction = REDACT_NOTHING },
	[RECORD_ADVICE]		= { BODY(advice), .role_of = role_of_advice, .subject = SUBJECT_TARGET, .is_remark = true,
				    .redaction = REDACT_NOTHING },
	[RECORD_MOVE]		= { BODY(move), .subject = SUBJECT_THREAD, .redaction = REDACT_NOTHING },
	[RECORD_COMMAND_LINE]	= { BODY(command_line), .subject = SUBJECT_THREAD, .is_remark = true },

	[RECORD_FILE]		= { BODY(file), .role = ROLE_DEFINITION, .subject = SUBJECT_FILE, .introduces = true,
				    .redaction = REDACT_NOTHING },
	[RECORD_STORED]		= { BODY(stored), .role = ROLE_DEFINITION, .subject = SUBJECT_FILE },
	[RECORD_FRAME]		= { GROWN(frame, role), .role = ROLE_DEFINITION, .subject = SUBJECT_FRAME, .introduces = true,
				    .redaction = REDACT_NOTHING },
	[RECORD_NAME]		= { BODY(name), .role = ROLE_DEFINITION, .subject = SUBJECT_FRAME, .redaction = REDACT_NOTHING },
	[RECORD_SOURCE]		= { BODY(source), .role = ROLE_DEFINITION, .subject = SUBJECT_FRAME, .redaction = REDACT_NOTHING },
	[RECORD_CODE_ENDED]	= { BODY(code_ended), .role = ROLE_SIGNAL, .tail = TAIL_FRAMES, .redaction = REDACT_NOTHING },

	[RECORD_SAMPLE]		= { BODY(sample), OF(PROFILE), .subject = SUBJECT_THREAD, .tail = TAIL_FRAMES,
				    .redaction = REDACT_NOTHING },
	[RECORD_SAMPLES_TAKEN]	= { BODY(samples_taken), OF(PROFILE), .redaction = REDACT_NOTHING },

	[RECORD_CALLS]		= { BODY(calls), OF(SYSCALL), .subject = SUBJECT_THREAD, .redaction = REDACT_NOTHING },
	[RECORD_OPEN_CALL]	= { BODY(open_call), OF(SYSCALL), .role_of = role_of_open_call, .subject = SUBJECT_THREAD,
				    .redaction = REDACT_NOTHING },
	[RECORD_SLOW_CALL]	= { BODY(slow_call), OF(SYSCALL), .subject = SUBJECT_THREAD, .tail = TAIL_FRAMES,
				    .redaction = REDACT_NOTHING },

	[RECORD_BLOCK_IO]	= { BODY(block_io), OF(BLOCK), .subject = SUBJECT_THREAD, .redaction = REDACT_NOTHING },
	[RECORD_OPEN_REQUEST]	= { BODY(open_request), OF(BLOCK), .role = ROLE_SNAPSHOT, .subject = SUBJECT_THREAD,
				    .redaction = REDACT_NOTHING },

	[RECORD_COUNTER]	= { BODY(counter), OF(STAT), .role = ROLE_DEFINITION, .redaction = REDACT_NOTHING },
	[RECORD_COUNT]		= { BODY(count), OF(STAT), .subject = SUBJECT_THREAD, .redaction = REDACT_NOTHING },

	[RECORD_WAIT]		= { GROWN(wait, open_ns), OF(OFFCPU), .drop_snapshot = drop_open_waits, .subject = SUBJECT_THREAD,
				    .tail = TAIL_FRAMES, .redaction = REDACT_NOTHING },
	[RECORD_WAKE]		= { BODY(link), OF(OFFCPU), .subject = SUBJECT_THREAD, .tail = TAIL_FRAMES,
				    .redaction = REDACT_PARTY },
	[RECORD_LOCK_OWNER]	= { BODY(link), OF(OFFCPU), .role = ROLE_SNAPSHOT, .subject = SUBJECT_THREAD,
				    .tail = TAIL_FRAMES, .redaction = REDACT_PARTY },
	[RECORD_GOROUTINES]	= { BODY(goroutines), OF(OFFCPU), .subject = SUBJECT_THREAD, .tail = TAIL_FRAMES,
				    .redaction = REDACT_NOTHING },

	[RECORD_TIME]		= { BODY(time), OF(RUNQ), .role_of = role_of_time, .subject = SUBJECT_THREAD,
				    .redaction = REDACT_NEIGHBOUR },
	[RECORD_BEHIND_OWN]	= { BODY(behind_own), OF(RUNQ), .subject = SUBJECT_THREAD, .redaction = REDACT_NOTHING },

	[RECORD_LIMIT]		= { GROWN(limit, period_ns), OF(LIMITS), .subject = SUBJECT_TARGET, .redaction = REDACT_CGROUP_PATH },
	[RECORD_EXITS]		= { BODY(exits), OF(EXITS), .subject = SUBJECT_THREAD, .redaction = REDACT_NOTHING },
	[RECORD_BAD_CLOSE]	= { BODY(bad_close), OF(LIMITS), .subject = SUBJECT_THREAD, .redaction = REDACT_NOTHING },

	[RECORD_EXCHANGES]	= { BODY(exchanges), OF(NET), .role_of = role_of_exchanges, .subject = SUBJECT_THREAD,
				    .redaction = REDACT_PEER },
	[RECORD_NET_TOTALS]	= { BODY(net_totals), OF(NET), .subject = SUBJECT_THREAD, .redaction = REDACT_PEER },
	[RECORD_LISTENER]	= { BODY(listener), OF(NET), .drop_snapshot = drop_queued, .subject = SUBJECT_THREAD,
				    .redaction = REDACT_PEER },
	[RECORD_SLOW_EXCHANGE]	= { BODY(slow_exchange), OF(NET), .subject = SUBJECT_THREAD, .redaction = REDACT_PEER },
	[RECORD_DNS]		= { BODY(dns), OF(NET), .subject = SUBJECT_THREAD, .redaction = REDACT_PEER },
};
// clang-format on

const struct record_traits *record_traits_of(unsigned int type)
{
	return &types[type < RECORD_TYPE_END ? type : 0];
}

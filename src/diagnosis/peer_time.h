/* What the rules on peers share: how long a target has waited for one, and what for. */
#pragma once

#include "diagnosis/rule.h"

enum peer_delay {
	DELAY_IN_PEER,
	DELAY_BY_NAGLE,
	DELAY_BY_RETRANSMITS,
	DELAY_IN_DNS,
};

/* In all of its calls and connects, within the interval. */
uint64_t peer_time_ns(const struct facts *facts, const struct net_endpoint *peer);
/* Fills in the peer that took longest among those with this delay, and says if it stands out. */
bool find_worst_peer(const struct facts *facts, struct finding *finding, enum peer_delay delay);
/* Starts a sentence that goes on with the peer: "... waiting for ". */
void say_waiting_for(const struct wording *wording);
uint64_t failures_of(const struct net_endpoint *peer, const char *error);

/* What the network probe counts. The stream has these numbers too. */
#pragma once

enum net_protocol {
	PROTOCOL_TCP,
	PROTOCOL_UDP,
	PROTOCOL_UNIX,
	PROTOCOL_COUNT,
};

/* An exchange is a request to a listener, or a call to a peer. Each kind is a histogram. */
enum exchange_kind {
	EXCHANGE_ANSWERED,
	/* The ages, at the end of an interval, of those with no answer; or that were not even read.
	 */
	EXCHANGE_OPEN,
	EXCHANGE_UNREAD,
	/* How long each connect took that failed. */
	EXCHANGE_FAILED,
	/* Calls that an answer followed, though they began before what seemed to be its request. */
	EXCHANGE_OUTLASTED,
	EXCHANGE_KIND_COUNT,
};

/* Sums for one listener or peer. They fill one cell, so there is no room for another. */
enum net_total {
	NET_BYTES_SENT,
	NET_BYTES_RECEIVED,
	/* Of the answered exchanges, within the trace. For a request it starts at its last byte. */
	NET_TIME_NS,
	/* For how long requests or replies had arrived before the program read them. */
	NET_UNREAD_NS,
	/* Exchanges in which one side went on after a pause, so that their times may be too short.
	 */
	NET_OUT_OF_TURN,
	NET_NAGLE_NS,
	NET_CONNECTS,
	NET_CONNECT_NS,
	NET_RETRANSMITS,
	/* Of the calls and connects, the time until their last retransmit. */
	NET_RETRANSMIT_NS,
	NET_RESETS,
	/* Exchanges whose socket was closed after a long wait, with no answer. */
	NET_ABANDONED,
	NET_ABANDONED_NS,
	/* Of the calls to a peer, the time that a request was waiting for. Only for `why`. */
	NET_FOR_REQUESTS_NS,
	NET_RTT_SUM_NS,
	NET_RTT_SAMPLES,
	NET_TOTAL_COUNT,
};

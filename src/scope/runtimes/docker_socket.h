/* Asks Docker's daemon, where its files are out of reach. An answer is collected over many rounds.
 */
#pragma once

#include "scope/runtimes/state_files.h"

/* All zeros is one that has asked nothing. */
struct docker_socket {
	/* From an id to a state_file with its description. */
	struct table containers;
	ARRAY(char *) ids_to_inspect;
	bool is_asking;
	int fd;
	ARRAY(char) answer;
	uint64_t deadline_ns, next_listing_ns;
	char *problem; /* or NULL */
};

/* Adds what the daemon has said so far to the round. Only if `may_wait` does it ever block. */
void docker_socket_scan(struct docker_socket *docker, struct state_files *files, bool may_wait);
/* Returns whether it had anything to forget. It may be used again. */
bool docker_socket_release(struct docker_socket *docker);

/* Tells whether a process still has the same code at an address. Runs in the opener. */
#pragma once

#include "isolation/protocol.h"

void fingerprints_take(const struct fingerprint_request *request, struct fingerprint_reply *reply);

#pragma once

#include "scope/runtimes/state_files.h"

/*
 * Makes the list anew from the sightings of a round. Returns whether one was held back for want of
 * its name, so that the list must be made again even if no file changes.
 */
bool sightings_merge(const struct state_files *files, struct table *processes,
		     struct containers *containers);

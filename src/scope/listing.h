#pragma once

#include "scope/containers.h"
#include "stream/writer.h"

/* Writes a target's record, with its labels after its other strings, and then its state. */
void container_put(const struct containers *containers, const struct container *container,
		   const struct cgroup_layout *layout, struct stream *stream);

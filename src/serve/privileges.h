#pragma once

#include "base/error.h"

/* Gives up, for good and for all children too, each capability that a server does not need. */
int privileges_shed(struct error *err);

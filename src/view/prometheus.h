#pragma once

#include <stdio.h>

#include "model/metrics.h"

/* In Prometheus' text format, version 0.0.4. */
void view_prometheus(const struct metrics *metrics, FILE *file);

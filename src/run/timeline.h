/* One time axis for all nodes: the ticks of the first. The others are placed on it by their wall
 * clocks, so they are as well aligned as those are. */
#pragma once

#include "run/run.h"

double timeline_ticks_per_second(const struct run *run);

/* What to add to a node's ticks at that moment. */
int64_t timeline_offset(const struct run *run, uint32_t node, uint64_t ticks);

/* The date of a moment on the axis, in nanoseconds since 1970. */
uint64_t timeline_wall_ns(const struct run *run, uint64_t ticks);

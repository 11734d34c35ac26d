/* One line of the output of `perf stat -x` or `-j`. */
#pragma once

#include "base/error.h"

struct stat_row {
    char *event, *unit;
    char *place;  /* a CPU, a socket or a thread; "" for all of them */
    double time;  /* the end of its interval; NaN if it is for the whole run */
    double value; /* NaN if it was not counted */
    double running_ns, percent;
};

/* Returns 1, 0 for a line that is meant to hold no count, or -1 for any other. Overwrites the
 * line. The row is to be freed in each case. */
int stat_row_parse(char *line, struct stat_row *row);
void stat_row_free(struct stat_row *row);

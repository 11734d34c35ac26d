/* The counts in the output of `perf stat -x` or `-j`. */
#pragma once

#include "base/error.h"
#include "base/intern.h"

/* An event's sums over all places and intervals, in the units that a run counts in. */
struct stat_total {
    double count, running_ns;
    double instances; /* in one interval */
    double missed;    /* the largest share of a row's time for which perf had to scale up */
};

/* Zeroed, it is empty. */
struct stat_counts {
    struct intern names; /* in lower case */
    VECTOR(struct stat_total) totals;
    double seconds; /* NaN if the output does not tell */
};

/* "-" is the standard input. Says which lines it had to leave out. */
int stat_counts_read(struct stat_counts *counts, const char *path, struct error *error);

/* Adds the names that eqn files have for some events. */
void stat_counts_add_eqn_names(struct stat_counts *counts);

/* Letter case does not matter. Returns NULL if the event is not there. */
const struct stat_total *stat_counts_find(const struct stat_counts *counts, const char *event);
void stat_counts_free(struct stat_counts *counts);

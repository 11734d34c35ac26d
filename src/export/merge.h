/* Turns a run's logs into its trace and its summary file. */
#pragma once

#include "analysis/summary.h"

/* A run, surveyed and summed up. */
struct results {
    struct run run;
    struct symbols symbols;
    struct summary summary;
};

/* The struct must not move. On failure there is nothing to close. */
int results_open(struct results *results, const char *folder, struct error *error);
void results_close(struct results *results);

/* Both return 1 with `results` open if they merged the run, 0 if that is left to another process,
 * and -1 on failure. */

/* Starts from the logs alone. */
int merge_all(const char *folder, struct results *results, struct error *error);

/* What each rank does as it ends: converts its own log, and merges if it is the last to do so. */
int merge_own_part(const char *folder, uint32_t rank, struct results *results, struct error *error);

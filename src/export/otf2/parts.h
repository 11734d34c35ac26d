/* Each rank's converted events wait in the run's work folder until they are gathered. */
#pragma once

#include "export/otf2/local.h"
#include "run/run.h"

/* Converts the rank. Whether or not that works, the rank is then marked as tried. */
int part_convert(const struct run *run, const struct run_rank *rank, struct error *error);
bool part_was_tried(const struct run *run, uint32_t rank);

/* False if the rank has not been converted. Free `local` either way. */
bool part_load(const struct run *run, uint32_t rank, struct local_rank *local);
char *part_folder(const struct run *run, uint32_t rank);

/* Removes the parts of the run's ranks, and the work folder if that leaves it empty. */
void parts_remove(const struct run *run);

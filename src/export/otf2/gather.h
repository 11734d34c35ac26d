/* Makes one archive of the ranks' parts. */
#pragma once

#include "run/symbols.h"

/* Converts the ranks that have no part yet, uses the parts up, and replaces the run's archive once
 * the new one is whole. Records that turn out to be lost add a notice to the run. */
int gather_archive(struct run *run, struct symbols *symbols, struct error *error);

/* Converts one rank's records to OTF2 event files, with local numbers and the node's own times. */
#pragma once

#include "export/otf2/local.h"

/* The files end up in a private archive in `folder`. Free `local` either way. */
int events_convert(const struct rank_log *log, const char *folder, struct local_rank *local,
                   struct error *error);

/* The path of a thread's event file in the archive in `folder`. */
char *events_path(const char *folder, uint32_t rank, uint32_t thread);

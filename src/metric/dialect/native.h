/* ranktrace's own definition files; doc/metrics.md describes them. */
#pragma once

#include "metric/catalog.h"

/* Overwrites `text`. Each fault adds "FILE:LINE: cause" to `mistakes`. */
void native_read(struct catalog *catalog, const char *file, char *text, string_list *mistakes);

/* From files and folders to definitions. */
#pragma once

#include "metric/catalog.h"

/* Loads a file, or the *.metrics files of a folder. Each fault adds a line to `mistakes` and
 * costs that entry, or that file if it cannot be read. */
void catalog_load(struct catalog *catalog, const char *path, string_list *mistakes);
void catalog_load_built_in(struct catalog *catalog, const char *folder, string_list *mistakes);

/* The parts of the PerfSpect reader; doc/formats/perfspect.md describes the format. */
#pragma once

#include "metric/dialect/dialect.h"

#define PERFSPECT "perfspect"
#define PERFSPECT_NO_FIXED "_nofixedtma"

bool perfspect_is_events(const char *text);
bool perfspect_is_metrics(const char *text);
bool perfspect_is_latencies(const char *text);

/* Adds the events' names to `declared`. May overwrite `text`. */
void perfspect_read_events(struct loader *loader, const char *path, char *text,
                           struct intern *declared);

/* `declared` is empty if there is no event file. Returns whether retire latencies are used. */
bool perfspect_read_metrics(struct loader *loader, const char *path, const char *text,
                            const struct intern *declared);
void perfspect_read_latencies(struct loader *loader, const char *path, const char *text);

/* The processor that a file is named for, as "gnr" of "x/gnr_nofixedtma.txt". */
char *perfspect_model_of(const char *path);

/* Whether that is a processor that we know, and this machine has another. */
bool perfspect_is_other_model(const struct platform *platform, const char *model);

/* Returns false if the folder has none of PerfSpect's metric files. Otherwise *path is this
 * machine's, or NULL. */
bool perfspect_choose(const struct platform *platform, const char *folder, char **path);

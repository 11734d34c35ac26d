/* What a run's logs say beyond their totals: who waited for whom, how efficient the run was, and
 * what it sent. doc/analysis.md has the definitions. */
#pragma once

#include "analysis/efficiency.h"
#include "analysis/file_io.h"
#include "analysis/traffic.h"
#include "analysis/waits.h"
#include "run/replay.h"
#include "run/timeline.h"

enum analysis_depth {
    ANALYSIS_TOTALS,   /* reads no records */
    ANALYSIS_IF_QUICK, /* replays a trace unless that would hold up the end of a job */
    ANALYSIS_FULL,
};

struct analysis {
    const struct summary *summary;

    /* Without a replay this says why, in words for the user. Then `waits`, `traffic` and
     * `matching` are unknown, not zero. After a replay it is NULL. */
    const char *no_replay;

    struct waits waits;
    struct traffic traffic;
    struct matching matching;
    double coverage; /* the part of the time in computation and MPI that the replay saw */
    struct efficiencies efficiencies;
    struct file_io file_io;
};

/* The summary must outlive the analysis. A replay aligns the run's clocks, unless timeline_align
 * has been called, and may add notices to the run. */
void analysis_build(struct analysis *analysis, const struct summary *summary,
                    enum analysis_depth depth);
void analysis_free(struct analysis *analysis);

/* Whether the run's limits have left something out of the trace. */
static inline bool analysis_is_limited(const struct analysis *analysis)
{
    return omissions_exist(&analysis->summary->run->omissions);
}

/* Whether waits of so many seconds in all are a result. That a limited trace has none in some place
 * says nothing: it may not have the place. */
static inline bool analysis_knows_waits(const struct analysis *analysis, double seconds)
{
    return !analysis->no_replay && (seconds > 0 || !analysis_is_limited(analysis));
}

/* Whether some waits could not be measured, so that those given are lower bounds. */
static inline bool analysis_is_partial(const struct analysis *analysis)
{
    return analysis->matching.is_partial;
}

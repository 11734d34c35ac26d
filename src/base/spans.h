/* Some of a job's ranks, and a stretch of its time, as users write them. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/vector.h"

#define RANK_SPAN_OPEN UINT32_MAX

struct rank_span {
    uint32_t first, last, stride; /* `last` is RANK_SPAN_OPEN for the job's last */
};

typedef VECTOR(struct rank_span) rank_spans;

/* The errors of both begin with "wants" or with the text, to follow an option's name. */

/* Appends those of "0-3,7", "0-63:8" or "16-". */
int rank_spans_parse(rank_spans *spans, const char *text, struct error *error);
bool rank_spans_have(const rank_spans *spans, uint32_t rank);

/* "1.5:2", ":300ms" or "10m:", in seconds. Without an end, *to is infinite. */
int time_span_parse(const char *text, double *from, double *to, struct error *error);

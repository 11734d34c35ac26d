/* Sums of time and counts over any set of regions and threads. Metrics are computed from the sums,
 * never from other metrics' values. */
#pragma once

#include "counter/layout.h"

/* Times are CPU seconds. */
struct count_sum {
    double value;
    double missed_seconds; /* for which the event was not on a counter */
    double unseen_seconds; /* the part of that which `value` has not been scaled up for */
    bool known;
};

struct tally {
    uint64_t calls, sent, received;
    double seconds, cpu_seconds;
    double mpi_seconds;     /* of a user region */
    struct count_sum *sums; /* one for each column; NULL while nothing has been added */
};

/* Tallies hold only the events of a sheet that were counted. */
struct columns {
    const struct sheet *sheet;
    VECTOR(uint32_t) entries;
};

void columns_open(struct columns *columns, const struct sheet *sheet);
void tally_add(struct tally *tally, const struct tally *more, const struct columns *columns);
void tally_free(struct tally *tally);

/* Every event and metric of the sheet, by its place. */
struct readout {
    double *values;    /* NaN is unknown */
    double *coverages; /* below 1, the value is an estimate */
};

void readout_open(struct readout *readout, const struct sheet *sheet);
void readout_compute(struct readout *readout, const struct tally *tally,
                     const struct columns *columns);
void readout_close(struct readout *readout);

static inline double readout_value(const struct readout *readout, size_t entry)
{
    return readout->values[SHEET_BUILTINS + entry];
}

static inline double readout_coverage(const struct readout *readout, size_t entry)
{
    return readout->coverages[SHEET_BUILTINS + entry];
}

bool readout_is_estimate(const struct readout *readout, size_t entry);

/* What the rules behind the findings share. Seconds are summed over the ranks. */
#pragma once

#include "analysis/answers.h"
#include "analysis/figure.h"
#include "analysis/region_index.h"

/* What a finding needs to have at stake, as a part of the run. */
#define LEAST_SHARE 0.10

struct call_site {
    const struct region *function, *site;
    bool is_explained; /* a finding has taken all of its time */
};

/* No second is to be blamed twice, so the rules run from the deepest cause to the shallowest, and
 * each claims what it explains. */
struct inquiry {
    const struct answers *answers;
    const struct summary *summary;
    const struct waits *waits; /* NULL without a replay */
    double seconds;            /* between MPI_Init and MPI_Finalize */
    VECTOR(struct call_site) sites;
    struct map claimed; /* causes of waits, by region and rank */
    bool lost_cpus;     /* a finding says that ranks did not have their CPUs */
    struct readout readout;
    finding_list findings;
};

bool inquiry_matters(const struct inquiry *inquiry, double seconds, double least_share);

/* The percentage of the run, without decimals. */
struct figure inquiry_share(const struct inquiry *inquiry, double seconds);

/* Takes over `text`. The result is valid until the next finding is added. */
struct finding *inquiry_add(struct inquiry *inquiry, enum finding_kind kind, double seconds,
                            const struct region *region, char *text);
void finding_cite(struct finding *finding, const char *name, double value);

/* The seconds that others waited for a rank in a region; either may be given as any. */
#define ANY_RANK UINT32_MAX
double inquiry_open_waits(const struct inquiry *inquiry, const struct region_waits *waits,
                          const struct region *cause, uint32_t rank);
bool inquiry_is_claimed(const struct inquiry *inquiry, const struct wait_cause *cause);
void inquiry_claim_cause(struct inquiry *inquiry, const struct wait_cause *cause);
void inquiry_claim(struct inquiry *inquiry, const struct region *cause, uint32_t rank);

/* The waits at a call site: all of them, and those that a finding has claimed. */
double inquiry_waits_at(const struct inquiry *inquiry, const struct call_site *site);
double inquiry_claimed_at(const struct inquiry *inquiry, const struct call_site *site);

/* An event's count or a metric's value; NaN if the run lacks it. */
double inquiry_value(struct inquiry *inquiry, const struct tally *tally, enum sheet_kind kind,
                     const char *name);

/* The time of a rank's MPI-calling threads in a region. */
struct stay {
    double seconds;
    double blocked;   /* asleep, or waiting for a device */
    double preempted; /* the rest of the time off the CPU */
};

struct stay inquiry_stay(const struct inquiry *inquiry, const struct region *region, uint32_t rank);

/* "rank 3" or "rank 3 (on node2)". The caller frees it. */
char *inquiry_rank_text(const struct inquiry *inquiry, uint32_t rank);

/* The rules, in their order. */
void find_file_io(struct inquiry *inquiry);
void find_lost_cpus(struct inquiry *inquiry);
void find_slow_node(struct inquiry *inquiry);
void find_imbalance(struct inquiry *inquiry);
void find_polling(struct inquiry *inquiry);
void find_waiting(struct inquiry *inquiry);
void find_small_messages(struct inquiry *inquiry);
void find_transfer(struct inquiry *inquiry);
void find_stalls(struct inquiry *inquiry);

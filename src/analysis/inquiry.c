#include "analysis/inquiry.h"

#include <math.h>
#include <stdio.h>

#include "base/memory.h"

bool inquiry_matters(const struct inquiry *inquiry, double seconds, double least_share)
{
    /* Anything shorter can be one turn of the scheduler. */
    const double least_seconds = 0.02;

    return seconds >= least_share * inquiry->seconds &&
           seconds >= least_seconds * (double)inquiry->summary->ranks.count;
}

struct figure inquiry_share(const struct inquiry *inquiry, double seconds)
{
    struct figure figure;

    snprintf(figure.text, sizeof figure.text, "%.0f%%", 100 * fmin(seconds / inquiry->seconds, 1));
    return figure;
}

struct finding *inquiry_add(struct inquiry *inquiry, enum finding_kind kind, double seconds,
                            const struct region *region, char *text)
{
    struct finding *finding = vector_add(&inquiry->findings);

    seconds = fmin(seconds, inquiry->seconds);
    *finding = (struct finding){
        .kind = kind,
        .seconds = seconds / (double)inquiry->summary->ranks.count,
        .share = seconds / inquiry->seconds,
        .text = text,
        .advice = finding_kind_advice(kind),
        .region = region,
        .rank = -1,
    };
    if (region)
        finding->place = region->place ? region->place : region->end_place;
    if (*text >= 'a' && *text <= 'z')
        *text = (char)(*text - 'a' + 'A');
    return finding;
}

void finding_cite(struct finding *finding, const char *name, double value)
{
    if (!isnan(value))
        vector_push(&finding->evidence, (struct evidence){name, value});
}

static bool matches(const struct wait_cause *cause, const struct region *region, uint32_t rank)
{
    return (!region || cause->region == region) && (rank == ANY_RANK || cause->rank == rank);
}

bool inquiry_is_claimed(const struct inquiry *inquiry, const struct wait_cause *cause)
{
    /* No rule is to explain what has no known cause. */
    return cause->rank == RANK_NONE ||
           map_get(&inquiry->claimed, (uintptr_t)cause->region, cause->rank);
}

double inquiry_open_waits(const struct inquiry *inquiry, const struct region_waits *waits,
                          const struct region *cause, uint32_t rank)
{
    double seconds = 0;

    vector_each (each, &waits->causes)
        if (matches(each, cause, rank) && !inquiry_is_claimed(inquiry, each))
            seconds += each->seconds;
    return seconds;
}

void inquiry_claim_cause(struct inquiry *inquiry, const struct wait_cause *cause)
{
    map_set(&inquiry->claimed, (uintptr_t)cause->region, cause->rank, inquiry);
}

void inquiry_claim(struct inquiry *inquiry, const struct region *cause, uint32_t rank)
{
    if (inquiry->waits)
        vector_each (each, &inquiry->waits->all.causes)
            if (matches(each, cause, rank))
                inquiry_claim_cause(inquiry, each);
}

double inquiry_waits_at(const struct inquiry *inquiry, const struct call_site *site)
{
    return inquiry->waits ? wait_times_sum(&waits_in(inquiry->waits, site->site)->total) : 0;
}

double inquiry_claimed_at(const struct inquiry *inquiry, const struct call_site *site)
{
    if (!inquiry->waits)
        return 0;
    return inquiry_waits_at(inquiry, site) -
           inquiry_open_waits(inquiry, waits_in(inquiry->waits, site->site), NULL, ANY_RANK);
}

double inquiry_value(struct inquiry *inquiry, const struct tally *tally, enum sheet_kind kind,
                     const char *name)
{
    const double least_coverage = 0.01;
    int entry = sheet_find(&inquiry->summary->run->sheet, kind, name);

    if (entry < 0)
        return NAN;
    readout_compute(&inquiry->readout, tally, &inquiry->summary->columns);
    return readout_coverage(&inquiry->readout, (size_t)entry) < least_coverage
               ? NAN
               : readout_value(&inquiry->readout, (size_t)entry);
}

/* Sleep is measured in long visits only. To lose the CPU makes a visit long, so time off the CPU in
 * a short one is sleep as well. */
static double preempted_seconds(const struct summary *summary, const struct region *region,
                                const struct tally *tally)
{
    double off_cpu = fmax(tally->seconds - tally->cpu_seconds, 0);
    bool is_measured = region->kind == REGION_COMPUTE && summary->compute.total.io_seconds > 0;

    return is_measured ? fmax(fmin(off_cpu, tally->io_seconds) - tally->blocked_seconds, 0)
                       : off_cpu;
}

struct stay inquiry_stay(const struct inquiry *inquiry, const struct region *region, uint32_t rank)
{
    size_t at = rank == ANY_RANK ? 0 : shares_find_rank(&region->threads, rank);
    struct stay stay = {0};

    for (; at < region->threads.count; at++) {
        const struct tally *tally = &region->threads.items[at].tally;

        if (rank != ANY_RANK && region->threads.items[at].rank != rank)
            break;

        double preempted = preempted_seconds(inquiry->summary, region, tally);

        stay.seconds += tally->seconds;
        stay.preempted += preempted;
        stay.blocked += fmax(tally->seconds - tally->cpu_seconds - preempted, 0);
    }
    return stay;
}

char *inquiry_rank_text(const struct inquiry *inquiry, uint32_t rank)
{
    const struct run *run = inquiry->summary->run;

    return run->nodes.count > 1 ? mem_printf("rank %u (on %s)", rank,
                                             run->nodes.items[run_find_rank(run, rank)->node].host)
                                : mem_printf("rank %u", rank);
}

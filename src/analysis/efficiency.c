#include "analysis/efficiency.h"

#include <math.h>

struct rank_time {
    uint32_t rank;
    double seconds, useful_seconds;
};

typedef VECTOR(struct rank_time) rank_times;

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : NAN;
}

/* Threads come by rank. */
static void offer_thread(rank_times *times, struct rank_time thread)
{
    struct rank_time *last = times->count ? &times->items[times->count - 1] : NULL;

    if (!last || last->rank != thread.rank)
        vector_push(times, thread);
    else if (thread.seconds > last->seconds)
        *last = thread;
}

static struct efficiency conclude(const struct region *region, rank_times *times)
{
    struct efficiency result = {.region = region,
                                .ranks = (uint32_t)times->count,
                                .ideal_seconds = NAN,
                                .serialisation = NAN,
                                .transfer = NAN};

    vector_each (time, times) {
        result.seconds = fmax(result.seconds, time->seconds);
        result.mean_useful_seconds += time->useful_seconds / (double)times->count;
        if (time == times->items || time->useful_seconds > result.most_useful_seconds) {
            result.most_useful_seconds = time->useful_seconds;
            result.busiest_rank = time->rank;
        }
    }
    result.mean_useful_seconds = fmin(result.mean_useful_seconds, result.most_useful_seconds);
    result.parallel = ratio(result.mean_useful_seconds, result.seconds);
    result.load_balance = ratio(result.mean_useful_seconds, result.most_useful_seconds);
    result.communication = ratio(result.most_useful_seconds, result.seconds);
    vector_free(times);
    return result;
}

/* Orders the threads of a region, with its end last. */
static uint64_t thread_at(const struct region *region, size_t at)
{
    if (at == region->threads.count)
        return UINT64_MAX;
    return (uint64_t)region->threads.items[at].rank << 32 | region->threads.items[at].thread;
}

static double take_seconds(const struct region *region, size_t *at, uint64_t thread)
{
    return thread_at(region, *at) == thread ? region->threads.items[(*at)++].tally.seconds : 0;
}

static struct efficiency measure_run(const struct summary *summary)
{
    const struct region *compute = &summary->compute, *mpi = &summary->mpi;
    rank_times times = {0};

    for (size_t i = 0, j = 0; i < compute->threads.count || j < mpi->threads.count;) {
        uint64_t thread = min_of(thread_at(compute, i), thread_at(mpi, j));
        double useful = take_seconds(compute, &i, thread);

        offer_thread(&times, (struct rank_time){(uint32_t)(thread >> 32),
                                                useful + take_seconds(mpi, &j, thread), useful});
    }
    return conclude(NULL, &times);
}

static struct efficiency measure_user_region(const struct region *region)
{
    rank_times times = {0};

    vector_each (share, &region->threads)
        offer_thread(&times,
                     (struct rank_time){share->rank, share->tally.seconds,
                                        fmax(share->tally.seconds - share->tally.mpi_seconds, 0)});
    return conclude(region, &times);
}

static void forget(struct efficiency *efficiency)
{
    efficiency->mean_useful_seconds = efficiency->most_useful_seconds = NAN;
    efficiency->parallel = efficiency->load_balance = efficiency->communication = NAN;
}

void efficiencies_build(struct efficiencies *efficiencies, const struct summary *summary)
{
    *efficiencies = (struct efficiencies){.run = measure_run(summary)};
    vector_each (region, &summary->regions)
        if ((*region)->kind == REGION_USER)
            vector_push(&efficiencies->user, measure_user_region(*region));
    if (!summary->run->has_partial_totals)
        return;
    efficiencies->no_ideal = "a damaged log has the times of only a part of its rank's run";
    forget(&efficiencies->run);
    vector_each (user, &efficiencies->user)
        forget(user);
}

void efficiencies_free(struct efficiencies *efficiencies)
{
    vector_free(&efficiencies->user);
}

const struct efficiency *efficiency_of(const struct efficiencies *efficiencies,
                                       const struct region *region)
{
    vector_each (efficiency, &efficiencies->user)
        if (efficiency->region == region)
            return efficiency;
    return NULL;
}

/* A wait can move into a region from the one before it, and ranks do not leave MPI_Init at one
 * instant; so the ideal time can come out a little above the real one. */
void efficiency_set_ideal(struct efficiency *efficiency, double ideal_seconds)
{
    efficiency->ideal_seconds =
        fmin(fmax(ideal_seconds, efficiency->most_useful_seconds), efficiency->seconds);
    efficiency->serialisation = ratio(efficiency->most_useful_seconds, efficiency->ideal_seconds);
    efficiency->transfer = ratio(efficiency->ideal_seconds, efficiency->seconds);
}

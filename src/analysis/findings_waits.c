/* Findings about ranks that wait for others. */
#include <math.h>

#include "analysis/inquiry.h"
#include "base/memory.h"

/* A rank below this multiple of the mean is not the slow one. */
static const double least_ratio = 1.1;

/* Where the others wait for a region, or with NULL for anything that is still unexplained. */
struct waiting_place {
    const struct call_site *site;
    double seconds, all_seconds;
    size_t sites;
};

static struct waiting_place find_place(const struct inquiry *inquiry, const struct region *cause)
{
    struct waiting_place place = {0};

    vector_each (site, &inquiry->sites) {
        double seconds = site->is_explained
                             ? 0
                             : inquiry_open_waits(inquiry, waits_in(inquiry->waits, site->site),
                                                  cause, ANY_RANK);

        place.all_seconds += seconds;
        place.sites += seconds > 0;
        if (seconds > place.seconds)
            place.site = site, place.seconds = seconds;
    }
    return place;
}

/* "ranks wait 31% of the run in MPI_Allreduce at cg.c:88" */
static char *waiting_text(const struct inquiry *inquiry, const struct waiting_place *place)
{
    char *site = region_full_name(place->site->function, place->site->site);
    struct figure all = inquiry_share(inquiry, place->all_seconds);
    struct figure here = inquiry_share(inquiry, place->seconds);
    char *text = place->seconds >= 0.95 * place->all_seconds
                     ? mem_printf("ranks wait %s of the run in %s", all.text, site)
                     : mem_printf("ranks wait %s of the run (%s in %s)", all.text, here.text, site);

    free(site);
    return text;
}

/* The rank with the most unexplained blame, and its seconds. */
static struct wait_cause find_culprit(const struct inquiry *inquiry, const struct region *region)
{
    double *blame = mem_array(inquiry->summary->run->first.ranks, sizeof *blame);
    struct wait_cause culprit = {.region = region};

    vector_each (cause, &inquiry->waits->all.causes) {
        if ((region && cause->region != region) || inquiry_is_claimed(inquiry, cause))
            continue;
        blame[cause->rank] += cause->seconds;
        if (blame[cause->rank] > culprit.seconds)
            culprit.rank = cause->rank, culprit.seconds = blame[cause->rank];
    }
    free(blame);
    return culprit;
}

/* "rank 3 spends 2.1 x the mean in a.c:1 -> b.c:2" */
static char *excess_text(const struct inquiry *inquiry, const struct region *region, uint32_t rank)
{
    double own = inquiry_stay(inquiry, region, rank).seconds, mean = region->spread.mean;
    char *who = inquiry_rank_text(inquiry, rank), *text;
    rank_list alike = {0};

    vector_each (other, &inquiry->summary->ranks)
        if (inquiry_stay(inquiry, region, *other).seconds - mean >= 0.75 * (own - mean))
            vector_push(&alike, *other);

    char *all = rank_list_text(&alike);

    if (own >= 0.99 * region->total.seconds)
        text = mem_printf("%s alone spends %s in %s", who, figure_seconds(own).text, region->name);
    else if (alike.count > 1)
        text = mem_printf("%s spend about %.1f x the mean in %s", all, own / mean, region->name);
    else
        text = mem_printf("%s spends %.1f x the mean in %s", who, own / mean, region->name);
    vector_free(&alike);
    free(all);
    free(who);
    return text;
}

static void add_imbalance(struct inquiry *inquiry, const struct region *region, uint32_t rank,
                          double seconds, char *text)
{
    struct finding *finding = inquiry_add(inquiry, FINDING_IMBALANCE, seconds, region, text);

    finding->rank = rank;
    finding_cite(finding, "rank_seconds", inquiry_stay(inquiry, region, rank).seconds);
    finding_cite(finding, "mean_seconds", region->spread.mean);
}

static void blame_region(struct inquiry *inquiry, const struct region *region)
{
    struct waiting_place place = find_place(inquiry, region);

    if (!inquiry_matters(inquiry, place.all_seconds, LEAST_SHARE / 2))
        return;

    uint32_t rank = find_culprit(inquiry, region).rank;
    double own = inquiry_stay(inquiry, region, rank).seconds;
    double excess = (own - region->spread.mean) * (double)inquiry->summary->ranks.count;

    /* Otherwise the ranks take turns at being late. */
    if (own < least_ratio * region->spread.mean || excess < place.all_seconds / 2)
        return;

    char *effect = waiting_text(inquiry, &place), *cause = excess_text(inquiry, region, rank);

    add_imbalance(inquiry, region, rank, place.all_seconds,
                  mem_concat(effect, ", because ", cause, "."));
    inquiry_claim(inquiry, region, ANY_RANK);
    free(effect);
    free(cause);
}

static bool is_already_blamed(const struct inquiry *inquiry, uint32_t rank, double seconds)
{
    vector_each (finding, &inquiry->findings)
        if (finding->rank == rank && finding->share * inquiry->seconds >= seconds / 2)
            return true;
    return false;
}

/* Ranks that take different paths can differ in every region and yet be balanced, so this starts
 * from their whole computation. */
static void blame_from_totals(struct inquiry *inquiry)
{
    const struct summary *summary = inquiry->summary;
    const struct efficiency *run = &inquiry->answers->analysis.efficiencies.run;
    double seconds = fmin((run->most_useful_seconds - run->mean_useful_seconds) * run->ranks,
                          summary->mpi.total.seconds);
    const struct region *worst = NULL;
    double most = 0;

    if (!inquiry_matters(inquiry, seconds, LEAST_SHARE) ||
        is_already_blamed(inquiry, run->busiest_rank, seconds))
        return;
    vector_each (region, &summary->regions) {
        double excess =
            inquiry_stay(inquiry, *region, run->busiest_rank).seconds - (*region)->spread.mean;

        if ((*region)->kind == REGION_COMPUTE && excess > most)
            worst = *region, most = excess;
    }
    if (!worst)
        return;

    char *cause = excess_text(inquiry, worst, run->busiest_rank);

    add_imbalance(inquiry, worst, run->busiest_rank, seconds,
                  mem_printf("uneven work costs %s of the run; above all, %s.",
                             inquiry_share(inquiry, seconds).text, cause));
    free(cause);
}

void find_imbalance(struct inquiry *inquiry)
{
    if (!inquiry->waits) {
        blame_from_totals(inquiry);
        return;
    }
    if (!inquiry_matters(inquiry, wait_times_sum(&inquiry->waits->all.total), LEAST_SHARE))
        return;
    vector_each (delay, &inquiry->waits->delays)
        if (inquiry_matters(inquiry, wait_times_sum(&(*delay)->total), LEAST_SHARE / 2))
            blame_region(inquiry, (*delay)->region);
}

/* The region to which most of the unexplained waits go back, if it has half of them. */
static const struct region *find_main_cause(const struct inquiry *inquiry, double seconds)
{
    vector_each (delay, &inquiry->waits->delays)
        if (wait_times_sum(&(*delay)->total) >= seconds / 2 &&
            inquiry_open_waits(inquiry, &inquiry->waits->all, (*delay)->region, ANY_RANK) >=
                seconds / 2)
            return (*delay)->region;
    return NULL;
}

void find_waiting(struct inquiry *inquiry)
{
    struct waiting_place place =
        inquiry->waits ? find_place(inquiry, NULL) : (struct waiting_place){0};

    if (!place.site || !inquiry_matters(inquiry, place.all_seconds, LEAST_SHARE))
        return;

    double open = inquiry_open_waits(inquiry, &inquiry->waits->all, NULL, ANY_RANK);
    const struct region *region = find_main_cause(inquiry, open);
    struct wait_cause culprit = find_culprit(inquiry, NULL);
    bool is_one_rank = culprit.seconds >= 0.75 * open;
    char *effect = waiting_text(inquiry, &place), *who = inquiry_rank_text(inquiry, culprit.rank);
    char *where = region ? mem_concat(", mostly out of ", region->name) : mem_string("");
    struct finding *finding = inquiry_add(
        inquiry, is_one_rank && !region ? FINDING_IMBALANCE : FINDING_WAITING, place.all_seconds,
        region ? region : place.site->site,
        !is_one_rank
            ? mem_concat(effect, ", as now one rank and now another comes late", where, ".")
        : region ? mem_concat(effect, ", as ", who, " comes late", where, ".")
                 : mem_concat(effect, ", mostly for ", who,
                              ", whose delays are spread over many regions."));

    finding->rank = is_one_rank ? (int64_t)culprit.rank : -1;
    if (is_one_rank && region)
        finding->advice = "Give that rank less to do there, or wait for it later.";
    finding_cite(finding, "call_sites", (double)place.sites);
    finding_cite(finding, "top_rank_share_of_blame", culprit.seconds / open);
    free(effect);
    free(where);
    free(who);
}

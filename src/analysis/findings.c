#include "analysis/findings.h"

#include "analysis/inquiry.h"

static const struct {
    const char *name, *advice;
} kinds[] = {
    [FINDING_IMBALANCE] = {"imbalance", "Spread that work more evenly over the ranks."},
    [FINDING_WAITING] = {"waiting",
                         "Synchronise less often, or start the exchange earlier and wait later."},
    [FINDING_SMALL_MESSAGES] = {"small_messages", "Send fewer and larger ones."},
    [FINDING_TRANSFER] = {"transfer",
                          "Send less, overlap it with computation, or use fewer ranks."},
    [FINDING_POLLING] = {"polling", "The loop hides a wait: with MPI_Wait or MPI_Recv instead, "
                                    "this report names its cause."},
    [FINDING_MEMORY_BOUND] = {"memory_bound",
                              "Reuse data while it is in the cache; -m memory,cache "
                              "shows where it comes from."},
    [FINDING_FRONTEND_BOUND] = {"frontend_bound", "Make the hot code smaller, or lay it out with "
                                                  "profile-guided optimisation."},
    [FINDING_FILE_IO] = {"file_io", "Do it less often, in larger pieces, or on faster storage."},
    [FINDING_SLOW_NODE] = {"slow_node", "If the same node is slow in another run, leave it out and "
                                        "tell the administrator."},
    [FINDING_SHARED_CORE] = {"shared_core", "Start fewer ranks there, or bind each to a core of "
                                            "its own."},
    [FINDING_DESCHEDULED] = {"descheduled", "Look for other processes, or more threads than cores, "
                                            "on that node."},
};

const char *finding_kind_name(enum finding_kind kind)
{
    return kinds[kind].name;
}

const char *finding_kind_advice(enum finding_kind kind)
{
    return kinds[kind].advice;
}

static int compare_findings(const void *a, const void *b)
{
    const struct finding *one = a, *other = b;
    int order = compare_values(other->seconds, one->seconds);

    return order ? order : strcmp(one->text, other->text);
}

static void finding_free(struct finding *finding)
{
    free(finding->text);
    vector_free(&finding->evidence);
}

/* The rules weigh waits against the totals, so those of a part of the run would mislead. So would
 * waits that are mostly for ranks without records. */
static bool can_use_waits(const struct analysis *analysis)
{
    const struct region_waits *all = &analysis->waits.all;

    if (analysis->no_replay || analysis_is_limited(analysis))
        return false;
    vector_each (cause, &all->causes)
        if (cause->rank == RANK_NONE && cause->seconds > wait_times_sum(&all->total) / 2)
            return false;
    return true;
}

finding_list findings_make(const struct answers *answers)
{
    static void (*const rules[])(struct inquiry *) = {
        find_file_io, find_lost_cpus,      find_slow_node, find_imbalance, find_polling,
        find_waiting, find_small_messages, find_transfer,  find_stalls};
    const struct summary *summary = answers->summary;

    /* Every rule compares ranks, or takes a share of their sum. */
    if (summary->run->has_partial_totals)
        return (finding_list){0};

    struct inquiry inquiry = {
        .answers = answers,
        .summary = summary,
        .waits = can_use_waits(&answers->analysis) ? &answers->analysis.waits : NULL,
        .seconds = summary->compute.total.seconds + summary->mpi.total.seconds,
    };

    vector_each (function, &summary->regions)
        vector_each (site, &(*function)->sites)
            if (!(*function)->is_setup)
                *vector_add(&inquiry.sites) = (struct call_site){*function, *site, false};
    readout_open(&inquiry.readout, &summary->run->sheet);
    for (size_t i = 0; i < COUNT_OF(rules) && inquiry.seconds > 0; i++)
        rules[i](&inquiry);
    vector_sort(&inquiry.findings, compare_findings);
    while (inquiry.findings.count > MOST_FINDINGS)
        finding_free(&inquiry.findings.items[--inquiry.findings.count]);
    readout_close(&inquiry.readout);
    map_free(&inquiry.claimed, NULL);
    vector_free(&inquiry.sites);
    return inquiry.findings;
}

void findings_free(finding_list *findings)
{
    vector_each (finding, findings)
        finding_free(finding);
    vector_free(findings);
}

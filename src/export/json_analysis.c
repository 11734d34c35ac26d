#include "export/json_analysis.h"

#include <inttypes.h>
#include <math.h>

static json_t *integer(uint64_t value)
{
    return json_integer((json_int_t)min_of(value, (uint64_t)INT64_MAX));
}

/* Without a replay, every key is there and null. */
static json_t *describe_times(const struct analysis *analysis, const struct wait_times *times)
{
    json_t *object = json_object();
    bool is_known = analysis_knows_waits(analysis, wait_times_sum(times));

    for (int pattern = 0; pattern < WAIT_PATTERNS; pattern++)
        json_put(object, wait_pattern_key(pattern),
                 is_known ? real_or_null(times->seconds[pattern]) : json_null());
    return object;
}

static json_t *describe_causes(const struct analysis *analysis, const struct region_waits *waits)
{
    if (!analysis_knows_waits(analysis, wait_times_sum(&waits->total)))
        return json_null();

    json_t *array = json_array();

    vector_each (cause, &waits->causes)
        json_array_append_new(
            array, json_pack("{sososo}", "rank",
                             cause->rank == RANK_NONE ? json_null() : integer(cause->rank),
                             "region", text_or_null(cause->region ? cause->region->name : NULL),
                             "seconds", real_or_null(cause->seconds)));
    return array;
}

static json_t *describe_efficiency(const struct efficiency *efficiency)
{
    json_t *object = json_object();

    json_put(object, "parallel", real_or_null(efficiency->parallel));
    json_put(object, "load_balance", real_or_null(efficiency->load_balance));
    json_put(object, "communication", real_or_null(efficiency->communication));
    json_put(object, "serialisation", real_or_null(efficiency->serialisation));
    json_put(object, "transfer", real_or_null(efficiency->transfer));
    json_put(object, "ranks", integer(efficiency->ranks));
    json_put(object, "seconds", real_or_null(efficiency->seconds));
    json_put(object, "ideal_seconds", real_or_null(efficiency->ideal_seconds));
    json_put(object, "mean_useful_seconds", real_or_null(efficiency->mean_useful_seconds));
    json_put(object, "max_useful_seconds", real_or_null(efficiency->most_useful_seconds));
    json_put(object, "max_useful_rank",
             efficiency->ranks && !isnan(efficiency->most_useful_seconds)
                 ? integer(efficiency->busiest_rank)
                 : json_null());
    return object;
}

static json_t *describe_sizes(const struct size_histogram *sizes)
{
    json_t *array = json_array();

    for (unsigned i = 0; i < SIZE_CLASSES; i++)
        if (sizes->messages[i])
            json_array_append_new(
                array,
                json_pack("{sosososo}", "min_bytes", integer(size_class_least(i)), "max_bytes",
                          i + 1 < SIZE_CLASSES ? integer(size_class_least(i + 1) - 1) : json_null(),
                          "count", integer(sizes->messages[i]), "bytes", integer(sizes->bytes[i])));
    return array;
}

static json_t *describe_volume(const struct io_volume *volume)
{
    return json_pack("{sosososo}", "calls", integer(volume->calls), "bytes", integer(volume->bytes),
                     "seconds", real_or_null(volume->seconds), "bytes_per_second",
                     real_or_null(volume->bytes_per_second));
}

static json_t *describe_file_io(const struct file_io *io)
{
    return json_pack("{sosos{soso}}", "read", describe_volume(&io->read), "write",
                     describe_volume(&io->written), "other", "calls", integer(io->other_calls),
                     "seconds", real_or_null(io->other_seconds));
}

static json_t *describe_matching(const struct analysis *analysis)
{
    const struct matching *matching = &analysis->matching;
    json_t *object = json_pack("{sbso}", "replayed", !analysis->no_replay, "reason",
                               text_or_null(analysis->no_replay));

    if (analysis->no_replay)
        return object;
    json_put(object, "partial", json_boolean(matching->is_partial));
    json_put(object, "messages", integer(matching->messages));
    json_put(object, "collectives", integer(matching->collectives));
    json_put(object, "unmatched_messages", integer(matching->unmatched_messages));
    json_put(object, "unmatched_collectives", integer(matching->unmatched_collectives));
    return object;
}

static json_t *describe_limits(const struct analysis *analysis)
{
    const struct omissions *omissions = &analysis->summary->run->omissions;
    const struct limit_info *limits = &omissions->limits;

    if (!omissions_exist(omissions))
        return json_null();

    json_t *capped = json_array();

    vector_each (rank, &omissions->capped)
        json_array_append_new(capped, integer(*rank));
    return json_pack("{sosososososo}", "coverage",
                     analysis->no_replay ? json_null() : real_or_null(analysis->coverage),
                     "functions", text_or_null(limits->functions), "ranks",
                     text_or_null(limits->ranks), "time", text_or_null(limits->time), "max_size",
                     limits->max_size ? integer(limits->max_size) : json_null(), "capped_ranks",
                     capped);
}

static json_t *describe_clocks(const struct analysis *analysis)
{
    const struct run *run = analysis->summary->run;
    const struct matching *matching = &analysis->matching;
    json_t *nodes = json_array();

    vector_each (node, &run->nodes) {
        uint32_t number = (uint32_t)(node - run->nodes.items);

        json_array_append_new(
            nodes, json_pack("{sosososo}", "name", text_or_null(node->host), "offset_seconds",
                             real_or_null(node->correction.seconds), "drift_ppm",
                             real_or_null(node->correction.drift * 1e6), "uncertainty_seconds",
                             real_or_null(timeline_node_uncertainty(run, number))));
    }
    return json_pack("{sssosososo}", "aligned_by", timeline_method(run), "uncertainty_seconds",
                     real_or_null(timeline_uncertainty(run)), "violations",
                     analysis->no_replay ? json_null() : integer(matching->violations),
                     "worst_violation_seconds",
                     analysis->no_replay ? json_null()
                                         : real_or_null(matching->worst_violation_seconds),
                     "nodes", nodes);
}

void json_put_analysis(json_t *object, const struct analysis *analysis)
{
    const struct traffic *traffic = &analysis->traffic;
    json_t *efficiency = describe_efficiency(&analysis->efficiencies.run);

    json_put(efficiency, "reason", text_or_null(analysis->efficiencies.no_ideal));
    json_put(object, "efficiency", efficiency);
    json_put(object, "waits", describe_times(analysis, &analysis->waits.all.total));
    json_put(object, "wait_causes", describe_causes(analysis, &analysis->waits.all));
    json_put(object, "matching", describe_matching(analysis));
    json_put(object, "trace_limits", describe_limits(analysis));
    json_put(object, "clocks", describe_clocks(analysis));
    json_put(object, "message_sizes",
             analysis->no_replay
                 ? json_null()
                 : json_pack("{soso}", "point_to_point", describe_sizes(&traffic->messages),
                             "collective", describe_sizes(&traffic->collectives)));
    json_put(object, "file_io", describe_file_io(&analysis->file_io));
}

void json_write_matrix(FILE *out, const struct analysis *analysis)
{
    const struct traffic *traffic = &analysis->traffic;

    if (analysis->no_replay) {
        fputs("\"matrix\": null", out);
        return;
    }
    fprintf(out, "\"matrix\": {\"ranks_per_cell\": %u, \"cells\": [", traffic->ranks_per_cell);
    vector_each (cell, &traffic->matrix)
        fprintf(out,
                "%s{\"from\": %u, \"to\": %u, \"messages\": %" PRIu64 ", \"bytes\": %" PRIu64 "}",
                cell == traffic->matrix.items ? "" : ", ", cell->from, cell->to, cell->messages,
                min_of(cell->bytes, (uint64_t)INT64_MAX));
    fputs("]}", out);
}

void json_put_region_analysis(json_t *object, const struct analysis *analysis,
                              const struct region *region)
{
    const struct region_waits *waits = waits_in(&analysis->waits, region);
    const struct size_histogram *sizes = traffic_sizes_in(&analysis->traffic, region);
    const struct efficiency *efficiency = efficiency_of(&analysis->efficiencies, region);

    json_put(object, "waits", describe_times(analysis, &waits->total));
    if (region->kind == REGION_COMPUTE)
        json_put(object, "waits_caused",
                 describe_times(analysis, &waits_caused_by(&analysis->waits, region)->total));
    else
        json_put(object, "wait_causes", describe_causes(analysis, waits));
    if (sizes)
        json_put(object, "message_sizes", describe_sizes(sizes));
    if (efficiency)
        json_put(object, "efficiency", describe_efficiency(efficiency));
}

void json_put_rank_analysis(json_t *object, const struct analysis *analysis,
                            const struct region *region, uint32_t rank)
{
    bool computes = region->kind == REGION_COMPUTE;
    const struct region_waits *waits =
        computes ? waits_caused_by(&analysis->waits, region) : waits_in(&analysis->waits, region);

    json_put(object, computes ? "waits_caused" : "waits",
             describe_times(analysis, region_waits_of_rank(waits, rank)));
}

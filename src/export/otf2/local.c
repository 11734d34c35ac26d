#include "export/otf2/local.h"

static int compare_most_used_first(const void *a, const void *b)
{
    const struct local_region *one = a, *other = b;

    if (one->uses != other->uses)
        return compare_values(other->uses, one->uses);
    return one->kind != other->kind ? compare_values(one->kind, other->kind)
                                    : compare_values(one->index, other->index);
}

static void add_region(struct local_thread *local, enum local_kind kind, uint32_t index,
                       uint64_t uses)
{
    *vector_add(&local->regions) = (struct local_region){kind, index, uses};
}

void local_thread_number_regions(struct local_thread *local, const struct thread_log *thread)
{
    const struct ledger *ledger = &thread->ledger;

    local->number = thread->number;
    for (uint32_t site = 0; site < ledger->sites.count; site++)
        add_region(local, LOCAL_SITE, site, 0);
    for (uint32_t number = 0; number < ledger->edges.count; number++) {
        const struct ledger_edge *edge = ledger->edges.items[number];

        local->regions.items[edge->to].uses += edge->calls;
        if (ledger_edge_computes(edge))
            add_region(local, LOCAL_GAP, number, edge->gaps);
    }
    for (uint32_t phase = 0; phase < ledger->phases.count; phase++)
        add_region(local, LOCAL_PHASE, phase, ledger->phases.items[phase]->calls);
    if (ledger->edges.count && ledger_tail_ticks(ledger) &&
        ledger->thread->marked_site != SITE_PAUSE)
        add_region(local, LOCAL_TAIL, ledger->thread->marked_site, 1);
    vector_sort(&local->regions, compare_most_used_first);
}

void local_rank_encode(const struct local_rank *local, byte_buffer *out)
{
    put_number(out, local->threads.count);
    vector_each (thread, &local->threads) {
        put_number(out, thread->number);
        put_number(out, thread->regions.count);
        vector_each (region, &thread->regions) {
            put_number(out, region->kind);
            put_number(out, region->index);
        }
        put_number(out, thread->events);
        put_number(out, thread->first_ticks);
        put_number(out, thread->last_ticks);
    }
    put_number(out, local->lost_records);
    put_number(out, local->windows);
    put_number(out, local->uses.count);
    vector_each (use, &local->uses)
        put_number(out, *use);
}

bool local_rank_decode(struct local_rank *local, struct decoder *in)
{
    *local = (struct local_rank){0};
    for (size_t threads = get_length(in); threads; threads--) {
        struct local_thread *thread = vector_add(&local->threads);

        thread->number = (uint32_t)get_number(in);
        for (size_t regions = get_length(in); regions; regions--) {
            enum local_kind kind = get_below(in, LOCAL_KINDS);

            add_region(thread, kind, (uint32_t)get_number(in), 0);
        }
        thread->events = get_number(in);
        thread->first_ticks = get_number(in);
        thread->last_ticks = get_number(in);
    }
    local->lost_records = get_number(in);
    local->windows = (uint32_t)get_number(in);
    for (size_t uses = get_length(in); uses; uses--)
        vector_push(&local->uses, (uint8_t)get_number(in));
    return !in->failed;
}

static bool region_fits(const struct local_region *region, const struct ledger *ledger)
{
    switch (region->kind) {
    case LOCAL_GAP:
        return region->index < ledger->edges.count;
    case LOCAL_PHASE:
        return region->index < ledger->phases.count;
    default:
        return region->index < ledger->sites.count ||
               (region->kind == LOCAL_TAIL && region->index == SITE_START);
    }
}

/* A running job's log may have grown since, but its numbers keep their meaning. */
bool local_rank_fits(const struct local_rank *local, const struct rank_log *log)
{
    for (size_t i = 0; i < local->threads.count; i++) {
        if (i >= log->threads.count ||
            log->threads.items[i].number != local->threads.items[i].number)
            return false;
        vector_each (region, &local->threads.items[i].regions)
            if (!region_fits(region, &log->threads.items[i].ledger))
                return false;
    }
    return true;
}

void local_rank_free(struct local_rank *local)
{
    vector_each (thread, &local->threads)
        vector_free(&thread->regions);
    vector_free(&local->threads);
    vector_free(&local->uses);
}

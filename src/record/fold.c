#include "record/fold.h"

static void *append_to_fold(struct recorder *recorder, enum record_op op, const void *start,
                            size_t size)
{
    uint8_t *record = recorder->cursor + 1;

    *recorder->cursor = op;
    memcpy(record, start, size);
    recorder_commit(recorder, record + size);
    recorder->fold.end = recorder->cursor;
    return record;
}

void fold_add_counts(struct recorder *recorder, const uint64_t *slots)
{
    uint32_t count = recorder->slot_count;
    uint8_t *at = recorder->fold.counts;

    if (!at) {
        recorder->fold.counts =
            append_to_fold(recorder, OP_POLL_COUNTS, slots, count * sizeof *slots);
        return;
    }
    for (uint32_t slot = 0; slot < count; slot++, at += sizeof *slots) {
        uint64_t sum;

        memcpy(&sum, at, sizeof sum);
        sum += slots[slot];
        memcpy(at, &sum, sizeof sum);
    }
}

/* The record that this poll joins, or NULL if it starts a new fold. */
static struct folded_polls *find_polls(struct recorder *recorder)
{
    struct fold *fold = &recorder->fold;
    const struct edge *edge = recorder->edge;

    if (fold->end != recorder->cursor || recorder->cursor > recorder->limit ||
        recorder->entered - recorder->last >= recorder->process->fold_gap_ticks)
        return NULL;
    for (unsigned i = 0; i < fold->site_count; i++)
        if (fold->sites[i] == edge->site)
            return fold->polls[i];
    if (fold->site_count == FOLD_MAX_SITES)
        return NULL;

    const struct folded_polls empty = {.edge = edge->number};

    fold->sites[fold->site_count] = edge->site;
    return fold->polls[fold->site_count++] =
               append_to_fold(recorder, OP_POLLS, &empty, sizeof empty);
}

__attribute__((noinline)) static void start_fold(struct recorder *recorder)
{
    recorder_leave(recorder);
    recorder->fold.end = recorder->emitting ? recorder->cursor : NULL;
    recorder->fold.site_count = 0;
    recorder->fold.counts = NULL;
}

void fold_leave(struct recorder *recorder)
{
    struct folded_polls *polls = find_polls(recorder);

    if (!polls) {
        start_fold(recorder);
        return;
    }
    if (unlikely(recorder->has_gap_counts)) {
        fold_add_counts(recorder, recorder->gap_slots);
        memset(recorder->gap_slots, 0, recorder->slot_count * sizeof *recorder->gap_slots);
        recorder->has_gap_counts = false;
    }

    uint64_t now = recorder_now(recorder, recorder->entered);

    polls->gap_ticks += recorder->entered - recorder->last;
    polls->call_ticks += now - recorder->entered;
    polls->calls++;
    recorder_close_call(recorder, now, polls);
}

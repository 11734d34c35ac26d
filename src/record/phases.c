#include "record/phases.h"

#include <errno.h>

struct phase {
    struct ledger_phase *totals;
    uint32_t number;
    unsigned depth; /* how often it is open */
};

ALWAYS_INLINE uint64_t take_boundary(struct recorder *recorder)
{
    uint64_t now = recorder_now(recorder, recorder->last);
    uint64_t head = counters_head(&recorder->counters);

    return counters_moved(&recorder->counters, head)
               ? recorder_read_gap(recorder, head, recorder->gap_slots)
               : now;
}

/* Closes the piece of the gap up to `now` with a head record. */
static void mark(struct recorder *recorder, uint64_t now, enum record_op op, uint32_t number)
{
    uint64_t counted = 0;

    for (uint32_t slot = 0; slot < recorder->slot_count; slot++) {
        counted |= recorder->gap_slots[slot];
        recorder->marked_slots[slot] += recorder->gap_slots[slot];
        recorder->thread->slots[slot] += recorder->gap_slots[slot];
    }

    /* A region that was open before a pause still has to end in the trace. */
    recorder->emitting = recorder->tracing;
    if (counted)
        recorder_write_gap_counts(recorder);
    if (recorder_reserve(recorder)) {
        uint8_t *at = recorder->cursor;

        *at++ = op;
        if (op == OP_BEGIN)
            at = encode_number(at, number);
        recorder_commit(recorder, encode_ticks(at, now - recorder->last));
    }
    recorder->emitting = recorder->tracing && !recorder->idle;
    recorder->marked_ticks += now - recorder->last;
    recorder->last = recorder->thread->marked_at = now;
    recorder->thread->marked_site = recorder->edge->site;
}

/* A mark has no call to hold the tracer's own faults, so they are dropped. Whatever else the
 * reading finds waits for the next boundary. */
static void forget_own_faults(struct recorder *recorder)
{
    const struct slot_set *faults = &recorder->process->plan.fault_slots;

    for (int round = 0; round < 8 && counters_faulted(&recorder->counters); round++) {
        recorder_read_gap(recorder, counters_head(&recorder->counters), recorder->call_slots);
        for (uint32_t slot = 0; slot < recorder->slot_count; slot++) {
            recorder->gap_slots[slot] +=
                slot_set_has(faults, slot) ? 0 : recorder->call_slots[slot];
            recorder->call_slots[slot] = 0;
        }
    }
}

static struct phase *add_phase(struct recorder *recorder, uintptr_t hash, const char *name,
                               size_t length)
{
    size_t slots_size = 2 * sizeof(uint64_t) * recorder->slot_count;
    struct ledger_phase *totals =
        window_new_entry(&recorder->window, LEDGER_PHASE, sizeof *totals + slots_size + length + 1);
    struct phase *phase = totals ? malloc(sizeof *phase) : NULL;

    if (phase)
        *phase = (struct phase){.totals = totals, .number = (uint32_t)recorder->phases.count};
    if (!phase || !map_put(&recorder->phases, hash, length, phase)) {
        free(phase);
        recorder_give_up(recorder, -errno);
        return NULL;
    }
    memcpy((char *)totals->slots + slots_size, name, length);
    window_commit_entry(&recorder->window, &totals->entry);
    return phase;
}

static struct phase *find_phase(struct recorder *recorder, const char *name, size_t length,
                                bool add)
{
    static const char others[] = "(other user regions)";

    length = min_of(length, PHASE_MAX_NAME);

    uintptr_t hash = hash_bytes(name, length);
    struct phase *phase = map_get(&recorder->phases, hash, length);

    if (phase)
        return phase;
    if (recorder->phases.count < PHASE_MAX_NAMES || name == others)
        return add ? add_phase(recorder, hash, name, length) : NULL;
    process_warn(recorder->process,
                 "a thread has more than %d names of user regions; the rest count as '%s'",
                 PHASE_MAX_NAMES, others);
    return find_phase(recorder, others, sizeof others - 1, add);
}

static void open_phase(struct recorder *recorder, struct phase *phase, uint64_t now)
{
    struct ledger_phase *totals = phase->totals;

    mark(recorder, now, OP_BEGIN, phase->number);
    totals->calls++;
    if (phase->depth++)
        return;
    memcpy(totals->slots + recorder->slot_count, recorder->thread->slots,
           recorder->slot_count * sizeof(uint64_t));
    totals->mpi_ticks_at_opening = recorder->mpi_ticks;
    compiler_barrier();
    totals->opened_at = now;
}

static void close_phase(struct recorder *recorder, struct phase *phase, uint64_t now)
{
    struct ledger_phase *totals = phase->totals;
    uint64_t opened_at = totals->opened_at;

    mark(recorder, now, OP_END, 0);
    if (--phase->depth)
        return;
    totals->opened_at = 0;
    compiler_barrier();
    totals->ticks += now - opened_at;
    totals->mpi_ticks += recorder->mpi_ticks - totals->mpi_ticks_at_opening;
    for (uint32_t slot = 0; slot < recorder->slot_count; slot++)
        totals->slots[slot] +=
            recorder->thread->slots[slot] - totals->slots[recorder->slot_count + slot];
}

/* A region that begins in a pause, or too deep, holds its place but is not recorded. */
static void begin_at(struct recorder *recorder, const char *name, size_t length, uint64_t now)
{
    unsigned level = recorder->phase_depth++;

    if (level >= MAX_PHASE_DEPTH) {
        process_warn(recorder->process,
                     "user regions nest more than %d deep at '%.*s'; is a ranktrace_end missing?",
                     MAX_PHASE_DEPTH, (int)min_of(length, PHASE_MAX_NAME), name);
        return;
    }
    recorder->open_phases[level] = recorder->idle ? NULL : find_phase(recorder, name, length, true);
    if (recorder->open_phases[level])
        open_phase(recorder, recorder->open_phases[level], now);
}

/* How many regions stay open after the named one has ended, or -1 if it is not open. */
static int depth_after_end(struct recorder *recorder, const char *name, size_t length)
{
    int level = (int)recorder->phase_depth - 1;

    if (!name || level < 0 || level >= MAX_PHASE_DEPTH || !recorder->open_phases[level])
        return level;

    const struct phase *phase = find_phase(recorder, name, length, false);

    while (level >= 0 && (!phase || recorder->open_phases[level] != phase))
        level--;
    return level;
}

static void end_at(struct recorder *recorder, const char *name, size_t length, uint64_t now)
{
    int depth = depth_after_end(recorder, name, length);
    int shown = name ? (int)min_of(length, PHASE_MAX_NAME) : 0;

    if (depth < 0) {
        process_warn(recorder->process, "user region '%.*s' ends without having begun; ignored",
                     shown, name ? name : "");
        return;
    }
    if (recorder->phase_depth > (unsigned)depth + 1)
        process_warn(recorder->process,
                     "user region '%.*s' ends while others are open inside it; they end with it",
                     shown, name);
    while (recorder->phase_depth > (unsigned)depth) {
        unsigned level = --recorder->phase_depth;

        if (level < MAX_PHASE_DEPTH && recorder->open_phases[level])
            close_phase(recorder, recorder->open_phases[level], now);
    }
}

ALWAYS_INLINE void at_boundary(struct recorder *recorder, const char *name, size_t length,
                               void (*change)(struct recorder *, const char *, size_t, uint64_t))
{
    if (recorder->stopped)
        return;

    uint64_t now = take_boundary(recorder);
    int saved_errno = errno;

    change(recorder, name, length, now);
    recorder->gap_is_marked = true; /* with or without a mark, counts may be waiting */
    forget_own_faults(recorder);
    errno = saved_errno;
}

void phase_begin(struct recorder *recorder, const char *name, size_t length)
{
    at_boundary(recorder, name, length, begin_at);
}

void phase_begin_first(struct recorder *recorder, const char *name, size_t length)
{
    begin_at(recorder, name, length, recorder->last);
}

void phase_end(struct recorder *recorder, const char *name, size_t length)
{
    at_boundary(recorder, name, length, end_at);
}

void phase_stop_thread(struct recorder *recorder)
{
    if (!recorder->stopped)
        mark(recorder, take_boundary(recorder), OP_STOP, 0);
}

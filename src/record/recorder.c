#include "record/recorder.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "log/names.h"
#include "record/fold.h"

enum { MAX_REREADINGS = 6 };

/* No flush may come between a head and its tails, so the margin holds them all. */
static size_t record_margin(const struct recorder *recorder)
{
    size_t longest_record = recorder->slot_count * (2 + NUMBER_MAX_BYTES) + 64;

    return (MAX_REREADINGS + 4) * longest_record;
}

static void add_slots(const struct recorder *recorder, uint64_t *sums, const uint64_t *slots)
{
    for (uint32_t slot = 0; slot < recorder->slot_count; slot++)
        sums[slot] += slots[slot];
}

static void clear_slots(const struct recorder *recorder, uint64_t *slots)
{
    memset(slots, 0, recorder->slot_count * sizeof *slots);
}

static void start_chunk(struct recorder *recorder)
{
    uint8_t *at = window_records(&recorder->window);

    *at = OP_TIME;
    recorder->cursor = encode_number(at + 1, recorder->last);
    recorder->context = (struct record_context){0};
    recorder->fold.end = NULL;
}

bool recorder_open(struct recorder *recorder, struct process *process)
{
    recorder->process = process;
    recorder->slot_count = process->plan.layout.slot_count;
    recorder->start =
        (struct edge){.next = &recorder->start, .totals = &recorder->nowhere, .site = SITE_START};
    recorder->pause =
        (struct edge){.next = &recorder->pause, .totals = &recorder->nowhere, .site = SITE_PAUSE};
    recorder->edge = &recorder->start;
    if (!counters_open(&recorder->counters, &process->plan, process->info.clock))
        return false;
    recorder->last = recorder_now(recorder, 0);
    return true;
}

static void note_broken_counters(struct recorder *recorder)
{
    recorder->thread->broken = recorder->counters.broken;
    process_warn(recorder->process,
                 "a thread of rank %u lost its counters (%s), so their counts there are unknown%s",
                 recorder->process->info.rank, strerror(-recorder->counters.failure),
                 recorder->counters.failure == -EMFILE ? "; raise ulimit -n" : "");
    recorder->counters.failure = 0;
}

static int open_window(struct recorder *recorder)
{
    struct process *process = recorder->process;
    char path[PATH_MAX];

    if (!process->folder.path)
        return window_open(&recorder->window, NULL, 0);

    uint32_t number = __atomic_fetch_add(&process->thread_count, 1, __ATOMIC_RELAXED);

    if (snprintf(path, sizeof path, "%s/" WINDOW_FILE, process->folder.path, process->info.rank,
                 number) >= (int)sizeof path)
        return -ENAMETOOLONG;

    int failure = window_open(&recorder->window, path, number);

    if (failure != -ENODEV)
        return failure;
    process_warn(process,
                 "the file system of %s cannot map files, so a rank that is killed leaves no "
                 "results; write to another one",
                 process->folder.shown);
    return window_open(&recorder->window, NULL, number);
}

int recorder_attach(struct recorder *recorder)
{
    int failure = open_window(recorder);

    if (failure)
        return failure;
    recorder->thread =
        window_new_entry(&recorder->window, LEDGER_THREAD,
                         sizeof *recorder->thread + recorder->slot_count * sizeof(uint64_t));
    recorder->thread->started_at = recorder->last;
    recorder->thread->marked_site = SITE_START;
    window_commit_entry(&recorder->window, &recorder->thread->entry);
    recorder->sites = (struct sites){.window = &recorder->window,
                                     .slot_count = recorder->slot_count,
                                     .is_binding = recorder->process->is_binding};
    recorder->tracing = recorder->emitting = recorder->process->info.mode == MODE_TRACE;
    recorder->limit = window_records_end(&recorder->window) - record_margin(recorder);
    start_chunk(recorder);
    if (recorder->counters.failure)
        note_broken_counters(recorder);
    return 0;
}

bool recorder_save(struct recorder *recorder)
{
    int failure = window_save(&recorder->window, &recorder->process->log);

    if (failure && !recorder->window.path)
        process_warn(recorder->process, "cannot write to %s (%s); a thread's results are lost",
                     recorder->process->folder.shown, strerror(-failure));
    return !failure;
}

void recorder_close(struct recorder *recorder)
{
    counters_close(&recorder->counters);
    sites_free(&recorder->sites);
    map_free(&recorder->phases, free);
    window_close(&recorder->window);
}

void recorder_pause(struct recorder *recorder)
{
    if (!recorder->stopped)
        recorder->thread->flags |= THREAD_WAS_PAUSED;
    recorder->edge = &recorder->pause;
    recorder->idle = true;
    recorder->emitting = false;
    recorder->fold.end = NULL;
}

void recorder_resume(struct recorder *recorder)
{
    recorder->idle = recorder->stopped;
    recorder->emitting = recorder->tracing && !recorder->idle;
}

static void stop_tracing(struct recorder *recorder, enum thread_flag flag)
{
    recorder->thread->flags |= flag;
    recorder->tracing = recorder->emitting = false;
    recorder->limit = window_records_end(&recorder->window);
    recorder->fold.end = NULL;
}

void recorder_give_up(struct recorder *recorder, int failure)
{
    stop_tracing(recorder, THREAD_STOPPED);
    recorder->stopped = true;
    recorder_pause(recorder);
    recorder->pause.next = &recorder->pause;
    process_warn(recorder->process,
                 "rank %u has no room for more regions in %s (%s); its results end here",
                 recorder->process->info.rank, recorder->process->folder.shown, strerror(-failure));
}

void recorder_flush(struct recorder *recorder)
{
    struct process *process = recorder->process;
    int saved_errno = errno;
    uint64_t began = recorder_now(recorder, recorder->last);

    recorder_commit(recorder, recorder->cursor); /* the details of the call in progress */

    int failure = window_flush(&recorder->window, &process->log);

    if (failure) {
        stop_tracing(recorder, THREAD_TRUNCATED);
        if (failure != -EBADF) /* the rank has finished, and this thread has not noticed */
            process_warn(process,
                         "cannot write more to %s (%s); the trace ends here, but the summary "
                         "will cover the whole run",
                         process->folder.shown, strerror(-failure));
    } else {
        process_anchor(process, false);
        start_chunk(recorder);

        uint64_t duration = recorder_now(recorder, began) - began;
        uint8_t *at = recorder->cursor;

        *at = OP_FLUSH;
        recorder_commit(recorder,
                        encode_number(encode_number(at + 1, began - recorder->last), duration));
        recorder->thread->tracer_ticks += duration;
    }
    errno = saved_errno;
}

SLOW_PATH static struct edge *learn_edge(struct recorder *recorder, const struct function *function,
                                         struct caller caller)
{
    int saved_errno = errno;
    uint64_t began = recorder_now(recorder, 0);
    struct edge *edge = sites_add_edge(&recorder->sites, recorder->edge->site, function, caller);

    recorder->thread->tracer_ticks += recorder_now(recorder, began) - began;
    if (!edge)
        recorder_give_up(recorder, -errno);
    errno = saved_errno;
    return edge ? edge : &recorder->pause;
}

struct edge *recorder_look_up(struct recorder *recorder, const struct function *function,
                              struct caller caller)
{
    if (unlikely(recorder->stopped))
        return &recorder->pause;

    struct edge *edge = sites_find_edge(&recorder->sites, recorder->edge->site, function, caller);

    if (unlikely(!edge))
        edge = learn_edge(recorder, function, caller);
    recorder->edge->next = edge;
    return edge;
}

void recorder_enter_first(struct recorder *recorder, const struct function *function,
                          struct caller caller)
{
    recorder_take_edge(recorder, recorder_look_up(recorder, function, caller), recorder->last);
}

static uint64_t read_counters(struct recorder *recorder, uint64_t head, uint64_t since,
                              enum read_stamp stamp, uint64_t *slots)
{
    int saved_errno = errno;
    uint64_t now = counters_read(&recorder->counters, head, since, stamp, slots);

    if (unlikely(recorder->counters.failure))
        note_broken_counters(recorder);
    errno = saved_errno;
    return now;
}

uint64_t recorder_read_gap(struct recorder *recorder, uint64_t head, uint64_t *slots)
{
    return read_counters(recorder, head, recorder->last, STAMP_BEFORE_READING, slots);
}

void recorder_restart(struct recorder *recorder)
{
    recorder->last = recorder->thread->started_at =
        read_counters(recorder, counters_head(&recorder->counters), recorder->last,
                      STAMP_AFTER_READING, recorder->call_slots);
    clear_slots(recorder, recorder->call_slots);
    start_chunk(recorder);
}

static bool any_slot(const struct recorder *recorder, const uint64_t *slots)
{
    uint64_t bits = 0;

    for (uint32_t slot = 0; slot < recorder->slot_count; slot++)
        bits |= slots[slot];
    return bits != 0;
}

void recorder_enter_slowly(struct recorder *recorder, const struct function *function,
                           struct caller caller, uint64_t now, uint64_t head)
{
    struct edge *edge = recorder->edge->next;

    if (counters_moved(&recorder->counters, head))
        now = recorder_read_gap(recorder, head, recorder->gap_slots);
    if (!signature_matches(&edge->signature, function, caller))
        edge = recorder_look_up(recorder, function, caller);
    if (recorder->stopped)
        return;
    recorder->has_gap_counts = any_slot(recorder, recorder->gap_slots);
    if (recorder->has_gap_counts) {
        add_slots(recorder, recorder->thread->slots, recorder->gap_slots);
        add_slots(recorder, edge->totals->slots, recorder->gap_slots);
    }
    if (recorder->gap_is_marked) {
        edge->totals->gap_ticks += recorder->marked_ticks;
        add_slots(recorder, edge->totals->slots, recorder->marked_slots);
        clear_slots(recorder, recorder->marked_slots);
        recorder->marked_ticks = 0;
        recorder->gap_is_marked = false;
    }
    recorder_take_edge(recorder, edge, now);
}

void recorder_write_gap_counts(struct recorder *recorder)
{
    if (recorder_reserve(recorder)) {
        *recorder->cursor = OP_GAP_COUNTS;
        recorder_commit(recorder, encode_counts(recorder->cursor + 1, recorder->gap_slots,
                                                recorder->slot_count));
    }
    clear_slots(recorder, recorder->gap_slots);
    recorder->has_gap_counts = false;
}

/* The call was stored before the counters were looked at, so that the look saw the faults of
 * those stores. What it finds extends the call. */
static void extend_call(struct recorder *recorder, uint64_t since, struct folded_polls *polls)
{
    uint64_t *slots = recorder->call_slots;
    uint64_t now = read_counters(recorder, counters_head(&recorder->counters), since,
                                 STAMP_AFTER_READING, slots);
    uint64_t longer = max_of(now, recorder->last) - recorder->last;

    add_slots(recorder, recorder->thread->slots, slots);
    add_slots(recorder, recorder->edge->totals->slots + recorder->slot_count, slots);
    recorder->edge->totals->call_ticks += longer;
    recorder->mpi_ticks += longer;
    recorder->last += longer;
    if (polls) {
        polls->call_ticks += longer;
        fold_add_counts(recorder, slots);
    } else if (recorder->emitting) {
        *recorder->cursor = OP_EXTEND;
        recorder_commit(recorder, encode_counts(encode_number(recorder->cursor + 1, longer), slots,
                                                recorder->slot_count));
    }
    clear_slots(recorder, slots);
}

void recorder_read_call(struct recorder *recorder, struct folded_polls *polls)
{
    extend_call(recorder, recorder->entered, polls);

    /* Storing the counts can fault as well. */
    for (int round = 0; round < MAX_REREADINGS && counters_faulted(&recorder->counters); round++)
        extend_call(recorder, recorder->last, polls);
}

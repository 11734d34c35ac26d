/* One thread's counters, read at the boundaries of its regions. */
#pragma once

#include "base/macros.h"
#include "counter/plan.h"
#include "machine/clock.h"

struct open_group {
    struct group group;
    const struct plan_group *plan;
    struct group_reading last;
    uint64_t missed_ns; /* of the reading in progress */
};

struct counters {
    /* The sentinel's page, or a blank one. `expected_lock` is beyond any lock's range where every
     * boundary needs a reading. */
    const volatile struct perf_event_mmap_page *page;
    uint64_t expected_lock, seen_head;

    const struct plan *plan;
    enum clock_kind clock;
    bool has_sentinel;
    uint32_t seen_lock;
    struct open_group quiet, *groups;

    struct clock_anchor opened;
    double ticks_per_ns;
    struct thread_usage usage;
    int64_t off_cpu_ns; /* steady time less CPU time, as far as it has been handed out */

    struct slot_set broken; /* slots that this thread could not count throughout */
    int failure;            /* the errno behind that, negative */
};

/* Starts counting on the calling thread. A group that cannot be opened is marked broken. The plan
 * must outlive the counters. Returns false only if memory ran out. */
bool counters_open(struct counters *counters, const struct plan *plan, enum clock_kind clock);
void counters_close(struct counters *counters);
void counters_close_in_child(struct counters *counters);

/* Take this before anything that could fault, and hand it to the next two. */
ALWAYS_INLINE uint64_t counters_head(const struct counters *counters)
{
    return counters->page->data_head;
}

/* False means that every slot is zero since the last reading. */
ALWAYS_INLINE bool counters_moved(const struct counters *counters, uint64_t head)
{
    return ((head ^ counters->seen_head) | (counters->page->lock ^ counters->expected_lock)) != 0;
}

/* Decides which side of a boundary pays for the reading. */
enum read_stamp { STAMP_BEFORE_READING, STAMP_AFTER_READING };

/* Adds to `slots` what was counted since the last reading, and returns the time of this one.
 * `since` is the thread's last boundary, at which counters_moved was false or a reading was taken.
 * It may change errno. */
uint64_t counters_read(struct counters *counters, uint64_t head, uint64_t since,
                       enum read_stamp stamp, uint64_t *slots);

/* Whether the thread has faulted since the last reading. */
bool counters_faulted(const struct counters *counters);

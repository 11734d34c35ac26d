#include "export/merge.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "export/otf2/gather.h"
#include "export/otf2/parts.h"
#include "export/report.h"
#include "log/names.h"

int results_open(struct results *results, const char *folder, struct error *error)
{
    if (run_open(&results->run, folder, error) != 0)
        return -1;
    if (run_survey(&results->run, error) != 0) {
        run_close(&results->run);
        return -1;
    }
    symbols_open(&results->symbols, &results->run);
    summary_build(&results->summary, &results->run, &results->symbols);
    return 0;
}

void results_close(struct results *results)
{
    summary_free(&results->summary);
    symbols_close(&results->symbols);
    run_close(&results->run);
}

/* Ranks share the run's lock while they convert, and a merge has it alone. Returns what to close to
 * let go of it. The lock ends with its holder, so a killed merge leaves none behind. Where a file
 * system has no locks, we do without. */
static int lock_run(const char *folder, int kind)
{
    char *path = mem_printf("%s/" LOCK_FILE, folder);
    int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);

    if (descriptor >= 0)
        flock(descriptor, kind);
    free(path);
    return descriptor;
}

static void unlock_run(int descriptor)
{
    if (descriptor >= 0)
        close(descriptor);
}

static int merge_locked(const char *folder, struct results *results, struct error *error)
{
    if (results_open(results, folder, error) != 0)
        return -1;

    struct run *run = &results->run;
    char *summary_path = mem_printf("%s/" SUMMARY_FILE, folder);
    struct error later;
    int failed = run->first.mode == MODE_TRACE && gather_archive(run, &results->symbols, error);

    parts_remove(run);
    if (failed)
        error_prefix(error, "cannot write the trace");
    failed |= report_to_file(summary_path, report_text, &results->summary, &REPORT_DEFAULTS,
                             failed ? &later : error);
    free(summary_path);
    if (failed)
        results_close(results);
    return failed ? -1 : 1;
}

int merge_all(const char *folder, struct results *results, struct error *error)
{
    char *work = mem_printf("%s/" WORK_FOLDER, folder);
    struct run run;
    int result = run_open(&run, folder, error);

    if (result == 0) {
        int lock = lock_run(folder, LOCK_EX);

        run_close(&run);
        folder_remove(work);
        result = merge_locked(folder, results, error);
        unlock_run(lock);
    }
    free(work);
    return result;
}

/* A rank that finds the run merged without it, or while it ran, merges again. */
static bool is_last(const struct run *run)
{
    vector_each (rank, &run->logs)
        if (!part_was_tried(run, rank->rank))
            return file_exists("%s/" SUMMARY_FILE, run->folder);
    return true;
}

int merge_own_part(const char *folder, uint32_t rank, struct results *results, struct error *error)
{
    struct run run;

    if (run_open(&run, folder, error) != 0)
        return -1;

    const struct run_rank *own = run_find_rank(&run, rank);
    int lock = lock_run(folder, LOCK_SH);
    int result = own ? part_convert(&run, own, error)
                     : error_set(error, "the log of rank %u is gone from %s", rank, folder);

    bool tried = part_was_tried(&run, rank);

    unlock_run(lock);

    /* A failure that could be marked is met again by whoever merges, and reported once. */
    if (tried) {
        bool last = is_last(&run);

        lock = last ? lock_run(folder, LOCK_EX) : -1;

        result = last && part_was_tried(&run, rank) ? merge_locked(folder, results, error) : 0;
        unlock_run(lock);
    }
    run_close(&run);
    return result;
}

#include "export/merge.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "export/arrival.h"
#include "export/otf2/gather.h"
#include "export/otf2/replace.h"
#include "export/report.h"
#include "log/names.h"
#include "machine/clock.h"
#include "run/timeline.h"

enum { JOB_PATIENCE_S = 10 };

struct merger {
    const struct merge_options *options;
    struct results *results;
    unsigned threads;
    bool ends_job; /* the ranks have converted their own logs, and the last one waits for us */
    bool has_stamps;
};

/* Leaves the summary empty. */
static int survey(struct results *results, const string_list *folders, struct error *error)
{
    if (run_open_all(&results->run, folders, error) != 0)
        return -1;
    if (run_survey(&results->run, error) != 0) {
        run_close(&results->run);
        return -1;
    }
    symbols_open(&results->symbols, &results->run);
    results->summary = (struct summary){0};
    results->was_hurried = results->lacks_trace = false;
    return 0;
}

static void sum_up(struct results *results)
{
    if (!results->summary.run)
        summary_build(&results->summary, &results->run, &results->symbols);
}

int results_open(struct results *results, const char *folder, struct error *error)
{
    if (survey(results, &(string_list){(char *[]){(char *)folder}, 1, 1}, error) != 0)
        return -1;
    sum_up(results);
    return 0;
}

void results_close(struct results *results)
{
    summary_free(&results->summary);
    symbols_close(&results->symbols);
    run_close(&results->run);
}

static int open_lock(const char *folder, const char *name)
{
    char *path = mem_printf("%s/%s", folder, name);
    int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);

    free(path);
    return descriptor;
}

/* Ranks share the run's lock while they convert, and a merge has it alone. Returns what to close to
 * let go of it. The lock ends with its holder, so a killed merge leaves none behind. Where a file
 * system has no locks, we do without. */
static int lock(const char *folder, const char *name)
{
    int descriptor = open_lock(folder, name);

    if (descriptor >= 0)
        flock(descriptor, LOCK_EX);
    return descriptor;
}

/* Likewise for a rank, which must not wait for ever: the holder may be suspended. */
static int lock_in_job(const char *folder, int kind, int *held, struct error *error)
{
    uint64_t deadline_ns = clock_steady_ns() + JOB_PATIENCE_S * 1000000000ULL;

    *held = open_lock(folder, LOCK_FILE);
    while (*held >= 0 && flock(*held, kind | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        if (clock_steady_ns() >= deadline_ns) {
            close(*held);
            return error_set(
                error, "another merge has held the run for %d s, so the job ends without its own",
                JOB_PATIENCE_S);
        }
        nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
    }
    return 0;
}

/* Ends the election, and tells ranks that come later to merge again. */
static void mark_merged(const char *folder)
{
    char *path = mem_printf("%s/" MERGED_FILE, folder);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);

    if (descriptor >= 0)
        close(descriptor);
    arrival_clear(folder);
    free(path);
}

static void unlock(int descriptor)
{
    if (descriptor >= 0)
        close(descriptor);
}

static void align_clocks(const struct merger *merger)
{
    struct run *run = &merger->results->run;

    if (run->nodes.count > 1 && !run->is_aligned)
        progress_aside(merger->options->progress, "aligning clocks");
    timeline_align(run, !merger->options->trusts_wall_clocks);
    progress_aside(merger->options->progress, NULL);
}

/* One thread has to read all records for it, while the whole job keeps its nodes. */
static bool alignment_is_slow(const struct results *results, const struct parts *parts)
{
    const double seconds_per_event = 50e-9;
    uint64_t events = 0;

    for (uint32_t number = 0; number < parts->rank_count; number++)
        vector_each (thread, &parts->ranks[number].local.threads)
            events += thread->events;
    return results->run.nodes.count > 1 &&
           (double)events * seconds_per_event > fmax(2, results->summary.seconds / 50);
}

static int convert_at_end_of_job(struct merger *merger, struct parts *parts, struct error *error)
{
    struct results *results = merger->results;

    parts_start(parts, merger->threads, 1);
    sum_up(results);

    int result = parts_finish(parts, error);

    results->was_hurried = !parts->cut && alignment_is_slow(results, parts);
    timeline_align(&results->run, !results->was_hurried);
    if (results->was_hurried)
        list_add_once(&results->run.notices, MERGE_HURRIED);
    return result;
}

/* Events keep their nodes' own times, so they can be converted while the clocks are aligned. Others
 * would have to be told what is in a cut; it is meant to be small, so they are not asked. */
static int convert(struct merger *merger, struct parts *parts, struct error *error)
{
    struct merge_crew *crew = parts->cut ? NULL : merger->options->crew;

    if (merger->ends_job)
        return convert_at_end_of_job(merger, parts, error);
    if (crew)
        crew->start(crew);
    parts_start(parts, merger->threads, crew ? crew->size : 1);
    sum_up(merger->results);
    align_clocks(merger);

    int result = parts_finish(parts, error);

    if (!crew)
        return result;
    crew->wait(crew);
    merger->has_stamps = true;
    return result != 0 ? result : parts_complete(parts, merger->threads, error);
}

static int write_archive(struct merger *merger, struct cut *cut, struct error *error)
{
    const struct merge_options *options = merger->options;
    struct parts parts = {.run = &merger->results->run,
                          .output = merge_output(options),
                          .viewer = options->viewer,
                          .cut = cut,
                          .progress = options->progress,
                          .has_stamps = merger->has_stamps};
    bool failed = parts_open(&parts, error) != 0 || convert(merger, &parts, error) != 0 ||
                  gather_archive(&parts, &merger->results->symbols, error) != 0;

    /* The summary needs the room, and an archive that failed has left files open. */
    if (failed)
        folder_truncate_files(parts.draft);
    parts_close(&parts);
    return failed ? error_prefix(error, "cannot write the trace") : 0;
}

static int write_cut(struct merger *merger, const struct cut_wish *wish, struct error *error)
{
    const struct merge_options *options = merger->options;
    struct cut cut;

    align_clocks(merger);

    bool failed = cut_open(&cut, &merger->results->run, wish, error) != 0 ||
                  cut_match(&cut, merger->threads, options->progress, error) != 0 ||
                  write_archive(merger, &cut, error) != 0;

    cut_close(&cut);
    return failed ? -1 : 0;
}

/* Scalasca can wait for ever for a message's other end, and a cut has none that lacks one. */
static int write_for_scalasca(struct merger *merger, struct error *error)
{
    struct run *run = &merger->results->run;
    const rank_list *unwanted = &run->omissions.unwanted;
    struct cut_wish wish = {0};

    for (uint32_t rank = 0, at = 0; unwanted->count && rank < run->first.ranks; rank++) {
        if (at < unwanted->count && unwanted->items[at] == rank)
            at++;
        else
            vector_push(&wish.ranks, (struct rank_span){rank, rank, 1});
    }
    list_add_once(&run->notices,
                  "for Scalasca, the trace leaves out ranks without %s, and "
                  "messages and collectives that are not whole",
                  unwanted->count ? "records" : "a log");

    int result = write_cut(merger, &wish, error);

    vector_free(&wish.ranks);
    return result;
}

/* Viewers pair messages by their order, so those whose other end was left out must go as well. That
 * takes all ranks' records, which at a job's end one process reads while the job keeps its nodes.
 */
static int write_in_step(struct merger *merger, struct error *error)
{
    const double seconds_per_byte = 50e-9, always_granted_s = 20;
    struct results *results = merger->results;
    double seconds = (double)results->run.omissions.record_bytes * seconds_per_byte /
                     (double)min_of(merger->threads, results->run.logs.count);

    sum_up(results);
    if (!merger->ends_job || seconds <= fmax(always_granted_s, results->summary.seconds / 50))
        return write_cut(merger, &merger->options->cut, error);

    char *work = mem_printf("%s/" WORK_FOLDER, merge_output(merger->options));

    folder_remove(work);
    free(work);
    results->lacks_trace = true;
    return 0;
}

static int write_trace(struct merger *merger, struct error *error)
{
    const struct merge_options *options = merger->options;
    struct run *run = &merger->results->run;
    bool wants_cut = !cut_wish_is_empty(&options->cut);

    if (run->first.mode != MODE_TRACE && wants_cut)
        return error_set(error, "the run was made with --mode profile, so it has no trace to cut");
    if (run->first.mode != MODE_TRACE)
        return 0;
    if (wants_cut)
        return write_cut(merger, &options->cut, error);
    if (options->viewer == VIEWER_SCALASCA && !run->has_all_records)
        return write_for_scalasca(merger, error);
    if (omissions_shift_turns(&run->omissions))
        return write_in_step(merger, error);
    return write_archive(merger, NULL, error);
}

static void tidy_up(const struct merger *merger)
{
    const char *output = merge_output(merger->options);
    char *work = mem_printf("%s/" WORK_FOLDER, output);

    if (merger->has_stamps)
        parts_remove_stamps(&merger->results->run, output);
    rmdir(work);
    free(work);
}

static int write_summary(const struct merger *merger, struct error *error)
{
    char *path = mem_printf("%s/" SUMMARY_FILE, merge_output(merger->options));

    progress_stage(merger->options->progress, "writing the summary", 0);

    int result =
        report_to_file(path, report_text, &merger->results->summary, &REPORT_DEFAULTS, error);

    free(path);
    return result;
}

static int merge_locked(const struct merge_options *options, bool ends_job, struct results *results,
                        struct error *error)
{
    struct merger merger = {.options = options,
                            .results = results,
                            .threads = options->threads ? options->threads : pool_default_threads(),
                            .ends_job = ends_job,
                            .has_stamps = ends_job};
    struct error later;

    progress_stage(options->progress, "reading the logs", 0);
    if (survey(results, &options->folders, error) != 0)
        return -1;

    int failed = write_trace(&merger, error);

    tidy_up(&merger);
    sum_up(results);
    if (merge_writes_summary(options) && (!failed || cut_wish_is_empty(&options->cut))) {
        align_clocks(&merger);
        failed |= write_summary(&merger, failed ? &later : error);
    }
    if (failed)
        results_close(results);
    return failed ? -1 : 1;
}

static bool is_among(const char *folder, const string_list *folders)
{
    struct stat one, other;

    vector_each (item, folders)
        if (stat(folder, &one) == 0 && stat(*item, &other) == 0 && one.st_dev == other.st_dev &&
            one.st_ino == other.st_ino)
            return true;
    return false;
}

static int prepare_output(const char *folder, struct error *error)
{
    if (replace_check(folder, error) != 0)
        return -1;

    int failure = folder_make(folder);

    return failure ? error_set(error, "cannot make %s: %s", folder, strerror(-failure)) : 0;
}

static int merge_from_logs(const struct merge_options *options, struct results *results,
                           struct error *error)
{
    char *work = mem_printf("%s/" WORK_FOLDER, merge_output(options));

    folder_remove(work);
    free(work);
    return merge_locked(options, false, results, error);
}

int merge_run(const struct merge_options *options, struct results *results, struct error *error)
{
    const char *output = merge_output(options);
    bool has_logs = is_among(output, &options->folders);
    struct run run;

    if (run_open_all(&run, &options->folders, error) != 0)
        return -1;
    run_close(&run);
    if (!has_logs && prepare_output(output, error) != 0)
        return -1;

    int held = lock(output, has_logs ? LOCK_FILE : OUTPUT_LOCK_FILE);
    int result = merge_from_logs(options, results, error);

    unlock(held);
    return result;
}

int merge_all(const char *folder, struct results *results, struct error *error)
{
    const struct merge_options options = {.folders = {(char *[]){(char *)folder}, 1, 1}};
    int held;

    if (lock_in_job(folder, LOCK_EX, &held, error) != 0)
        return -1;
    mark_merged(folder);

    int result = merge_from_logs(&options, results, error);

    unlock(held);
    return result;
}

/* One rank's log can show that the trace will be a cut, which converts all logs itself. */
static bool needs_a_cut(const struct rank_log *log)
{
    struct omissions own = {0};

    omissions_add(&own, log);

    bool shifts_turns = omissions_shift_turns(&own);

    omissions_free(&own);
    return shifts_turns;
}

/* It lists no folder, since every rank does this. Whoever merges finds any windows that are left,
 * and then converts the log again. */
static int convert_own_log(const char *folder, uint32_t rank, uint32_t *ranks, struct error *error)
{
    struct rank_log log;

    if (rank_log_open(&log, folder, rank, NULL, 0, error) != 0)
        return -1;

    if (needs_a_cut(&log))
        log.process.mode = MODE_PROFILE; /* a stamp, and no events */

    int held, result = lock_in_job(folder, LOCK_SH, &held, error);

    if (result == 0) {
        result = part_convert_and_stamp(&log, folder, 0, error);
        unlock(held);
    }
    *ranks = log.process.ranks;
    rank_log_close(&log);
    return result;
}

int merge_own_part(const char *folder, uint32_t rank, struct results *results, struct error *error)
{
    const struct merge_options options = {.folders = {(char *[]){(char *)folder}, 1, 1}};
    uint32_t ranks = 0;
    int held, result = 0;

    /* A failure that could be stamped is met again by whoever merges, and reported once. */
    if (convert_own_log(folder, rank, &ranks, error) != 0 && !part_is_stamped(folder, rank))
        return -1;

    /* A rank that finds that the job has merged without it merges again. */
    if (!arrival_is_last(folder, rank, ranks) && !file_exists("%s/" MERGED_FILE, folder))
        return 0;
    if (lock_in_job(folder, LOCK_EX, &held, error) != 0)
        return -1;
    if (part_is_stamped(folder, rank)) {
        mark_merged(folder);
        result = merge_locked(&options, true, results, error);
    }
    unlock(held);
    return result;
}

struct helper {
    const struct merge_options *options;
    struct run run;
    uint32_t member;
};

static int help_with_log(void *context, size_t number, struct error *error)
{
    const struct helper *helper = context;
    const struct run_rank *rank = &helper->run.logs.items[number];
    struct rank_log log;

    if (number % helper->options->crew->size != helper->member ||
        run_open_log(&helper->run, rank, &log, error) != 0)
        return 0;

    int result = part_convert_and_stamp(&log, merge_output(helper->options),
                                        (uint32_t)rank->windows.count, error);

    rank_log_close(&log);
    return result;
}

void merge_help(const struct merge_options *options, uint32_t member)
{
    struct helper helper = {.options = options, .member = member};
    struct pool pool;
    struct error ignored;

    if (run_open_all(&helper.run, &options->folders, &ignored) != 0)
        return;
    pool_start(&pool, options->threads, help_with_log, &helper, helper.run.logs.count);
    pool_finish(&pool, &ignored);
    run_close(&helper.run);
}

/* `ranktrace merge`, and the same work as each rank does it at its end. */
#include <limits.h>

#include "base/number.h"
#include "commands.h"
#include "export/merge.h"
#include "export/terminal.h"
#include "log/names.h"
#include "record/folder.h"

static const char help[] =
    "Usage: ranktrace merge DIR\n"
    "Build DIR/traces.otf2 and DIR/summary.txt again from the logs in DIR/raw.\n"
    "A job that ends normally does this itself; one that was killed needs it.\n";

static void announce(const struct summary *summary, const char *folder)
{
    const struct run *run = summary->run;

    say("%s%zu rank%s, %s: %s computation, %s MPI", run->complete ? "" : "incomplete run; ",
        summary->ranks.count, summary->ranks.count == 1 ? "" : "s",
        figure_seconds(summary->seconds).text,
        figure_percent(summary_share(summary, summary->compute.total.seconds)).text,
        figure_percent(summary_share(summary, summary->mpi.total.seconds)).text);
    if (run->first.mode == MODE_TRACE)
        say("trace:   %s/" ANCHOR_FILE, folder);
    say("summary: %s/" SUMMARY_FILE, folder);
}

int command_merge(int argc, char **argv)
{
    static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
    int option = next_option(argc, argv, ":h", options);

    if (option >= 0)
        return option == 'h' ? fputs(help, stdout) < 0 : EXIT_USAGE;

    const char *folder = folder_argument(argc, argv);
    struct results results;
    struct error error;

    if (!folder)
        return EXIT_USAGE;
    if (merge_all(folder, &results, &error) < 0) {
        say("%s", error.text);
        return 1;
    }
    vector_each (notice, &results.run.notices)
        say("%s", *notice);
    if (results.run.first.mode != MODE_TRACE)
        say("the run was made with --mode profile, so it has no trace");
    announce(&results.summary, folder);
    results_close(&results);
    return 0;
}

/* convert-rank FOLDER RANK FOLDER_AS_SHOWN */
int command_convert_rank(int argc, char **argv)
{
    struct results results;
    struct error error;
    uint64_t rank;

    if (argc != 4 || !number_parse_unsigned(argv[2], &rank))
        return usage_error("", "convert-rank is for the recorder; use 'ranktrace merge'");

    int merged = merge_own_part(argv[1], (uint32_t)rank, &results, &error);

    if (merged > 0) {
        announce(&results.summary, argv[3]);
        results_close(&results);
    } else if (merged < 0) {
        char marker[PATH_MAX];

        snprintf(marker, sizeof marker, "%s/" SAID_FILE, argv[1], 0ULL);
        if (run_folder_elect(marker, true)) {
            say("%s", error.text);
            say("the logs are kept: 'ranktrace report %s' reads them, and 'ranktrace merge' tries "
                "again",
                argv[3]);
        }
    }
    return merged < 0;
}

/* `ranktrace report` */
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/number.h"
#include "commands.h"
#include "export/merge.h"
#include "export/report.h"

static const char help[] = "Usage: ranktrace report [OPTION]... DIR\n"
                           "Print the time, counts and metrics of a run's regions.\n\n"
                           "      --format FORMAT  text (default), json or csv\n"
                           "  -o, --output FILE    write to FILE\n"
                           "      --top N          show N regions in the text (default: 10)\n";

static report_writer *find_format(const char *name)
{
    static const struct {
        const char *name;
        report_writer *writer;
    } formats[] = {{"text", report_text}, {"json", report_json}, {"csv", report_csv}};

    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcmp(name, formats[i].name) == 0)
            return formats[i].writer;
    return NULL;
}

static int write_report(const char *folder, const char *path, report_writer *writer,
                        struct report_options options)
{
    struct results results;
    struct winsize terminal;
    struct error error;
    int result = results_open(&results, folder, &error);

    if (result == 0) {
        if (!path && ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal) == 0 && terminal.ws_col)
            options.width = terminal.ws_col;
        if (path)
            result = report_to_file(path, writer, &results.summary, &options, &error);
        else
            writer(stdout, &results.summary, &options);
        if (!results.run.complete)
            say("the run in %s is incomplete", folder);
        results_close(&results);
    }
    if (result != 0)
        say("%s", error.text);
    return result != 0;
}

int command_report(int argc, char **argv)
{
    static const struct option options[] = {
        {"format", required_argument, NULL, 'f'},
        {"output", required_argument, NULL, 'o'},
        {"top", required_argument, NULL, 't'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct report_options layout = REPORT_DEFAULTS;
    report_writer *writer = report_text;
    const char *path = NULL;
    uint64_t top;

    for (int option; (option = next_option(argc, argv, ":ho:", options)) >= 0;) {
        switch (option) {
        case 'f':
            if (!(writer = find_format(optarg)))
                return usage_error(argv[0], "--format: '%s' is not one of text, json, csv", optarg);
            break;
        case 'o':
            path = optarg;
            break;
        case 't':
            if (!number_parse_unsigned(optarg, &top))
                return usage_error(argv[0], "--top: '%s' is not a whole number", optarg);
            layout.top = (unsigned)min_of(top, UINT32_MAX);
            break;
        case 'h':
            return fputs(help, stdout) < 0;
        default:
            return EXIT_USAGE;
        }
    }

    const char *folder = folder_argument(argc, argv);

    return folder ? write_report(folder, path, writer, layout) : EXIT_USAGE;
}

/* Finds out by trial what this machine counts, and prints it for `list --machine`. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/macros.h"
#include "base/memory.h"
#include "base/number.h"
#include "counter/event.h"
#include "counter/plan.h"
#include "doctor.h"

int doctor_try(const struct host *host, struct event_code *code)
{
    struct group_reading ignored;
    int failure = group_try(host->kernel, &code->attr, 1, &ignored);

    if (failure != -EACCES && failure != -EPERM)
        return failure;
    code->attr.exclude_kernel = code->attr.exclude_hv = 1;
    return group_try(host->kernel, &code->attr, 1, &ignored);
}

static bool counts(const struct host *host, const char *name, struct event_code *code)
{
    struct error ignored;

    return event_encode(&host->source, name, code, &ignored) == EVENT_ENCODED &&
           doctor_try(host, code) == 0;
}

/* Fills a group with copies of one event, and leaves room for one more member. Where there are
 * fixed counters, the first of these events has none. */
static unsigned fill_counters(const struct host *host,
                              struct perf_event_attr members[GROUP_MAX_MEMBERS])
{
    struct group_reading ignored;
    struct event_code code;
    unsigned count = 0;

    if (!counts(host, "branch-misses", &code) && !counts(host, "instructions", &code))
        return 0;
    for (; count < GROUP_MAX_MEMBERS - 1; count++) {
        members[count] = code.attr;
        if (group_try(host->kernel, members, count + 1, &ignored) != 0)
            break;
    }
    return count;
}

unsigned doctor_count_counters(const struct host *host)
{
    struct perf_event_attr members[GROUP_MAX_MEMBERS];

    return fill_counters(host, members);
}

/* Uses up the words. */
static void print_words(const char *key, string_list *words)
{
    char *joined = list_join(words, " ");

    if (words->count)
        printf("%s: %s\n", key, joined);
    free(joined);
    list_free(words);
}

/* An event that still fits into a full group has a counter of its own. */
static void print_counters(const struct host *host)
{
    static const char *const candidates[] = {"cycles", "instructions", "ref-cycles"};
    struct perf_event_attr members[GROUP_MAX_MEMBERS];
    unsigned count = fill_counters(host, members);
    struct group_reading ignored;
    struct event_code code;
    string_list fixed = {0};

    printf("counters: %u\n", count);
    for (size_t i = 0; i < COUNT_OF(candidates) && count; i++) {
        if (!counts(host, candidates[i], &code))
            continue;
        members[count] = code.attr;
        if (group_try(host->kernel, members, count + 1, &ignored) == 0)
            list_take(&fixed, mem_string(candidates[i]));
    }
    print_words("fixed", &fixed);
}

static void add_known_events(const struct host *host, struct sheet *sheet)
{
    string_list names = {0};
    struct error ignored;

    event_kernel_names(&host->source, &names);
    vector_each (name, &names)
        sheet_add(sheet, &(struct sheet_entry){.name = *name}, &ignored);
    list_free(&names);
}

/* "counters: 0" stands for all hardware events, so those need no listing then. */
static void print_refusals(const struct host *host)
{
    static const struct catalog no_names;
    bool has_counters = doctor_count_counters(host);
    string_list refused = {0};
    struct sheet sheet = {0};
    struct event_code code;
    struct error ignored;

    add_known_events(host, &sheet);
    plan_check(&sheet, &(struct plan_options){.host = host, .catalog = &no_names});
    vector_each (event, &sheet.entries)
        if (event->reason &&
            event_encode(&host->source, event->name, &code, &ignored) == EVENT_ENCODED &&
            (has_counters || !code.hardware))
            list_take(&refused, mem_string(event->name));
    print_words("refuses", &refused);
    sheet_free(&sheet);
}

static void print_file(const struct pmu *pmu, const char *path)
{
    char *value = file_read_value("%s/%s", pmu->folder, path);

    if (value) {
        text_make_printable(value);
        printf("%s/%s: %s\n", pmu->name, path, value);
    }
    free(value);
}

static void print_folder(const struct pmu *pmu, const char *part)
{
    char *folder = mem_printf("%s/%s", pmu->folder, part);
    string_list names = {0};

    folder_list(folder, &names);
    vector_each (name, &names) {
        char *path = mem_printf("%s/%s", part, *name);

        print_file(pmu, path);
        free(path);
    }
    list_free(&names);
    free(folder);
}

static void print_pmu(const struct pmu *pmu)
{
    static const char *const files[] = {"type", "cpus", "cpumask", "identifier"};

    putchar('\n');
    for (size_t i = 0; i < COUNT_OF(files); i++)
        print_file(pmu, files[i]);
    print_folder(pmu, "format");
    print_folder(pmu, "events");
}

void doctor_describe(const struct host *host)
{
    const struct platform *platform = &host->platform;
    char number[NUMBER_TEXT_SIZE];
    string_list words = {0};

    puts("# From 'ranktrace doctor --describe', for 'ranktrace list --machine'.");
    if (platform->cpu)
        printf("cpu: %s\n", platform->cpu);

    /* Those with a colon follow from the PMUs. */
    vector_each (feature, &platform->features)
        if (!strchr(*feature, ':'))
            list_take(&words, mem_string(*feature));
    print_words("features", &words);
    platform->list_libpfm_pmus(platform, &words);
    print_words("libpfm", &words);
    print_counters(host);
    print_refusals(host);
    vector_each (constant, &platform->constants)
        printf("%s: %s\n", constant->name, number_format(constant->value, number));
    vector_each (pmu, &host->source.pmus.pmus)
        print_pmu(pmu);
}

#include "record/wishes.h"

#include <string.h>

#include "base/memory.h"
#include "metric/load.h"
#include "metric/select.h"

static int check_event(void *source, const char *name, struct suggestion *nearest,
                       struct error *error)
{
    struct event_code code;
    struct error cause;

    switch (event_encode(source, name, &code, &cause)) {
    case EVENT_MALFORMED:
        *error = cause;
        return -1;
    case EVENT_UNKNOWN:
        event_suggest(source, nearest);
        return -1;
    default:
        return 0;
    }
}

void wishes_load(struct wishes *wishes, const struct settings *settings, enum install_folder own,
                 string_list *mistakes)
{
    static const char *const always[] = {"page-faults", "context-switches", "task-clock"};
    char *built_in = install_path(own, INSTALL_DATA, "metrics");
    const struct selection selection = {
        .catalog = &wishes->catalog,
        .sheet = &wishes->sheet,
        .mistakes = mistakes,
        .check_event = check_event,
        .context = &wishes->source,
    };

    *wishes = (struct wishes){0};
    event_source_open(&wishes->source, "/sys");
    catalog_load_built_in(&wishes->catalog, built_in, mistakes);
    free(built_in);
    vector_each (path, &settings->defs)
        catalog_load(&wishes->catalog, *path, mistakes);

    /* What comes first gets the counters first. */
    vector_each (name, &settings->events)
        select_event(&selection, *name);
    vector_each (name, &settings->metrics)
        select_metric_or_set(&selection, *name);
    if (!settings->metrics.count) {
        select_users_metrics(&selection);
        select_metric_or_set(&selection, settings->defs.count ? "os" : "overview");
    }
    for (size_t i = 0; i < COUNT_OF(always); i++)
        select_event(&selection, always[i]);
}

static void explain_gaps(struct plan *plan)
{
    const struct sheet *sheet = &plan->layout.sheet;
    string_list reasons = {0};

    vector_each (entry, &sheet->entries)
        if (entry->reason)
            list_add_once(&reasons, "%s", entry->reason);
    vector_each (reason, &reasons) {
        string_list names = {0};

        vector_each (entry, &sheet->entries)
            if (entry->kind == SHEET_EVENT && entry->reason && strcmp(entry->reason, *reason) == 0)
                list_add_once(&names, "%s", entry->name);

        char *joined = list_join_some(&names, 6);

        list_add_once(&plan->notices, "cannot count %s: %s", joined, *reason);
        free(joined);
        list_free(&names);
    }
    list_free(&reasons);
}

void wishes_plan(struct wishes *wishes, const struct settings *settings, struct plan *plan)
{
    const struct plan_options options = {
        .kernel = &real_kernel,
        .source = &wishes->source,
        .catalog = &wishes->catalog,
        .procfs = "/proc",
        .user_reads = settings->user_reads,
    };

    plan_build(plan, &wishes->sheet, &options);
    explain_gaps(plan);
}

void wishes_free(struct wishes *wishes)
{
    catalog_free(&wishes->catalog);
    event_source_close(&wishes->source);
    sheet_free(&wishes->sheet);
}

/* The report for a terminal. Figures stand left and names right, so that long names cost nothing
 * but their own line. */
#include <math.h>

#include "base/file.h"
#include "base/memory.h"
#include "export/report.h"
#include "export/terminal.h"

enum { TIME_COLUMNS = 45, LEAST_NAME_WIDTH = 26, LEAST_FIGURE_WIDTH = 8 };

struct row {
    unsigned number;      /* 0 for the rows of totals */
    const char *function; /* of a call site */
    const char *name;
    const struct region *region;
    struct readout readout;
};

typedef VECTOR(struct row) row_list;

struct page {
    FILE *out;
    const struct summary *summary;
    size_t width, top;
    row_list shown; /* those that get a line in the table of metrics */
    bool has_estimates, has_unknowns;
};

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static void write_heading(const struct page *page)
{
    const struct summary *summary = page->summary;
    const struct run *run = summary->run;
    char *command = list_join(&run->first.command, " ");

    terminal_fit(page->out, command, page->width);
    fprintf(page->out, "\n%u rank%s", run->first.ranks, plural(run->first.ranks));
    if (summary->ranks.count != run->first.ranks)
        fprintf(page->out, " (%zu recorded)", summary->ranks.count);
    if (summary->threads > summary->ranks.count)
        fprintf(page->out, ", %u threads", summary->threads);
    fprintf(page->out, " on %zu node%s, %s\n", run->nodes.count, plural(run->nodes.count),
            figure_seconds(summary->seconds).text);
    if (!run->complete)
        fputs("This run is incomplete; see the notes at the end.\n", page->out);
    free(command);
}

static void write_number(const struct page *page, const struct row *row)
{
    if (row->number)
        fprintf(page->out, "%2u", row->number);
    else
        fputs("  ", page->out);
}

/* A name in two parts takes two lines if one is not enough. */
static void write_name(const struct page *page, const struct row *row, size_t indent,
                       bool may_break)
{
    size_t width = max_of(page->width - min_of(indent, page->width), LEAST_NAME_WIDTH - 2);
    char *name =
        row->function ? mem_printf("%s at %s", row->function, row->name) : mem_string(row->name);
    char *joint = row->function                         ? name + strlen(row->function)
                  : row->region->kind == REGION_COMPUTE ? strstr(name, " -> ")
                                                        : NULL;

    if (may_break && joint && text_length(name) > width) {
        *joint = '\0';
        terminal_fit(page->out, name, width);
        fprintf(page->out, "\n%*s", (int)indent, "");
        terminal_fit(page->out, joint + 1, width);
    } else {
        terminal_fit(page->out, name, width);
    }
    fputc('\n', page->out);
    free(name);
}

static void write_time_header(const struct page *page, const char *title)
{
    fprintf(page->out, "\n%s\n  %7s %8s %8s %8s %6s\n", title, "share", "min", "mean", "max",
            "calls");
}

static void write_time_row(struct page *page, struct row row, double share)
{
    const struct region *region = row.region;

    write_number(page, &row);
    fprintf(page->out, "%7s %8s %8s %8s %6s  ", figure_percent(share).text,
            figure_seconds(region->spread.least).text, figure_seconds(region->spread.mean).text,
            figure_seconds(region->spread.most).text,
            figure_amount((double)region->total.calls).text);
    write_name(page, &row, TIME_COLUMNS, true);
}

static void show_row(struct page *page, struct row row)
{
    write_time_row(page, row, summary_share(page->summary, row.region->total.seconds));
    readout_open(&row.readout, &page->summary->run->sheet);
    readout_compute(&row.readout, &row.region->total, &page->summary->columns);
    vector_push(&page->shown, row);
}

static void write_totals(struct page *page)
{
    const struct summary *summary = page->summary;
    const struct spread *compute = &summary->compute.spread;

    write_time_header(page, "Time per rank, and calls in all");
    show_row(page, (struct row){.name = "computation", .region = &summary->compute});
    show_row(page, (struct row){.name = "MPI", .region = &summary->mpi});
    write_time_row(
        page, (struct row){.name = "MPI_Init and MPI_Finalize", .region = &summary->setup}, NAN);
    if (summary->ranks.count > 1 && compute->most > 1.05 * compute->mean)
        fprintf(page->out, "   Rank %u computes longest: %.2f x the mean.\n", compute->most_rank,
                compute->most / compute->mean);
    if (summary->paused_seconds > 0)
        fprintf(page->out, "   MPI_Pcontrol paused the recording for %s per rank.\n",
                figure_seconds(summary->paused_seconds / (double)summary->ranks.count).text);
}

static int compare_rows(const void *a, const void *b)
{
    return compare_values(((const struct row *)b)->region->total.seconds,
                          ((const struct row *)a)->region->total.seconds);
}

static void write_regions(struct page *page, const char *title, bool users)
{
    row_list rows = {0};
    double rest = 0;

    vector_each (item, &page->summary->regions) {
        const struct region *region = *item;

        if ((region->kind == REGION_USER) != users || region->is_setup)
            continue;
        if (region->kind != REGION_MPI)
            *vector_add(&rows) = (struct row){.name = region->name, .region = region};
        vector_each (site, &region->sites)
            *vector_add(&rows) =
                (struct row){.function = region->name, .name = (*site)->name, .region = *site};
    }
    vector_sort(&rows, compare_rows);
    if (rows.count)
        write_time_header(page, title);
    for (size_t i = 0; i < rows.count; i++) {
        rows.items[i].number = (unsigned)page->shown.count - 1; /* after the two totals */
        if (i < page->top)
            show_row(page, rows.items[i]);
        else
            rest += rows.items[i].region->total.seconds;
    }
    if (rows.count > page->top)
        fprintf(page->out, "  %7s  in %zu more; --top shows them\n",
                figure_percent(users ? NAN : summary_share(page->summary, rest)).text,
                rows.count - page->top);
    vector_free(&rows);
}

static int column_width(const struct sheet_entry *entry)
{
    size_t length = text_length(entry->name);

    return (int)min_of(max_of(length, LEAST_FIGURE_WIDTH), 48);
}

static void write_value_block(struct page *page, const uint32_t *entries, size_t count, size_t used)
{
    const struct sheet_entry *all = page->summary->run->sheet.entries.items;

    fputs("  ", page->out);
    for (size_t i = 0; i < count; i++) {
        const struct sheet_entry *entry = &all[entries[i]];
        int spare = column_width(entry) - (int)text_length(entry->name);

        fprintf(page->out, "  %*s", max_of(spare, 0), "");
        terminal_fit(page->out, entry->name, (size_t)column_width(entry));
    }
    fputc('\n', page->out);
    vector_each (row, &page->shown) {
        write_number(page, row);
        for (size_t i = 0; i < count; i++) {
            double value = readout_value(&row->readout, entries[i]);
            bool estimate = readout_is_estimate(&row->readout, entries[i]);
            char text[sizeof(struct figure) + 1];

            snprintf(text, sizeof text, "%s%s", estimate ? "~" : "", figure_amount(value).text);
            fprintf(page->out, "  %*s", column_width(&all[entries[i]]), text);
            page->has_estimates |= estimate;
            page->has_unknowns |= isnan(value);
        }
        fputs("  ", page->out);
        write_name(page, row, used + 2, false);
    }
}

/* As many columns as fit go side by side. */
static void write_values(struct page *page, const char *title, enum sheet_kind kind)
{
    const struct sheet *sheet = &page->summary->run->sheet;
    VECTOR(uint32_t) entries = {0};

    for (uint32_t i = 0; i < sheet->entries.count; i++) {
        const struct sheet_entry *entry = &sheet->entries.items[i];

        if (entry->kind == kind && !entry->hidden && !entry->reason)
            vector_push(&entries, i);
    }
    for (size_t first = 0, next = 0; first < entries.count; first = next) {
        size_t used = 2;

        for (; next < entries.count; next++) {
            size_t more = 2 + (size_t)column_width(&sheet->entries.items[entries.items[next]]);

            if (next > first && used + more + LEAST_NAME_WIDTH > page->width)
                break;
            used += more;
        }
        fprintf(page->out, "\n%s%s\n", title, first ? ", continued" : "");
        write_value_block(page, entries.items + first, next - first, used);
    }
    vector_free(&entries);
}

/* Takes over `text`. */
static void write_paragraph(const struct page *page, const char *lead, char *text)
{
    terminal_wrap(page->out, lead, text, page->width);
    free(text);
}

static void write_units(const struct page *page)
{
    string_list units = {0};

    vector_each (entry, &page->summary->run->sheet.entries)
        if (entry->is.unit && !entry->hidden && !entry->reason)
            list_take(&units, mem_printf("%s in %s", entry->name, entry->is.unit));
    if (page->has_estimates)
        list_add_once(&units, "~ is estimated from a part of the time");
    if (page->has_unknowns)
        list_add_once(&units, "- is unknown");
    if (units.count) {
        fputs("\nUnits\n", page->out);
        write_paragraph(page, "   ", list_join(&units, "; "));
    }
    list_free(&units);
}

static void write_cost(const struct page *page)
{
    const struct summary *summary = page->summary;
    double ranks = (double)summary->ranks.count;
    double calls = (double)(summary->mpi.total.calls + summary->setup.total.calls);
    double seconds = summary->tracer_call_seconds + summary->tracer_other_seconds;

    if (!summary->ranks.count || !calls)
        return;
    fputs("\nThe tracer's own cost\n", page->out);
    write_paragraph(page, "   ",
                    mem_printf("About %s per rank, %s of the run, at %s a call; and %s to start.",
                               figure_seconds(seconds / ranks).text,
                               figure_percent(seconds / ranks / summary->seconds).text,
                               figure_seconds(summary->tracer_call_seconds / calls).text,
                               figure_seconds(summary->tracer_setup_seconds / ranks).text));
}

static void write_notes(const struct page *page)
{
    const struct run *run = page->summary->run;
    string_list user_level = {0};

    for (size_t i = 0; i < run->sheet.entries.count; i++)
        if (run->user_level_only[i])
            list_add_once(&user_level, "%s", run->sheet.entries.items[i].name);
    fputs("\nNotes\n", page->out);
    vector_each (notice, &run->notices)
        terminal_wrap(page->out, " - ", *notice, page->width);
    if (user_level.count) {
        char *names = list_join_some(&user_level, 6);

        write_paragraph(page, " - ",
                        mem_printf("counted outside the kernel only: %s; "
                                   "kernel.perf_event_paranoid=1 would include it",
                                   names));
        free(names);
    }
    terminal_wrap(page->out, " - ", "counts cover the threads that call MPI, and not their workers",
                  page->width);
    list_free(&user_level);
}

void report_text(FILE *out, const struct summary *summary, const struct report_options *options)
{
    struct page page = {
        .out = out, .summary = summary, .width = options->width, .top = options->top};

    write_heading(&page);
    write_totals(&page);
    write_regions(&page, "Top regions: MPI calls, and the computation from one to the next", false);
    write_regions(&page, "User regions, with all that is inside them", true);
    write_values(&page, "Metrics", SHEET_METRIC);
    write_values(&page, "Counts, summed over the ranks", SHEET_EVENT);
    write_units(&page);
    write_cost(&page);
    write_notes(&page);
    vector_each (row, &page.shown)
        readout_close(&row->readout);
    vector_free(&page.shown);
}

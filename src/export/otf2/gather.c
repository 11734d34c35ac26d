#include "export/otf2/gather.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "export/otf2/definitions.h"
#include "export/otf2/events.h"
#include "export/otf2/parts.h"
#include "export/otf2/samples.h"
#include "log/names.h"
#include "run/timeline.h"

typedef VECTOR(uint32_t) number_list;

struct gatherer {
    struct run *run;
    struct symbols *symbols;
    char *folder; /* of the new archive */
    OTF2_Archive *archive;
    struct definitions_table table;
    rank_list lost_records;
    int result;
    struct error *error;
};

static void write_mapping(OTF2_DefWriter *writer, OTF2_MappingType type, const uint32_t *numbers,
                          size_t count)
{
    /* There is no map where every number is its own. */
    OTF2_IdMap *map = count ? OTF2_IdMap_CreateFromUint32Array(count, numbers, true) : NULL;

    if (map) {
        OTF2_DefWriter_WriteMappingTable(writer, type, map);
        OTF2_IdMap_Free(map);
    }
}

static uint32_t define_gap(struct gatherer *gatherer, const struct ledger *ledger, uint32_t from,
                           uint32_t to)
{
    struct symbols *symbols = gatherer->symbols;
    char *name = symbols_gap_name(symbols, ledger, from, to);
    uint32_t number = definitions_gap(
        &gatherer->table, name, from == SITE_START ? NULL : symbols_place(symbols, ledger, from),
        to == SITE_END ? NULL : symbols_place(symbols, ledger, to));

    free(name);
    return number;
}

static uint32_t define_region(struct gatherer *gatherer, const struct ledger *ledger,
                              const struct local_region *region)
{
    switch (region->kind) {
    case LOCAL_SITE:
        return definitions_function(&gatherer->table, ledger->sites.items[region->index]);
    case LOCAL_GAP:
        return define_gap(gatherer, ledger, ledger->edges.items[region->index]->from,
                          ledger->edges.items[region->index]->to);
    case LOCAL_PHASE:
        return definitions_phase(&gatherer->table,
                                 ledger_phase_name(ledger, ledger->phases.items[region->index]));
    default:
        return define_gap(gatherer, ledger, region->index, SITE_END);
    }
}

static void write_thread_mappings(struct gatherer *gatherer, OTF2_DefWriter *writer,
                                  const struct rank_log *log, const struct thread_log *thread,
                                  const struct local_thread *local)
{
    struct definitions_table *table = &gatherer->table;
    number_list regions = {0}, places = {0}, words = {0};
    struct sample_members members;

    vector_each (region, &local->regions) {
        vector_push(&regions, define_region(gatherer, &thread->ledger, region));
        if (region->kind == LOCAL_SITE)
            vector_push(&places,
                        definitions_place(table, symbols_place(gatherer->symbols, &thread->ledger,
                                                               region->index)));
    }
    vector_each (word, &log->process.command)
        vector_push(&words, definitions_string(table, *word));
    sample_members_choose(&members, log, thread);

    uint32_t class =
        members.count ? definitions_class(table, &log->layout.sheet, members.entries, members.count)
                      : 0;

    write_mapping(writer, OTF2_MAPPING_STRING, words.items, words.count);
    write_mapping(writer, OTF2_MAPPING_REGION, regions.items, regions.count);
    write_mapping(writer, OTF2_MAPPING_SOURCE_CODE_LOCATION, places.items, places.count);
    write_mapping(writer, OTF2_MAPPING_METRIC, &class, 1);
    vector_free(&regions);
    vector_free(&places);
    vector_free(&words);
}

/* Readers ignore a lone offset, and interpolate between two. */
static void write_clock_offsets(struct gatherer *gatherer, OTF2_DefWriter *writer, uint32_t node,
                                const struct local_thread *local)
{
    const uint64_t times[2] = {local->first_ticks, local->last_ticks + 1};
    struct definitions_table *table = &gatherer->table;

    for (int i = 0; i < 2; i++) {
        int64_t offset = timeline_offset(gatherer->run, node, times[i]);

        if (node != 0)
            OTF2_DefWriter_WriteClockOffset(writer, times[i], offset, 0);
        table->first_ticks = min_of(table->first_ticks, times[i] + (uint64_t)offset);
        table->last_ticks = max_of(table->last_ticks, times[i] + (uint64_t)offset);
    }
}

static OTF2_DefWriter *add_location(struct gatherer *gatherer, uint32_t rank, uint32_t thread,
                                    uint64_t events)
{
    *vector_add(&gatherer->table.locations) = (struct location_definition){rank, thread, events};
    return OTF2_Archive_GetDefWriter(gatherer->archive, archive_location(rank, thread));
}

/* Communicators name every rank's main thread, so it exists even if nothing is known of it. */
static void add_empty_location(struct gatherer *gatherer, uint32_t rank)
{
    OTF2_Archive *archive = gatherer->archive;

    OTF2_Archive_CloseDefWriter(archive, add_location(gatherer, rank, 0, 0));
    OTF2_Archive_CloseEvtWriter(archive,
                                OTF2_Archive_GetEvtWriter(archive, archive_location(rank, 0)));
}

static int move(const char *from, const char *to, struct error *error)
{
    if (rename(from, to) == 0)
        return 0;
    return error_set(error, "cannot move %s to %s: %s", from, to, strerror(errno));
}

static int take_event_file(struct gatherer *gatherer, uint32_t rank, uint32_t thread)
{
    char *part = part_folder(gatherer->run, rank);
    char *from = events_path(part, rank, thread), *to = events_path(gatherer->folder, rank, thread);
    int result = move(from, to, gatherer->error);

    free(to);
    free(from);
    free(part);
    return result;
}

static void add_threads(struct gatherer *gatherer, const struct run_rank *rank,
                        const struct rank_log *log, const struct local_rank *local)
{
    uint32_t *comms = run_comms_add(&gatherer->table.comms, log);

    if (!local->threads.count || local->threads.items[0].number != 0)
        add_empty_location(gatherer, rank->rank);
    for (size_t i = 0; i < local->threads.count && gatherer->result == 0; i++) {
        const struct local_thread *thread = &local->threads.items[i];
        OTF2_DefWriter *writer = add_location(gatherer, rank->rank, thread->number, thread->events);

        write_thread_mappings(gatherer, writer, log, &log->threads.items[i], thread);
        write_mapping(writer, OTF2_MAPPING_COMM, comms, log->comms.count);
        write_clock_offsets(gatherer, writer, rank->node, thread);
        OTF2_Archive_CloseDefWriter(gatherer->archive, writer);
        gatherer->result = take_event_file(gatherer, rank->rank, thread->number);
    }
    if (local->lost_records)
        vector_push(&gatherer->lost_records, rank->rank);
    if (log->process.mode != MODE_TRACE)
        gatherer->run->has_all_records = false;
    free(comms);
}

static void add_rank(struct gatherer *gatherer, const struct run_rank *rank)
{
    struct local_rank local;
    struct rank_log log;

    if (run_open_log(gatherer->run, rank, &log, gatherer->error) != 0) {
        gatherer->result = -1;
        return;
    }
    if (part_load(gatherer->run, rank->rank, &local) && local_rank_fits(&local, &log))
        add_threads(gatherer, rank, &log, &local);
    else
        gatherer->result =
            error_set(gatherer->error, "the log of rank %u changed while it was merged; try again",
                      rank->rank);
    local_rank_free(&local);
    rank_log_close(&log);
}

static void write_properties(const struct gatherer *gatherer)
{
    const struct run *run = gatherer->run;
    bool whole = run->has_all_records && !gatherer->lost_records.count;

    OTF2_Archive_SetBoolProperty(gatherer->archive, "OTF2::MPI_COMMUNICATION_COMPLETE", whole,
                                 true);
    OTF2_Archive_SetBoolProperty(gatherer->archive, "RANKTRACE::COMPLETE", run->complete, true);
}

static void fill_archive(OTF2_Archive *archive, void *context)
{
    struct gatherer *gatherer = context;

    gatherer->archive = archive;
    OTF2_Archive_OpenEvtFiles(archive);
    OTF2_Archive_OpenDefFiles(archive);
    for (uint32_t number = 0; number < gatherer->run->first.ranks && !gatherer->result; number++) {
        const struct run_rank *rank = run_find_rank(gatherer->run, number);

        if (rank && rank->readable)
            add_rank(gatherer, rank);
        else
            add_empty_location(gatherer, number);
    }
    OTF2_Archive_CloseDefFiles(archive);
    OTF2_Archive_CloseEvtFiles(archive);
    definitions_write(&gatherer->table, OTF2_Archive_GetGlobalDefWriter(archive));
    write_properties(gatherer);
}

/* Takes over `path`. */
static int check_file(char *path, struct error *error)
{
    int result = archive_check_file(path, error);

    free(path);
    return result;
}

static int check_archive(const struct gatherer *gatherer)
{
    const char *folder = gatherer->folder;

    vector_each (location, &gatherer->table.locations) {
        unsigned long long number = archive_location(location->rank, location->thread);

        if (check_file(mem_printf("%s/" ARCHIVE_NAME "/%llu.def", folder, number), gatherer->error))
            return -1;
    }
    if (check_file(mem_printf("%s/" ARCHIVE_NAME ".def", folder), gatherer->error) != 0)
        return -1;
    return check_file(mem_printf("%s/" ANCHOR_FILE, folder), gatherer->error);
}

/* Without its anchor file an archive is none, so that goes first and comes last. */
static int replace_archive(const struct gatherer *gatherer)
{
    static const char *const names[] = {ARCHIVE_NAME, ARCHIVE_NAME ".def", ANCHOR_FILE};
    char *anchor = mem_printf("%s/" ANCHOR_FILE, gatherer->run->folder);
    int result = 0;

    unlink(anchor);
    free(anchor);
    for (size_t i = 0; i < COUNT_OF(names) && result == 0; i++) {
        char *from = mem_printf("%s/%s", gatherer->folder, names[i]);
        char *to = mem_printf("%s/%s", gatherer->run->folder, names[i]);

        folder_remove(to);
        result = move(from, to, gatherer->error);
        free(to);
        free(from);
    }
    return result;
}

static int convert_the_rest(const struct run *run, struct error *error)
{
    vector_each (rank, &run->logs) {
        struct local_rank local;
        bool is_converted = part_load(run, rank->rank, &local);

        local_rank_free(&local);
        if (rank->readable && !is_converted && part_convert(run, rank, error) != 0)
            return -1;
    }
    return 0;
}

int gather_archive(struct run *run, struct symbols *symbols, struct error *error)
{
    struct gatherer gatherer = {.run = run, .symbols = symbols, .error = error};

    if (convert_the_rest(run, error) != 0)
        return -1;
    gatherer.folder = mem_printf("%s/" WORK_FOLDER "/all", run->folder);
    folder_remove(gatherer.folder);
    definitions_open(&gatherer.table, run);

    bool done =
        archive_write(gatherer.folder, run->longest_list, fill_archive, &gatherer, error) == 0 &&
        gatherer.result == 0 && check_archive(&gatherer) == 0 && replace_archive(&gatherer) == 0;

    if (gatherer.lost_records.count) {
        char *ranks = rank_list_text(&gatherer.lost_records);

        list_add_once(&run->notices, "%s: the trace lacks records that were damaged", ranks);
        free(ranks);
    }
    folder_remove(gatherer.folder);
    free(gatherer.folder);
    definitions_close(&gatherer.table);
    vector_free(&gatherer.lost_records);
    return done ? 0 : -1;
}

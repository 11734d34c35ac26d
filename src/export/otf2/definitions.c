#include "export/otf2/definitions.h"

#include "base/memory.h"

void definitions_open(struct definitions_table *table, const struct run *run)
{
    *table = (struct definitions_table){.run = run, .first_ticks = UINT64_MAX};
    definitions_string(table, "");
    run_comms_open(&table->comms, run->first.ranks);
}

uint32_t definitions_string(struct definitions_table *table, const char *text)
{
    enum { LONGEST = 64 << 10 }; /* a record must fit a chunk */
    char *safe = mem_copy(text ? text : "", text ? strnlen(text, LONGEST) : 0);

    text_make_printable(safe);

    uint32_t number = intern_add_text(&table->strings, safe);

    free(safe);
    return number;
}

static uint32_t add_region(struct definitions_table *table, struct region_definition region)
{
    return intern_add(&table->regions, &region, sizeof region);
}

/* Scalasca knows an MPI region by the file name "MPI". */
uint32_t definitions_function(struct definitions_table *table, const struct ledger_site *site)
{
    static const OTF2_RegionRole roles[ROLES] = {
        [ROLE_OTHER] = OTF2_REGION_ROLE_FUNCTION,
        [ROLE_SETUP] = OTF2_REGION_ROLE_FUNCTION,
        [ROLE_P2P] = OTF2_REGION_ROLE_POINT2POINT,
        [ROLE_COMPLETION] = OTF2_REGION_ROLE_FUNCTION,
        [ROLE_BARRIER] = OTF2_REGION_ROLE_BARRIER,
        [ROLE_ONE_TO_ALL] = OTF2_REGION_ROLE_COLL_ONE2ALL,
        [ROLE_ALL_TO_ONE] = OTF2_REGION_ROLE_COLL_ALL2ONE,
        [ROLE_ALL_TO_ALL] = OTF2_REGION_ROLE_COLL_ALL2ALL,
        [ROLE_COLLECTIVE] = OTF2_REGION_ROLE_COLL_OTHER,
        [ROLE_RMA] = OTF2_REGION_ROLE_RMA,
        [ROLE_FILE_DATA] = OTF2_REGION_ROLE_FILE_IO,
        [ROLE_FILE_METADATA] = OTF2_REGION_ROLE_FILE_IO_METADATA,
    };

    return add_region(table, (struct region_definition){
                                 .name = definitions_string(table, site->function),
                                 .file = definitions_string(table, "MPI"),
                                 .role = roles[site->role],
                                 .paradigm = OTF2_PARADIGM_MPI,
                             });
}

uint32_t definitions_gap(struct definitions_table *table, const char *name,
                         const struct place *from, const struct place *to)
{
    const struct source_line *start = from ? &from->source : &(struct source_line){0};
    bool ends_below = start->file && to && to->source.file && to->source.line >= start->line &&
                      strcmp(start->file, to->source.file) == 0;

    return add_region(table, (struct region_definition){
                                 .name = definitions_string(table, name),
                                 .file = definitions_string(table, start->file),
                                 .first_line = start->line,
                                 .last_line = ends_below ? to->source.line : start->line,
                                 .role = OTF2_REGION_ROLE_CODE,
                                 .paradigm = OTF2_PARADIGM_COMPILER,
                             });
}

uint32_t definitions_phase(struct definitions_table *table, const char *name)
{
    return add_region(table, (struct region_definition){.name = definitions_string(table, name),
                                                        .role = OTF2_REGION_ROLE_CODE,
                                                        .paradigm = OTF2_PARADIGM_USER});
}

uint32_t definitions_place(struct definitions_table *table, const struct place *place)
{
    struct place_definition definition = {
        definitions_string(table, place->source.file ? place->source.file : place->label),
        place->source.line};

    return intern_add(&table->places, &definition, sizeof definition);
}

/* OTF2 has no field for a member's place in a tree, or for a sum that lacks parts. */
static uint32_t describe_member(struct definitions_table *table, const struct sheet_entry *entry)
{
    const char *about = entry->is.about ? entry->is.about : entry->formula;
    string_list parts = {0};

    if (entry->partial)
        list_take(&parts, mem_string("Partial sum."));
    if (entry->is.parent)
        list_take(&parts, mem_printf("Part of %s.", entry->is.parent));
    if (about)
        list_take(&parts, mem_string(about));

    char *text = list_join(&parts, " ");
    uint32_t number = definitions_string(table, text);

    free(text);
    list_free(&parts);
    return number;
}

uint32_t definitions_class(struct definitions_table *table, const struct sheet *sheet,
                           const uint32_t *entries, unsigned count)
{
    uint32_t *members = mem_array(count, sizeof *members);

    for (unsigned i = 0; i < count; i++) {
        const struct sheet_entry *entry = &sheet->entries.items[entries[i]];
        bool derived = entry->kind == SHEET_METRIC;
        struct member_definition member = {
            .name = definitions_string(table, entry->name),
            .about = describe_member(table, entry),
            .unit = definitions_string(table, entry->is.unit || derived ? entry->is.unit : "#"),
            .is_derived = derived,
        };

        members[i] = intern_add(&table->members, &member, sizeof member);
    }

    uint32_t number = intern_add(&table->classes, members, count * sizeof *members);

    free(members);
    return number;
}

void definitions_close(struct definitions_table *table)
{
    intern_free(&table->strings);
    intern_free(&table->regions);
    intern_free(&table->places);
    intern_free(&table->members);
    intern_free(&table->classes);
    run_comms_close(&table->comms);
    vector_free(&table->locations);
}

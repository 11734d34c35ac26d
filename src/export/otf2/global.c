/* Writes the global definitions. A string is written just before its first use. */
#include <math.h>

#include "base/memory.h"
#include "export/otf2/definitions.h"
#include "run/timeline.h"

enum { GROUP_LOCATIONS, GROUP_SELF, FIRST_COMM_GROUP };

struct global {
    struct definitions_table *table;
    const struct run *run;
    OTF2_GlobalDefWriter *writer;
    uint32_t strings_written, tree_nodes;
};

static void write_new_strings(struct global *global)
{
    const struct intern *strings = &global->table->strings;

    for (; global->strings_written < intern_count(strings); global->strings_written++)
        OTF2_GlobalDefWriter_WriteString(global->writer, global->strings_written,
                                         intern_text(strings, global->strings_written));
}

__attribute__((format(printf, 2, 3))) static OTF2_StringRef string(struct global *global,
                                                                   const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = mem_vprintf(format, arguments);
    va_end(arguments);

    uint32_t number = definitions_string(global->table, text);

    free(text);
    write_new_strings(global);
    return number;
}

static void write_clock(const struct global *global)
{
    uint64_t last = global->table->last_ticks, first = min_of(global->table->first_ticks, last);

    OTF2_GlobalDefWriter_WriteClockProperties(
        global->writer, (uint64_t)llround(timeline_ticks_per_second(global->run)), first,
        last - first, timeline_wall_ns(global->run, first));
}

static void write_paradigm(struct global *global)
{
    OTF2_GlobalDefWriter_WriteParadigm(global->writer, OTF2_PARADIGM_MPI, string(global, "MPI"),
                                       OTF2_PARADIGM_CLASS_PROCESS);
    OTF2_GlobalDefWriter_WriteParadigmProperty(
        global->writer, OTF2_PARADIGM_MPI, OTF2_PARADIGM_PROPERTY_COMM_NAME_TEMPLATE,
        OTF2_TYPE_STRING, (OTF2_AttributeValue){.stringRef = string(global, "Comm ${id}")});
}

static uint32_t write_tree_node(struct global *global, OTF2_StringRef name, const char *class,
                                uint32_t parent, OTF2_SystemTreeDomain domain)
{
    uint32_t number = global->tree_nodes++;

    OTF2_GlobalDefWriter_WriteSystemTreeNode(global->writer, number, name,
                                             string(global, "%s", class), parent);
    OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(global->writer, number, domain);
    return number;
}

/* A node's sockets have the numbers that follow its own. */
static uint32_t write_host(struct global *global, const struct run_node *node, uint32_t root)
{
    uint32_t host = write_tree_node(global, string(global, "%s", node->host), "node", root,
                                    OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY);

    if (node->topology.model && node->topology.model[0]) {
        OTF2_AttributeValue model = {.stringRef = string(global, "%s", node->topology.model)};

        OTF2_GlobalDefWriter_WriteSystemTreeNodeProperty(
            global->writer, host, string(global, "CPU model"), OTF2_TYPE_STRING, model);
    }
    for (uint32_t socket = 0; socket < topology_socket_count(&node->topology); socket++)
        write_tree_node(global, string(global, "socket %u", socket), "socket", host,
                        OTF2_SYSTEM_TREE_DOMAIN_SOCKET);
    return host;
}

/* A rank hangs from the socket that it is bound to, else from its node; one without a log, from the
 * root. */
static void write_system(struct global *global)
{
    const struct run *run = global->run;
    uint32_t *hosts = mem_array(run->nodes.count, sizeof *hosts);
    uint32_t root =
        write_tree_node(global, string(global, "job %s", run->first.job), "machine",
                        OTF2_UNDEFINED_SYSTEM_TREE_NODE, OTF2_SYSTEM_TREE_DOMAIN_MACHINE);

    for (size_t i = 0; i < run->nodes.count; i++)
        hosts[i] = write_host(global, &run->nodes.items[i], root);
    for (uint32_t number = 0; number < run->first.ranks; number++) {
        const struct run_rank *rank = run_find_rank(run, number);

        OTF2_GlobalDefWriter_WriteLocationGroup(
            global->writer, number, string(global, "MPI Rank %u", number),
            OTF2_LOCATION_GROUP_TYPE_PROCESS,
            rank && rank->readable ? hosts[rank->node] + (uint32_t)(rank->socket + 1) : root,
            OTF2_UNDEFINED_LOCATION_GROUP);
    }
    vector_each (location, &global->table->locations)
        OTF2_GlobalDefWriter_WriteLocation(
            global->writer, archive_location(location->rank, location->thread),
            location->thread ? string(global, "Thread %u", location->thread)
                             : string(global, "Master thread"),
            OTF2_LOCATION_TYPE_CPU_THREAD, location->events, location->rank);
    free(hosts);
}

static void write_regions(const struct global *global)
{
    const struct definitions_table *table = global->table;

    for (uint32_t i = 0; i < intern_count(&table->regions); i++) {
        const struct region_definition *region = (const void *)intern_text(&table->regions, i);

        OTF2_GlobalDefWriter_WriteRegion(global->writer, i, region->name, region->name, 0,
                                         region->role, region->paradigm, OTF2_REGION_FLAG_NONE,
                                         region->file, region->first_line, region->last_line);
    }
    for (uint32_t i = 0; i < intern_count(&table->places); i++) {
        const struct place_definition *place = (const void *)intern_text(&table->places, i);

        OTF2_GlobalDefWriter_WriteSourceCodeLocation(global->writer, i, place->file, place->line);
    }
}

static void write_group(const struct global *global, uint32_t number, OTF2_GroupType type,
                        uint32_t run_group)
{
    uint32_t count = 0;
    uint64_t *members =
        run_group == COMM_NONE ? NULL : run_comms_members(&global->table->comms, run_group, &count);

    OTF2_GlobalDefWriter_WriteGroup(global->writer, number, 0, type, OTF2_PARADIGM_MPI,
                                    OTF2_GROUP_FLAG_NONE, count, members);
    free(members);
}

/* A main thread's location is its world rank, so the world's group also lists the locations. */
static void write_comms(struct global *global)
{
    const struct run_comms *comms = &global->table->comms;

    write_group(global, GROUP_LOCATIONS, OTF2_GROUP_TYPE_COMM_LOCATIONS,
                comms->comms.items[COMM_WORLD].group);
    write_group(global, GROUP_SELF, OTF2_GROUP_TYPE_COMM_SELF, COMM_NONE);
    for (uint32_t group = 0; group < intern_count(&comms->groups); group++)
        write_group(global, FIRST_COMM_GROUP + group, OTF2_GROUP_TYPE_COMM_GROUP, group);
    for (uint32_t i = 0; i < comms->comms.count; i++) {
        const struct run_comm *comm = &comms->comms.items[i];
        OTF2_StringRef name = string(global, "%s", comm->name ? comm->name : "");
        uint32_t group = comm->group == COMM_NONE ? GROUP_SELF : FIRST_COMM_GROUP + comm->group;

        /* OTF2 has no place for a parent that is an intercommunicator, nor for the parent of one.
         */
        bool has_parent =
            comm->parent != COMM_NONE && comms->comms.items[comm->parent].remote_group == COMM_NONE;

        if (comm->remote_group == COMM_NONE)
            OTF2_GlobalDefWriter_WriteComm(global->writer, i, name, group,
                                           has_parent ? comm->parent : OTF2_UNDEFINED_COMM,
                                           OTF2_COMM_FLAG_NONE);
        else
            OTF2_GlobalDefWriter_WriteInterComm(global->writer, i, name, group,
                                                FIRST_COMM_GROUP + comm->remote_group,
                                                OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
    }
}

static void write_metrics(const struct global *global)
{
    const struct definitions_table *table = global->table;

    for (uint32_t i = 0; i < intern_count(&table->members); i++) {
        const struct member_definition *member = (const void *)intern_text(&table->members, i);

        OTF2_GlobalDefWriter_WriteMetricMember(
            global->writer, i, member->name, member->about, OTF2_METRIC_TYPE_OTHER,
            member->is_derived ? OTF2_METRIC_ABSOLUTE_LAST : OTF2_METRIC_ACCUMULATED_START,
            member->is_derived ? OTF2_TYPE_DOUBLE : OTF2_TYPE_UINT64, OTF2_BASE_DECIMAL, 0,
            member->unit);
    }
    for (uint32_t i = 0; i < intern_count(&table->classes); i++) {
        const struct intern_key *members = &table->classes.keys.items[i];

        OTF2_GlobalDefWriter_WriteMetricClass(
            global->writer, i, (uint8_t)(members->size / sizeof(uint32_t)),
            (const void *)members->bytes, OTF2_METRIC_SYNCHRONOUS, OTF2_RECORDER_KIND_CPU);
    }
}

static void write_attributes(struct global *global)
{
    static const struct {
        const char *name, *about;
        OTF2_Type type;
    } attributes[ATTRIBUTES] = {
        [ATTRIBUTE_SITE] = {"SOURCE_CODE_LOCATION", "Where the call was made",
                            OTF2_TYPE_SOURCE_CODE_LOCATION},
        [ATTRIBUTE_CALLS] = {"calls", "The fruitless polls that this block stands for",
                             OTF2_TYPE_UINT64},
        [ATTRIBUTE_SECONDS_IN_CALLS] = {"seconds_in_calls", "The time inside those polls",
                                        OTF2_TYPE_DOUBLE},
        [ATTRIBUTE_BYTES_SENT] = {"bytes_sent", "Bytes sent, put or written", OTF2_TYPE_UINT64},
        [ATTRIBUTE_BYTES_RECEIVED] = {"bytes_received", "Bytes received, got or read",
                                      OTF2_TYPE_UINT64},
    };

    for (uint32_t i = 0; i < ATTRIBUTES; i++) {
        OTF2_StringRef name = string(global, "%s", attributes[i].name);

        OTF2_GlobalDefWriter_WriteAttribute(
            global->writer, i, name, string(global, "%s", attributes[i].about), attributes[i].type);
    }
}

void definitions_write(struct definitions_table *table, OTF2_GlobalDefWriter *writer)
{
    struct global global = {.table = table, .run = table->run, .writer = writer};

    write_clock(&global);
    write_new_strings(&global);
    write_paradigm(&global);
    write_system(&global);
    write_regions(&global);
    write_comms(&global);
    write_metrics(&global);
    write_attributes(&global);
}

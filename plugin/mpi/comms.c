#include "mpi/comms.h"

#include <errno.h>

#include "base/memory.h"
#include "mpi/world.h"

/* Stands in for the tag of a communicator whose making was not seen. */
enum { TAG_UNSEEN = -1 };

struct comm {
    struct comm_facts facts;
    struct comm_info info; /* without members if the trace cannot name it */
};

uint64_t comms_generation = 1;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map comms;
static uint32_t comm_count;

static void free_comm(struct comm *comm)
{
    if (comm)
        comm_info_free(&comm->info);
    free(comm);
}

static struct comm *look_up(MPI_Comm handle)
{
    pthread_mutex_lock(&lock);

    struct comm *comm = map_get(&comms, (uintptr_t)handle, 0);

    pthread_mutex_unlock(&lock);
    return comm;
}

/* With a NULL `comm`, the handle loses its meaning. */
static void replace(MPI_Comm handle, struct comm *comm)
{
    pthread_mutex_lock(&lock);
    free_comm(map_remove(&comms, (uintptr_t)handle, 0));
    if (comm && !map_put(&comms, (uintptr_t)handle, 0, comm)) {
        free_comm(comm);
        session_lose_records("out of memory");
    }
    __atomic_fetch_add(&comms_generation, 1, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&lock);
}

static struct comm_facts ask_facts(MPI_Comm handle)
{
    struct comm_facts facts = {.number = COMM_NONE};
    const struct process_info *own = &session.process.info;
    int inter = 0;

    /* A program that uses only sessions has neither, and may not ask about them. */
    if (handle == MPI_COMM_WORLD)
        return (struct comm_facts){COMM_NONE, (int)own->rank, (int)own->ranks, (int)own->ranks,
                                   false};
    if (handle == MPI_COMM_SELF)
        return (struct comm_facts){COMM_NONE, 0, 1, 1, false};
    PMPI_Comm_rank(handle, &facts.rank);
    PMPI_Comm_size(handle, &facts.size);
    PMPI_Comm_test_inter(handle, &inter);
    facts.inter = inter;
    facts.peers = facts.size;
    if (inter)
        PMPI_Comm_remote_size(handle, &facts.peers);
    return facts;
}

/* Frees the group. Returns false if a member belongs to another world, as spawned processes do. */
static bool translate(MPI_Group group, int size, rank_ranges *members)
{
    int *ranks = mem_array(2 * (size_t)size, sizeof *ranks), *world_ranks = ranks + size;
    MPI_Group world = world_group();
    bool in_world = world != MPI_GROUP_NULL;

    for (int rank = 0; rank < size; rank++)
        ranks[rank] = rank;
    if (in_world) {
        PMPI_Group_translate_ranks(group, size, ranks, world, world_ranks);
        real.Group_free(&world);
    }
    for (int rank = 0; rank < size && in_world; rank++) {
        in_world = world_ranks[rank] >= 0;
        rank_ranges_add(members, (uint32_t)world_ranks[rank]);
    }
    real.Group_free(&group);
    free(ranks);
    return in_world;
}

static bool ask_members(MPI_Comm handle, struct comm *comm)
{
    MPI_Group group;

    if (handle == MPI_COMM_WORLD) { /* translating can take time quadratic in the size */
        for (int rank = 0; rank < comm->facts.size; rank++)
            rank_ranges_add(&comm->info.members, (uint32_t)rank);
        return true;
    }
    if (handle == MPI_COMM_SELF) {
        rank_ranges_add(&comm->info.members, session.process.info.rank);
        return true;
    }
    if (real.Comm_group(handle, &group) != MPI_SUCCESS ||
        !translate(group, comm->facts.size, &comm->info.members))
        return false;
    return !comm->facts.inter || (real.Comm_remote_group(handle, &group) == MPI_SUCCESS &&
                                  translate(group, comm->facts.peers, &comm->info.remote_members));
}

static bool copy_members(const struct comm *parent, struct comm *comm)
{
    vector_each (range, &parent->info.members)
        vector_push(&comm->info.members, *range);
    vector_each (range, &parent->info.remote_members)
        vector_push(&comm->info.remote_members, *range);
    return parent->facts.number != COMM_NONE;
}

static void append(enum chunk_type type, byte_buffer *chunk, struct comm *comm)
{
    if (log_append(&session.process.log, type, chunk->items, chunk->count) != 0 &&
        type == CHUNK_COMM) {
        comm->facts.number = COMM_NONE;
        session_lose_records("cannot write more to the run's folder");
    }
    vector_free(chunk);
}

struct definition_request {
    MPI_Comm handle;
    const struct comm *parent;
    int tag;
    bool is_copy;
};

static bool define(void *context)
{
    const struct definition_request *request = context;
    const struct comm *parent = request->parent;
    struct comm *comm = mem_new(struct comm);
    byte_buffer chunk = {0};

    comm->facts = request->is_copy ? parent->facts : ask_facts(request->handle);
    comm->facts.number = COMM_NONE;
    if (session.process.info.mode == MODE_TRACE &&
        (request->is_copy ? copy_members(parent, comm) : ask_members(request->handle, comm))) {
        comm->info.number = __atomic_fetch_add(&comm_count, 1, __ATOMIC_RELAXED);
        comm->info.parent = parent ? parent->facts.number : COMM_NONE;
        comm->info.tag = (uint32_t)request->tag;
        comm->facts.number = comm->info.number;
        comm_info_encode(&comm->info, &chunk);
        append(CHUNK_COMM, &chunk, comm);
    }
    replace(request->handle, comm);
    return true;
}

void comms_define(MPI_Comm handle, MPI_Comm parent, int tag, bool is_copy)
{
    struct definition_request request = {handle, NULL, tag, is_copy};
    int saved_errno = errno;

    if (parent != MPI_COMM_NULL) {
        comms_find(parent);
        request.parent = look_up(parent);
    }
    if ((is_copy && !request.parent) || !mem_guard(define, &request)) {
        replace(handle, NULL);
        session_lose_records("out of memory");
    }
    errno = saved_errno;
}

struct comm_facts comms_find(MPI_Comm handle)
{
    const struct comm *comm = look_up(handle);

    if (!comm) {
        comms_define(handle, MPI_COMM_NULL, TAG_UNSEEN, false);
        comm = look_up(handle);
    }
    return comm ? comm->facts : ask_facts(handle);
}

void comms_start(void)
{
    comms_define(MPI_COMM_WORLD, MPI_COMM_NULL, 0, false);
    comms_define(MPI_COMM_SELF, MPI_COMM_NULL, 0, false);
}

struct naming {
    struct comm *comm;
    const char *name;
};

static bool write_name(void *context)
{
    const struct naming *naming = context;
    byte_buffer chunk = {0};

    put_number(&chunk, naming->comm->facts.number);
    put_string(&chunk, naming->name);
    append(CHUNK_COMM_NAME, &chunk, naming->comm);
    return true;
}

void comms_name(MPI_Comm handle, const char *name)
{
    struct naming naming = {look_up(handle), name};
    int saved_errno = errno;

    if (naming.comm && naming.comm->facts.number != COMM_NONE)
        mem_guard(write_name, &naming);
    errno = saved_errno;
}

bool comms_know(MPI_Comm handle)
{
    return look_up(handle);
}

void comms_forget(MPI_Comm handle)
{
    replace(handle, NULL);
}

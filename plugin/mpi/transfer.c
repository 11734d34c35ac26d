#include "mpi/transfer.h"

#include "mpi/comms.h"

static void record(struct thread *thread, uint64_t sent, uint64_t received, struct posting posting)
{
    struct operation operation = {.kind = REQUEST_BYTES,
                                  .collective = {.sent = sent, .received = received}};

    if (posting.place)
        request_make(thread, posting, &operation);
    else
        detail_bytes(&thread->recorder, sent, received);
}

/* At the edge of a grid there is no neighbour, but its block keeps its place. */
static uint64_t grid_bytes(const struct blocks *blocks, MPI_Comm comm)
{
    uint64_t bytes = 0;
    int dimensions = 0;

    PMPI_Cartdim_get(comm, &dimensions);
    for (int dimension = 0; dimension < dimensions; dimension++) {
        int sides[2];

        PMPI_Cart_shift(comm, dimension, 1, &sides[0], &sides[1]);
        for (int side = 0; side < 2; side++)
            if (sides[side] != MPI_PROC_NULL)
                bytes += block_bytes(blocks, 2 * dimension + side);
    }
    return bytes;
}

void transfer_neighbours(struct thread *thread, const struct blocks *out, const struct blocks *in,
                         MPI_Comm comm, struct posting posting)
{
    int topology = MPI_UNDEFINED, sources = 0, targets = 0, weighted;

    PMPI_Topo_test(comm, &topology);
    if (topology == MPI_CART) {
        record(thread, grid_bytes(out, comm), grid_bytes(in, comm), posting);
        return;
    }
    if (topology == MPI_GRAPH) {
        PMPI_Graph_neighbors_count(comm, comm_facts(thread, comm)->rank, &sources);
        targets = sources;
    } else if (topology == MPI_DIST_GRAPH) {
        PMPI_Dist_graph_neighbors_count(comm, &sources, &targets, &weighted);
    }
    record(thread, blocks_bytes(out, targets), blocks_bytes(in, sources), posting);
}

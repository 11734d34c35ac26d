/* The demo: heat spreads over a plate whose rows are dealt out unevenly. The last rank gets three
 * shares, so the others wait for it. */
#include <math.h>
#include <mpi.h>
#include <ranktrace.h>
#include <stdio.h>
#include <stdlib.h>

enum { COLUMNS = 1024, ROWS_PER_SHARE = 128, STEPS = 1000 };

/* Rows 0 and rows + 1 belong to the neighbours. */
typedef double row[COLUMNS];

static void exchange_edges(row *plate, int rows, int above, int below)
{
    MPI_Request requests[4];

    MPI_Irecv(plate[0], COLUMNS, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(plate[rows + 1], COLUMNS, MPI_DOUBLE, below, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(plate[1], COLUMNS, MPI_DOUBLE, above, 1, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(plate[rows], COLUMNS, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

/* Returns the sum of the squared changes. */
static double relax(row *old, row *new, int rows)
{
    double change = 0;

    for (int y = 1; y <= rows; y++) {
        for (int x = 1; x < COLUMNS - 1; x++) {
            new[y][x] = (old[y - 1][x] + old[y + 1][x] + old[y][x - 1] + old[y][x + 1]) / 4;
            change += (new[y][x] - old[y][x]) * (new[y][x] - old[y][x]);
        }
    }
    return change;
}

int main(int argc, char **argv)
{
    int rank, ranks;
    double change = 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    int rows = ROWS_PER_SHARE * (rank == ranks - 1 ? 3 : 1);
    row *both = malloc(2 * (size_t)(rows + 2) * sizeof(row));

    if (!both)
        return MPI_Abort(MPI_COMM_WORLD, 1);

    row *plates[2] = {both, both + rows + 2};

    for (int y = 0; y < 2 * (rows + 2); y++)
        for (int x = 0; x < COLUMNS; x++)
            both[y][x] = x == 0 ? 100 : 20;

    ranktrace_begin("solve");
    for (int step = 0; step < STEPS; step++) {
        exchange_edges(plates[step % 2], rows, rank ? rank - 1 : MPI_PROC_NULL,
                       rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL);
        change = relax(plates[step % 2], plates[1 - step % 2], rows);
        MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    ranktrace_end("solve");

    if (rank == 0)
        printf("change after %d steps: %.6f\n", STEPS, sqrt(change));
    free(both);
    MPI_Finalize();
    return 0;
}

/* puts COUNT: prints the nanoseconds for one call, of as many MPI_Put and MPI_Win_flush_local in a
 * single epoch. None of the puts is complete at its target before the epoch ends. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    double value = 0, *memory;
    MPI_Win window;

    MPI_Init(&argc, &argv);
    MPI_Win_allocate(sizeof value, sizeof value, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
    MPI_Win_lock_all(0, window);

    double began = MPI_Wtime();

    for (long i = 0; i < count; i++) {
        MPI_Put(&value, 1, MPI_DOUBLE, 0, 0, 1, MPI_DOUBLE, window);
        MPI_Win_flush_local(0, window);
    }
    printf("result %.2f\n", (MPI_Wtime() - began) / (double)count / 2 * 1e9);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    MPI_Finalize();
    return 0;
}

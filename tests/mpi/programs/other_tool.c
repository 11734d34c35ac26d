/* Another PMPI tool: it counts barriers. */
#include "common.h"

static int barriers;

int MPI_Barrier(MPI_Comm comm)
{
    barriers++;
    return PMPI_Barrier(comm);
}

int MPI_Finalize(void)
{
    printf("the other tool saw %d barriers\n", barriers);
    return PMPI_Finalize();
}

#include "preload/choice.h"

#include <dlfcn.h>
#include <stdbool.h>

#include "base/macros.h"
#include "preload/entries.h"

#define ENTRY(number, name, recorders)

static const struct {
    const char *file, *soname;
} recorders[] = {
#define RECORDER(file, soname) {file, soname},
#include "entries.def"
#undef RECORDER
};

const char choice_sonames[] =
#define RECORDER(file, soname) " " soname
#include "entries.def"
#undef RECORDER
    ;

/* The soname stands for the ABI. The reference is kept, since slots will point into the library.
 * The function is one that a layer between two ABIs has, and a tool with PMPI_ names has not. */
static bool fits(size_t recorder, void *mpi)
{
    void *wanted = dlopen(recorders[recorder].soname, RTLD_LAZY | RTLD_NOLOAD);

    return wanted && dlsym(wanted, "PMPI_Get_version") == dlsym(mpi, "PMPI_Get_version");
}

/* The functions that only one of the two has. */
static size_t difference(size_t recorder, void *mpi)
{
    size_t count = 0;

    for (size_t i = 0; i < ENTRY_COUNT; i++)
        count += !dlsym(mpi, entries[i].profiling_name) != !(entries[i].recorders >> recorder & 1);
    return count;
}

/* Releases that share a soname, as Open MPI 4 and 5 do, differ in their functions. */
const char *choice_of_recorder(void *mpi)
{
    size_t none = COUNT_OF(recorders), best = none;

    for (size_t i = 0; i < COUNT_OF(recorders); i++)
        if (fits(i, mpi) && (best == none || difference(i, mpi) < difference(best, mpi)))
            best = i;
    return best == none ? NULL : recorders[best].file;
}

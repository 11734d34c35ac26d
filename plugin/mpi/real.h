/* The MPI library's own functions. The wrapped ones must be called through `real`, because their
 * names lead back to us; local queries can be called by their PMPI_ names. */
#pragma once

#include <mpi.h>

#include "record/sites.h"

/* The standard's deprecated functions are wrapped too. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

struct real_functions {
#define FUNCTION(name) __typeof__(PMPI_##name) *name;
#include "functions.def"
#undef FUNCTION
};

#pragma GCC visibility push(hidden)

extern struct real_functions real;

/* In the order of `real`. */
extern const struct wrapper {
    const struct function *function;
    void *code;
} wrappers[];

#define FUNCTION(name) extern const struct function function_##name;
#include "functions.def"
#undef FUNCTION

#pragma GCC visibility pop

/* MPICH's error codes say more than their class. */
static inline int error_class(int code)
{
    int class = MPI_ERR_UNKNOWN;

    PMPI_Error_class(code, &class);
    return class;
}

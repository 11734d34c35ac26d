/* The exported MPI_ and PMPI_ names. Each is an untyped tail jump through its slot, so arguments
 * and the return address reach the target untouched. */
#pragma once

enum function_number {
#define FUNCTION(number, name) FUNCTION_##name = (number),
#include "functions.def"
#undef FUNCTION
    FUNCTION_COUNT
};

/* Slot 2n belongs to function n's MPI_ name, and the next to its PMPI_ name. */
extern void *entry_slots[2 * FUNCTION_COUNT];

/* A slot that has not been filled leads here, with the caller's registers saved. Returns where the
 * call should go on. */
void *entry_bind(void **slot);

/* Finds the MPI library that the program would have called without us. */
#pragma once

#include <stdbool.h>

/* A handle for dlsym. Returns false if no loaded object defines `symbol`. */
bool library_find(const char *symbol, void **handle);

/* The file that holds `address`, or "". */
const char *library_file(const void *address);
bool library_is_ours(const void *address);

/* What the ranks of one run have in common, learnt from the launcher without any message. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The same on every rank of a run, and different between runs as far as the launcher allows. */
uint64_t launcher_run_key(uint32_t ranks);

/* Likewise, but known before MPI_Init, and so without the number of ranks. */
uint64_t launcher_early_key(void);

/* The batch system's name for this job step, or else one made from the key. */
char *launcher_job_name(uint64_t run_key);

/* Ends the job's other ranks, where the launcher would not on seeing this one fail. */
void launcher_end_job(int status);

/* Whether this process should speak for its job, or its node, before MPI has started. */
bool launcher_is_first_rank(void);
bool launcher_is_first_on_node(void);

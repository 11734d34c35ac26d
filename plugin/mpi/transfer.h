/* Calls that are regions with byte counts: neighbourhood collectives, one-sided calls and MPI-IO.
 * Data that is written to a file counts as sent, and data that is read as received. */
#pragma once

#include "mpi/bytes.h"
#include "mpi/session.h"

void transfer_neighbours(struct thread *thread, const struct blocks *out, const struct blocks *in,
                         MPI_Comm comm, const MPI_Request *request);
void transfer_remote(struct thread *thread, int target, const struct blocks *out,
                     const struct blocks *in, const MPI_Request *request);
void transfer_fetch(struct thread *thread, int target, const struct blocks *out,
                    const struct blocks *in, MPI_Op op, const MPI_Request *request);

/* A blocking access counts what was really moved; any other, what was asked for. */
void transfer_read(struct thread *thread, const struct blocks *asked, const MPI_Status *status);
void transfer_written(struct thread *thread, const struct blocks *asked, const MPI_Status *status);
void transfer_started(struct thread *thread, const struct blocks *out, const struct blocks *in,
                      const MPI_Request *request);

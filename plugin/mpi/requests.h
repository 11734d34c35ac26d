/* Follows requests from their start to their end, under numbers of our own. Handles will not do:
 * they are reused, and MPI gives one handle to all the requests that are complete at once. */
#pragma once

#include "mpi/session.h"
#include "record/details.h"

enum request_kind {
    REQUEST_OTHER, /* no record; it is kept because it may share its handle with those that have */
    REQUEST_SEND,
    REQUEST_RECEIVE,
    REQUEST_COLLECTIVE,
};

struct operation {
    enum request_kind kind;
    uint64_t number; /* 0 while its start is not in the trace */
    union {
        struct envelope envelope; /* of a receive, only the communicator */
        struct collective collective;
    };
};

/* Numbers the operation, and records its start. */
void operation_start(struct thread *thread, struct operation *operation);

/* Records its end. */
void operation_complete(struct thread *thread, const struct operation *operation,
                        const MPI_Status *status);

/* `place` is the caller's variable, which holds the new handle. A persistent request is inactive
 * until it is started; any other must have been started. */
void request_add(const MPI_Request *place, const struct operation *operation, bool persistent);

/* Starts the operation and adds it. */
void request_post(struct thread *thread, const MPI_Request *place, struct operation *operation);
void requests_start(struct thread *thread, int count, const MPI_Request *places);
void request_cancel(struct thread *thread, const MPI_Request *place);

/* `handle` is what `place` held before the call. */
void request_complete(struct thread *thread, MPI_Request handle, const MPI_Request *place,
                      const MPI_Status *status);
void request_release(struct thread *thread, MPI_Request handle, const MPI_Request *place);

/* A matched probe's message, until it is received. */
void message_add(MPI_Message handle, const struct operation *operation);
bool message_take(MPI_Message handle, struct operation *operation);

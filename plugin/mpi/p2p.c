#include "mpi/p2p.h"

#include "mpi/bytes.h"
#include "mpi/comms.h"

ALWAYS_INLINE struct envelope envelope_of(struct thread *thread, MPI_Count count, MPI_Datatype type,
                                          int peer, int tag, MPI_Comm comm)
{
    uint64_t bytes = bytes_of(count, type);

    return (struct envelope){comm_facts(thread, comm)->number, (uint32_t)peer, (uint32_t)tag,
                             bytes};
}

void p2p_send(struct thread *thread, MPI_Count count, MPI_Datatype type, int peer, int tag,
              MPI_Comm comm)
{
    if (peer != MPI_PROC_NULL)
        detail_message(&thread->recorder, OP_SEND,
                       envelope_of(thread, count, type, peer, tag, comm), 0);
}

void p2p_receive(struct thread *thread, MPI_Comm comm, const MPI_Status *status)
{
    if (status->MPI_SOURCE == MPI_PROC_NULL)
        return;

    uint64_t bytes = bytes_in_status(status);
    struct envelope envelope = {comm_facts(thread, comm)->number, (uint32_t)status->MPI_SOURCE,
                                (uint32_t)status->MPI_TAG, bytes};

    detail_message(&thread->recorder, OP_RECEIVE, envelope, 0);
}

ALWAYS_INLINE struct operation send_operation(struct thread *thread, MPI_Count count,
                                              MPI_Datatype type, int peer, int tag, MPI_Comm comm)
{
    if (peer == MPI_PROC_NULL)
        return (struct operation){.kind = REQUEST_OTHER};
    return (struct operation){.kind = REQUEST_SEND,
                              .envelope = envelope_of(thread, count, type, peer, tag, comm)};
}

ALWAYS_INLINE struct operation receive_operation(struct thread *thread, int peer, MPI_Comm comm)
{
    if (peer == MPI_PROC_NULL)
        return (struct operation){.kind = REQUEST_OTHER};
    return (struct operation){.kind = REQUEST_RECEIVE,
                              .receives_on = comm,
                              .envelope = {.comm = comm_facts(thread, comm)->number}};
}

void p2p_post_send(struct thread *thread, MPI_Count count, MPI_Datatype type, int peer, int tag,
                   MPI_Comm comm, const MPI_Request *request)
{
    struct operation operation = send_operation(thread, count, type, peer, tag, comm);

    request_post(thread, request, &operation);
}

void p2p_post_receive(struct thread *thread, int peer, MPI_Comm comm, const MPI_Request *request)
{
    struct operation operation = receive_operation(thread, peer, comm);

    request_post(thread, request, &operation);
}

/* What MPICH leaves in the status of an exchange is from some earlier request. */
#ifdef MPICH_NAME
enum { EXCHANGE_HAS_STATUS = false };
#else
enum { EXCHANGE_HAS_STATUS = true };
#endif

void p2p_post_exchange(struct thread *thread, MPI_Count count, MPI_Datatype type, int peer, int tag,
                       MPI_Count room, MPI_Datatype room_type, int source, int source_tag,
                       MPI_Comm comm, const MPI_Request *request)
{
    struct operation send = send_operation(thread, count, type, peer, tag, comm);
    struct operation receive = receive_operation(thread, source, comm);

    operation_start(thread, &send);
    operation_complete(thread, &send, NULL);
    if (!EXCHANGE_HAS_STATUS && source != MPI_PROC_NULL) {
        if (source == MPI_ANY_SOURCE || source_tag == MPI_ANY_TAG) {
            receive.kind = REQUEST_OTHER;
            thread->recorder.thread->flags |= THREAD_LOST_MESSAGE;
        } else {
            receive.kind = REQUEST_FORESEEN;
            receive.envelope = envelope_of(thread, room, room_type, source, source_tag, comm);
        }
    }
    request_post(thread, request, &receive);
}

void p2p_prepare_send(struct thread *thread, MPI_Count count, MPI_Datatype type, int peer, int tag,
                      MPI_Comm comm, const MPI_Request *request)
{
    struct operation operation = send_operation(thread, count, type, peer, tag, comm);

    request_add(request, &operation, true);
}

void p2p_prepare_receive(struct thread *thread, int peer, MPI_Comm comm, const MPI_Request *request)
{
    struct operation operation = receive_operation(thread, peer, comm);

    request_add(request, &operation, true);
}

void p2p_match(struct thread *thread, MPI_Comm comm, const int *found, const MPI_Message *message)
{
    if ((found && !*found) || *message == MPI_MESSAGE_NO_PROC)
        return;

    struct operation operation = receive_operation(thread, MPI_ANY_SOURCE, comm);

    operation_start(thread, &operation);
    message_add(*message, &operation);
}

void p2p_receive_matched(struct thread *thread, MPI_Message message, const MPI_Status *status)
{
    struct operation operation;

    if (message_take(thread, message, &operation))
        operation_complete(thread, &operation, status);
}

void p2p_post_matched(struct thread *thread, MPI_Message message, const MPI_Request *request)
{
    struct operation operation = {.kind = REQUEST_OTHER};

    message_take(thread, message, &operation);
    request_add(request, &operation, false);
}

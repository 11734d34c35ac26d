#include "mpi/requests.h"

#include <errno.h>

#include "mpi/bytes.h"
#include "record/accesses.h"

enum handle_kind { REQUEST_HANDLE, MESSAGE_HANDLE };

/* How many of the requests that share a handle are compared with the caller's variable. Those that
 * come later in their list are also entered in `by_place`. */
enum { MAX_CANDIDATES = 16 };

/* Those with one handle form a list, oldest first. */
struct request {
    struct request *next, *previous;
    struct request *last; /* kept in the first of the list, like `followers` */
    const void *place;
    uint64_t serial; /* in the order of adding */
    uint32_t followers;
    bool persistent, active, cancelled, is_far;
    struct operation operation;
};

/* A request may be completed by another thread than its own. Only MPI_THREAD_MULTIPLE needs the
 * lock, which is never held across a call into MPI or the log. */
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static struct map table, by_place;
static struct request *spare;
static uint64_t last_number, last_serial;

ALWAYS_INLINE void lock_table(void)
{
    if (session.multithreaded)
        pthread_mutex_lock(&table_lock);
}

ALWAYS_INLINE void unlock_table(void)
{
    if (session.multithreaded)
        pthread_mutex_unlock(&table_lock);
}

static uint64_t next_number(void)
{
    return session.multithreaded ? __atomic_add_fetch(&last_number, 1, __ATOMIC_RELAXED)
                                 : ++last_number;
}

/* A receive is counted at its end, which tells its channel. */
SLOW_PATH static uint64_t leave_out(struct recorder *recorder, const struct operation *operation)
{
    if (operation->kind == REQUEST_COLLECTIVE)
        sieve_count_collective(recorder, operation->collective.comm);
    return sieve_request(recorder);
}

/* A send that was left out has been counted as a turn, which it has now not taken. */
SLOW_PATH static void cancel(struct recorder *recorder, const struct operation *operation)
{
    const struct envelope *envelope = &operation->envelope;

    if (operation->kind == REQUEST_SEND && operation->number == REQUEST_BEFORE)
        sieve_count_message(recorder, CHANNEL_SEND, envelope->comm, envelope->peer, envelope->tag,
                            REQUEST_AMONG);
    detail_request(recorder, OP_CANCELLED, operation->number);
}

uint64_t request_new_number(void)
{
    return next_number();
}

static bool is_access(const struct operation *operation)
{
    return operation->kind >= REQUEST_WINDOW;
}

/* `status` is NULL if the program has freed the request, and will never know what was moved. */
__attribute__((noinline)) static void end_access(struct recorder *recorder,
                                                 const struct operation *operation,
                                                 const MPI_Status *status, bool is_cancelled)
{
    struct file_detail end = {.action = is_cancelled ? FILE_REQUEST_CANCELLED : FILE_REQUEST_DONE,
                              .file = operation->resource,
                              .request = operation->number};

    if (operation->kind == REQUEST_FILE) {
        end.result = status ? bytes_in_status(status) : RESULT_UNKNOWN;
        detail_file(recorder, &end);
    } else if (status) {
        detail_window(recorder, &(struct window_detail){.action = WINDOW_REQUEST_DONE,
                                                        .window = operation->resource,
                                                        .peer = PEER_ALL,
                                                        .request = operation->number});
    }
}

void operation_start(struct thread *thread, struct operation *operation)
{
    struct recorder *recorder = &thread->recorder;
    bool collective = operation->kind == REQUEST_COLLECTIVE;
    uint32_t comm = collective ? operation->collective.comm : operation->envelope.comm;

    if (operation->kind == REQUEST_OTHER)
        return;
    if (collective)
        detail_count_bytes(recorder, operation->collective.sent, operation->collective.received);
    operation->number = comm == COMM_NONE                ? 0
                        : likely(recorder->emitting)     ? next_number()
                        : recorder->sieve.is_leaving_out ? leave_out(recorder, operation)
                                                         : 0;
    if (operation->kind == REQUEST_SEND)
        detail_message(recorder, OP_SEND_POSTED, operation->envelope, operation->number);
    else
        detail_request(recorder, collective ? OP_COLLECTIVE_POSTED : OP_RECEIVE_POSTED,
                       operation->number);
}

void operation_complete(struct thread *thread, const struct operation *operation,
                        const MPI_Status *status)
{
    struct recorder *recorder = &thread->recorder;

    if (operation->kind == REQUEST_SEND) {
        detail_request(recorder, OP_SEND_DONE, operation->number);
    } else if (operation->kind == REQUEST_COLLECTIVE) {
        detail_collective(recorder, OP_COLLECTIVE_DONE, &operation->collective, operation->number);
    } else if (operation->kind == REQUEST_FORESEEN) {
        detail_message(recorder, OP_RECEIVE_DONE, operation->envelope, operation->number);
    } else if (operation->kind == REQUEST_RECEIVE && status->MPI_SOURCE >= 0) {
        struct envelope envelope = {operation->envelope.comm, (uint32_t)status->MPI_SOURCE,
                                    (uint32_t)status->MPI_TAG, bytes_in_status(status)};

        detail_message(recorder, OP_RECEIVE_DONE, envelope, operation->number);
    } else if (is_access(operation)) {
        end_access(recorder, operation, status, false);
    }
}

static void recycle(struct request *request)
{
    request->next = spare;
    spare = request;
}

static bool insert(uintptr_t handle, enum handle_kind kind, const struct request *content)
{
    struct request *request = spare ? spare : malloc(sizeof *request);

    if (!request)
        return false;
    if (spare)
        spare = spare->next;
    *request = *content;
    request->last = request;
    request->serial = last_serial + 1;
    __atomic_store_n(&last_serial, request->serial, __ATOMIC_RELAXED);

    struct request *first = map_get(&table, handle, kind);

    if (first) {
        request->previous = first->last;
        first->last = first->last->next = request;
        if (unlikely(++first->followers >= MAX_CANDIDATES) && request->place)
            request->is_far = map_put(&by_place, handle, (uintptr_t)request->place, request);
    } else if (!map_put(&table, handle, kind, request)) {
        recycle(request);
        return false;
    }
    return true;
}

static void add(uintptr_t handle, enum handle_kind kind, const struct request *content)
{
    lock_table();

    bool added = insert(handle, kind, content);

    unlock_table();
    if (unlikely(!added))
        process_warn(&session.process, "out of memory; the trace will lack the ends of requests");
}

/* Where a handle is shared, the variable tells which request is meant; if the handle has been
 * copied, the oldest is as good as any. */
static struct request *find_among_shared(const struct map_entry *entry, const void *place)
{
    struct request *at = entry->value;

    for (int seen = 0; at && seen < MAX_CANDIDATES; seen++, at = at->next)
        if (at->place == place)
            return at;
    at = at ? map_get(&by_place, entry->a, (uintptr_t)place) : NULL;
    return at ? at : entry->value;
}

/* With threads, MPI can hand out a handle again before the thread that completed it has taken its
 * request from the table. The one that is meant is then the newest that the call can have known. */
static struct request *find_among_reused(const struct map_entry *entry, const void *place,
                                         uint64_t known)
{
    struct request *at = entry->value, *newest = NULL, *placed = NULL;

    for (int seen = 0; at && at->serial <= known && seen < MAX_CANDIDATES; seen++, at = at->next) {
        newest = at;
        if (place && at->place == place)
            placed = at;
    }
    at = at ? map_get(&by_place, entry->a, (uintptr_t)place) : NULL;
    return at && at->serial <= known ? at : placed ? placed : newest;
}

/* Sets *entry to that of the handle's list. */
ALWAYS_INLINE struct request *find(uintptr_t handle, enum handle_kind kind, const void *place,
                                   uint64_t known, struct map_entry **entry)
{
    if (!table.entries || !(*entry = map_locate(&table, handle, kind))->value)
        return NULL;
    return session.multithreaded ? find_among_reused(*entry, place, known)
                                 : find_among_shared(*entry, place);
}

static void unlink_request(struct map_entry *entry, struct request *request)
{
    struct request *first = entry->value;

    if (unlikely(request->is_far) &&
        map_get(&by_place, entry->a, (uintptr_t)request->place) == request)
        map_remove(&by_place, entry->a, (uintptr_t)request->place);
    if (request != first) {
        request->previous->next = request->next;
        *(request->next ? &request->next->previous : &first->last) = request->previous;
        first->followers--;
    } else if (request->next) {
        request->next->last = request->last;
        request->next->followers = request->followers - 1;
        entry->value = request->next;
    } else {
        map_remove_entry(&table, entry);
    }
    recycle(request);
}

/* Copies the request out, and removes it unless it is persistent and `keep_persistent` is set. */
static bool take(const struct thread *thread, uintptr_t handle, enum handle_kind kind,
                 const void *place, bool keep_persistent, struct request *copy)
{
    struct map_entry *entry;

    lock_table();

    struct request *request = find(handle, kind, place, thread->known_requests, &entry);

    if (request) {
        *copy = *request;
        if (copy->persistent && keep_persistent)
            request->active = request->cancelled = false;
        else
            unlink_request(entry, request);
    }
    unlock_table();
    return request;
}

/* Until it is completed, a request belongs to the thread that uses it. */
static struct request *look_up(const MPI_Request *place)
{
    struct map_entry *entry;

    lock_table();

    struct request *request = find((uintptr_t)*place, REQUEST_HANDLE, place, UINT64_MAX, &entry);

    unlock_table();
    return request;
}

void requests_take_stock(struct thread *thread)
{
    thread->known_requests = __atomic_load_n(&last_serial, __ATOMIC_RELAXED);
}

bool requests_make_room(struct thread *thread, int count)
{
    int saved_errno = errno;
    size_t capacity = max_of((size_t)count, 64);

    free(thread->handles);
    free(thread->statuses);
    thread->handles = calloc(capacity, sizeof(MPI_Request));
    thread->statuses = calloc(capacity, sizeof(MPI_Status));
    thread->capacity = thread->handles && thread->statuses ? (int)capacity : 0;
    if (!thread->capacity)
        process_warn(&session.process, "out of memory; the trace will lack the ends of requests");
    errno = saved_errno;
    return thread->capacity;
}

void request_add(const MPI_Request *place, const struct operation *operation, bool persistent)
{
    add((uintptr_t)*place, REQUEST_HANDLE,
        &(struct request){.place = place,
                          .persistent = persistent,
                          .active = !persistent,
                          .operation = *operation});
}

void request_post(struct thread *thread, const MPI_Request *place, struct operation *operation)
{
    operation_start(thread, operation);
    request_add(place, operation, false);
}

void request_make(struct thread *thread, struct posting posting, struct operation *operation)
{
    if (posting.persistent)
        request_add(posting.place, operation, true);
    else
        request_post(thread, posting.place, operation);
}

void requests_start(struct thread *thread, int count, const MPI_Request *places)
{
    struct request old;

    for (int i = 0; i < count; i++) {
        /* Open MPI gives a buffered send a new handle while its last message is still under way. */
        if (i < thread->capacity && places[i] != thread->handles[i] &&
            take(thread, (uintptr_t)thread->handles[i], REQUEST_HANDLE, &places[i], false, &old))
            request_add(&places[i], &old.operation, true);

        struct request *request = look_up(&places[i]);

        if (request) {
            request->active = true;
            operation_start(thread, &request->operation);
        }
    }
}

void request_cancel(struct thread *thread, const MPI_Request *place)
{
    struct request *request = place ? look_up(place) : NULL;

    (void)thread;
    if (request)
        request->cancelled = true;
}

MPI_Comm request_comm(const MPI_Request *place)
{
    const struct request *request = look_up(place);

    return request && request->operation.kind == REQUEST_RECEIVE ? request->operation.receives_on
                                                                 : MPI_COMM_NULL;
}

void request_complete(struct thread *thread, MPI_Request handle, const MPI_Request *place,
                      const MPI_Status *status)
{
    struct request request;
    int cancelled = 0;

    /* A persistent request that failed has been freed. */
    if (!take(thread, (uintptr_t)handle, REQUEST_HANDLE, place, *place != MPI_REQUEST_NULL,
              &request) ||
        !request.active)
        return;
    if (unlikely(request.cancelled))
        PMPI_Test_cancelled(status, &cancelled);
    if (cancelled && is_access(&request.operation))
        end_access(&thread->recorder, &request.operation, status, true);
    else if (cancelled)
        cancel(&thread->recorder, &request.operation);
    else
        operation_complete(thread, &request.operation, status);
}

/* The program will never learn when a freed send is done, so the trace ends it here. What a freed
 * receive gets cannot be known. */
void request_release(struct thread *thread, MPI_Request handle, const MPI_Request *place)
{
    struct request request;

    if (!take(thread, (uintptr_t)handle, REQUEST_HANDLE, place, false, &request) || !request.active)
        return;
    if (request.operation.kind == REQUEST_SEND)
        detail_request(&thread->recorder, OP_SEND_DONE, request.operation.number);
    else if (is_access(&request.operation))
        end_access(&thread->recorder, &request.operation, NULL, false);
    else if (request.cancelled)
        detail_request(&thread->recorder, OP_CANCELLED, request.operation.number);
    else if (request.operation.kind == REQUEST_RECEIVE ||
             request.operation.kind == REQUEST_FORESEEN)
        thread->recorder.thread->flags |= THREAD_LOST_MESSAGE;
}

void message_add(MPI_Message handle, const struct operation *operation)
{
    add((uintptr_t)handle, MESSAGE_HANDLE, &(struct request){.operation = *operation});
}

bool message_take(const struct thread *thread, MPI_Message handle, struct operation *operation)
{
    struct request message;

    if (!take(thread, (uintptr_t)handle, MESSAGE_HANDLE, NULL, false, &message))
        return false;
    *operation = message.operation;
    return true;
}

#include "export/otf2/archive.h"

#include <fcntl.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "log/names.h"

/* Readers hold one chunk of events for each location. */
enum { EVENT_CHUNK_SIZE = 1 << 20 };

struct guard {
    jmp_buf escape;
    struct error *error;
};

static __thread struct guard *thread_guard;

__attribute__((format(printf, 6, 0))) static OTF2_ErrorCode
on_error(void *unused, const char *file, uint64_t line, const char *function, OTF2_ErrorCode code,
         const char *format, va_list arguments)
{
    char detail[512];

    (void)unused, (void)file, (void)line, (void)function;
    if (code == OTF2_WARNING || code == OTF2_DEPRECATED || !thread_guard)
        return code;
    vsnprintf(detail, sizeof detail, format ? format : "", arguments);
    error_set(thread_guard->error, "%s (%s)", OTF2_Error_GetDescription(code), detail);
    longjmp(thread_guard->escape, 1);
}

static OTF2_FlushType always_flush(void *unused, OTF2_FileType type, OTF2_LocationRef location,
                                   void *writer, bool final)
{
    (void)unused, (void)type, (void)location, (void)writer, (void) final;
    return OTF2_FLUSH;
}

/* Each writer gets one chunk, and is flushed when that is full. libotf2's own pool would grow to
 * 128 MiB first. */
struct pool {
    bool in_use;
    char chunk[] __attribute__((aligned(16)));
};

static void *allocate_chunk(void *unused, OTF2_FileType type, OTF2_LocationRef location,
                            void **state, uint64_t size)
{
    struct pool *pool = *state ? *state : mem_array(1, sizeof *pool + size);

    (void)unused, (void)type, (void)location;
    *state = pool;
    if (pool->in_use)
        return NULL;
    pool->in_use = true;
    return pool->chunk;
}

static void free_chunks(void *unused, OTF2_FileType type, OTF2_LocationRef location, void **state,
                        bool final)
{
    struct pool *pool = *state;

    (void)unused, (void)type, (void)location;
    if (pool)
        pool->in_use = false;
    if (final) {
        free(pool);
        *state = NULL;
    }
}

/* A definition must fit one chunk, but a chunk is cleared for every location: small is fast. */
static uint64_t definition_chunk_size(size_t longest_list)
{
    uint64_t size = OTF2_CHUNK_SIZE_MIN;

    while (size < OTF2_CHUNK_SIZE_MAX && size < 10 * (uint64_t)longest_list + 4096)
        size *= 2;
    return size;
}

static void write_unguarded(const char *folder, size_t longest_list, archive_filler *fill,
                            void *context)
{
    static const OTF2_FlushCallbacks flushing = {.otf2_pre_flush = always_flush};
    static const OTF2_MemoryCallbacks memory = {allocate_chunk, free_chunks};
    OTF2_Archive *archive = OTF2_Archive_Open(folder, ARCHIVE_NAME, OTF2_FILEMODE_WRITE,
                                              EVENT_CHUNK_SIZE, definition_chunk_size(longest_list),
                                              OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);

    OTF2_Archive_SetFlushCallbacks(archive, &flushing, NULL);
    OTF2_Archive_SetMemoryCallbacks(archive, &memory, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive);
    OTF2_Archive_SetCreator(archive, PACKAGE_STRING);
    fill(archive, context);
    OTF2_Archive_Close(archive);
}

int archive_write(const char *folder, size_t longest_list, archive_filler *fill, void *context,
                  struct error *error)
{
    struct guard guard = {.error = error};
    volatile int result = -1;

    OTF2_Error_RegisterCallback(on_error, NULL);
    thread_guard = &guard;
    if (setjmp(guard.escape) == 0) {
        write_unguarded(folder, longest_list, fill, context);
        result = 0;
    }
    thread_guard = NULL;
    if (result != 0)
        folder_truncate_files(folder);
    return result;
}

int archive_check_file(const char *path, struct error *error)
{
    /* End of file, end of buffer; and the anchor file has a NUL after them. */
    static const char ending[] = "\2\1";
    size_t length = text_ends_with(path, ANCHOR_FILE) ? 3 : 2;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    off_t size = descriptor < 0 ? 0 : lseek(descriptor, 0, SEEK_END);
    char last[sizeof ending];
    bool whole = size >= (off_t)length &&
                 file_read_at(descriptor, last, length, (uint64_t)size - length) == 0 &&
                 memcmp(last, ending, length) == 0;

    if (descriptor >= 0)
        close(descriptor);
    return whole ? 0 : error_set(error, "%s was cut short; the disk may be full", path);
}

#include "export/otf2/parts.h"

#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "export/otf2/events.h"
#include "log/names.h"

/* Holds the rank's struct local_rank. An empty one, which fits on a full disk, marks a failure. */
#define STAMP_FILE WORK_FOLDER "/%u.done"

char *part_folder(const struct run *run, uint32_t rank)
{
    return mem_printf("%s/" WORK_FOLDER "/%u", run->folder, rank);
}

static char *stamp_path(const struct run *run, uint32_t rank)
{
    return mem_printf("%s/" STAMP_FILE, run->folder, rank);
}

static int convert(const struct run *run, const struct run_rank *rank, const char *folder,
                   byte_buffer *stamp, struct error *error)
{
    struct local_rank local = {0};
    struct rank_log log;

    if (run_open_log(run, rank, &log, error) != 0)
        return -1;

    int result = log.process.mode == MODE_TRACE ? events_convert(&log, folder, &local, error) : 0;

    local_rank_encode(&local, stamp);
    local_rank_free(&local);
    rank_log_close(&log);
    return result;
}

int part_convert(const struct run *run, const struct run_rank *rank, struct error *error)
{
    char *work = mem_printf("%s/" WORK_FOLDER, run->folder);
    char *folder = part_folder(run, rank->rank), *path = stamp_path(run, rank->rank);
    byte_buffer stamp = {0};
    struct error ignored;
    int result = folder_make(work);

    folder_remove(folder);
    if (result != 0)
        result = error_set(error, "cannot make %s: %s", work, strerror(-result));
    else
        result = convert(run, rank, folder, &stamp, error);
    if (result == 0)
        result = file_replace(path, stamp.items, stamp.count, error);
    if (result != 0) {
        folder_remove(folder);
        file_replace(path, "", 0, &ignored);
    }
    vector_free(&stamp);
    free(path);
    free(folder);
    free(work);
    return result;
}

bool part_was_tried(const struct run *run, uint32_t rank)
{
    return file_exists("%s/" STAMP_FILE, run->folder, rank);
}

bool part_load(const struct run *run, uint32_t rank, struct local_rank *local)
{
    char *path = stamp_path(run, rank);
    struct error ignored;
    size_t size;
    uint8_t *data = (uint8_t *)file_read(path, CHUNK_MAX_SIZE, &size, &ignored);

    *local = (struct local_rank){0};

    bool loaded =
        data && local_rank_decode(local, &(struct decoder){.at = data, .end = data + size});

    free(data);
    free(path);
    return loaded;
}

void parts_remove(const struct run *run)
{
    char *work = mem_printf("%s/" WORK_FOLDER, run->folder);

    vector_each (rank, &run->logs) {
        char *folder = part_folder(run, rank->rank), *path = stamp_path(run, rank->rank);

        unlink(path);
        folder_remove(folder);
        free(path);
        free(folder);
    }
    rmdir(work);
    free(work);
}

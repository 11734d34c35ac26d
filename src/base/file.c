#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/macros.h"
#include "base/memory.h"

#define NO_BREAK_SPACE "\xc2\xa0"

/* Reads until the end or until past `limit`; sizes in /proc and of pipes say nothing. */
static char *read_descriptor(int descriptor, size_t limit, size_t *size)
{
    size_t capacity = 4096;
    char *data = mem_resize(NULL, capacity, 1);

    for (*size = 0; *size <= limit;) {
        if (*size + 1 == capacity)
            data = mem_resize(data, capacity *= 2, 1);

        ssize_t got = read(descriptor, data + *size, capacity - *size - 1);

        if (got == 0)
            break;
        if (got < 0 && errno != EINTR) {
            int cause = errno;

            free(data);
            errno = cause;
            return NULL;
        }
        *size += max_of(got, 0);
    }
    data[*size] = '\0';
    return data;
}

char *file_read(const char *path, size_t limit, size_t *size, struct error *error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    char *data = descriptor < 0 ? NULL : read_descriptor(descriptor, limit, size);

    if (!data) {
        error_set(error, "cannot read %s: %s", path, strerror(errno));
    } else if (*size > limit) {
        error_set(error, "%s is larger than the limit of %zu KiB", path, limit >> 10);
        free(data);
        data = NULL;
    }
    if (descriptor >= 0)
        close(descriptor);
    return data;
}

char *file_read_text(const char *path, size_t limit, struct error *error)
{
    size_t size;
    char *text = file_read(path, limit, &size, error);

    if (!text)
        return NULL;
    if (strlen(text) < size) {
        bool utf16 = text_starts_with(text, "\xff\xfe") || text_starts_with(text, "\xfe\xff");

        error_set(error, "%s is %s; save it as UTF-8 text", path, utf16 ? "UTF-16" : "not text");
        free(text);
        return NULL;
    }
    if (text_starts_with(text, "\xef\xbb\xbf"))
        memmove(text, text + 3, size - 2);

    char *out = strstr(text, NO_BREAK_SPACE);

    for (const char *in = out; in && (*out = *in); in++, out++)
        if (text_starts_with(in, NO_BREAK_SPACE))
            *out = ' ', in++;
    return text;
}

char *file_read_value(const char *path_format, ...)
{
    struct error ignored;
    va_list arguments;
    size_t size;

    va_start(arguments, path_format);
    char *path = mem_vprintf(path_format, arguments);
    va_end(arguments);

    char *text = file_read(path, 1 << 20, &size, &ignored);
    char *value = text ? mem_string(text_trim(text)) : NULL;

    free(text);
    free(path);
    return value;
}

int file_read_at(int descriptor, void *data, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(descriptor, (char *)data + done, size - done, (off_t)(offset + done));

        if (got == 0)
            return -ENODATA;
        if (got < 0 && errno != EINTR)
            return -errno;
        done += max_of(got, 0);
    }
    return 0;
}

int file_write(int descriptor, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t put = write(descriptor, (const char *)data + done, size - done);

        if (put < 0 && errno != EINTR)
            return -errno;
        done += max_of(put, 0);
    }
    return 0;
}

void file_write_quietly(int descriptor, const void *data, size_t size)
{
    sigset_t raised, previous;

    sigemptyset(&raised);
    sigaddset(&raised, SIGPIPE);
    sigaddset(&raised, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &raised, &previous);

    int failure = file_write(descriptor, data, size);

    if (failure == -EPIPE || failure == -EFBIG)
        sigtimedwait(&raised, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

bool file_size_allowed(uint64_t size)
{
    struct rlimit limit;

    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur;
}

int file_replace(const char *path, const void *data, size_t size, struct error *error)
{
    char *draft = mem_printf("%s.%d.tmp", path, (int)getpid());
    int descriptor = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0666);
    int failure = descriptor < 0 ? -errno : file_write(descriptor, data, size);

    if (descriptor >= 0 && close(descriptor) != 0 && !failure)
        failure = -errno;
    if (!failure && rename(draft, path) != 0)
        failure = -errno;
    if (failure)
        unlink(draft);
    free(draft);
    return failure ? error_set(error, "cannot write %s: %s", path, strerror(-failure)) : 0;
}

bool file_exists(const char *path_format, ...)
{
    va_list arguments;

    va_start(arguments, path_format);
    char *path = mem_vprintf(path_format, arguments);
    va_end(arguments);

    bool exists = access(path, F_OK) == 0;

    free(path);
    return exists;
}

bool file_is_folder(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

int folder_make(const char *path)
{
    int failure = mkdir(path, 0777) == 0 ? 0 : -errno;

    if (failure == -ENOENT) {
        char *parent = path_dirname(path);

        failure = strcmp(parent, path) != 0 ? folder_make(parent) : failure;
        free(parent);
        if (!failure)
            failure = mkdir(path, 0777) == 0 ? 0 : -errno;
    }
    if (failure == -EEXIST)
        return file_is_folder(path) ? 0 : -ENOTDIR;
    return failure;
}

int folder_list(const char *path, string_list *names)
{
    DIR *folder = opendir(path);

    if (!folder)
        return -errno;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            list_take(names, mem_string(entry->d_name));
    closedir(folder);
    list_sort(names);
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

void folder_remove(const char *path)
{
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static int truncate_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)place;
    return type == FTW_F && truncate(path, 0) != 0;
}

void folder_truncate_files(const char *path)
{
    nftw(path, truncate_entry, 8, FTW_PHYS);
}

const char *path_basename(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

char *path_dirname(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? mem_copy(path, max_of(slash - path, 1)) : mem_string(".");
}

char *path_absolute(const char *path)
{
    char *here = path[0] == '/' ? NULL : getcwd(NULL, 0);
    char *absolute = here ? mem_printf("%s/%s", here[1] ? here : "", path) : mem_string(path);

    free(here);
    return absolute;
}

void file_close_all_but(int kept)
{
    string_list names = {0};

    folder_list("/proc/self/fd", &names);
    vector_each (name, &names) {
        int descriptor = (int)strtol(*name, NULL, 10);

        if (descriptor > STDERR_FILENO && descriptor != kept)
            close(descriptor);
    }
    list_free(&names);
}

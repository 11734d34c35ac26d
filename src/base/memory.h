/* Allocation that never returns NULL.
 *
 * A command ends with a message when memory runs out. Code inside an application runs under
 * mem_guard, and gives up what it was doing instead. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

/* Returns what `work` does, or false if it ran out of memory; what it had half built is leaked. */
bool mem_guard(bool (*work)(void *context), void *context);
_Noreturn void mem_exhausted(void);

/* Returns zeroed memory. */
void *mem_array(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
#define mem_new(type) ((type *)mem_array(1, sizeof(type)))

void *mem_resize(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

/* The copy is followed by a NUL, so a slice of text becomes a string. */
void *mem_copy(const void *data, size_t size) __attribute__((malloc, returns_nonnull));

/* Zeroed pages, or NULL; for threads that may never call malloc. A thread's first call of that
 * makes libc set aside 64 MiB of address space for it, which `ulimit -v` counts. */
void *mem_pages(size_t size);
void mem_pages_free(void *pages, size_t size);

/* NULL stays NULL. */
char *mem_string(const char *text);
char *mem_printf(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *mem_vprintf(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));

/* Strings one after the other; several times faster than mem_printf. */
char *mem_join(const char *const *parts) __attribute__((returns_nonnull));
#define mem_concat(...) mem_join((const char *const[]){__VA_ARGS__, NULL})

/* Collects what is written to `file`. It must not move while it is open; once it is closed, `text`
 * is the caller's to free. */
struct mem_stream {
    FILE *file;
    char *text;
    size_t size;
};

void mem_stream_open(struct mem_stream *stream);
void mem_stream_close(struct mem_stream *stream);

#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"

int error_set(struct error *error, const char *format, ...)
{
    struct error fresh; /* the arguments may point into the old text */
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(fresh.text, sizeof fresh.text, format, arguments);
    va_end(arguments);
    *error = fresh;
    return -1;
}

int error_prefix(struct error *error, const char *format, ...)
{
    char context[sizeof error->text / 2];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    return error_set(error, "%s: %s", context, error->text);
}

void say(const char *format, ...)
{
    int saved_errno = errno;
    char line[2560] = "ranktrace: ";
    size_t length = strlen(line);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line + length, sizeof line - length - 1, format, arguments);
    va_end(arguments);
    text_make_printable(line);
    length = strlen(line);
    line[length++] = '\n';
    file_write_quietly(2, line, length);
    errno = saved_errno;
}

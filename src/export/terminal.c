#include "export/terminal.h"

#include <math.h>
#include <string.h>

#include "base/macros.h"
#include "base/memory.h"
#include "base/text.h"

static struct figure three_digits(double value, const char *suffix)
{
    double size = fabs(value);
    int decimals = size >= 99.95 ? 0 : size >= 9.995 ? 1 : size >= 0.9995 ? 2 : 3;
    struct figure figure;

    snprintf(figure.text, sizeof figure.text, "%.*f%s", decimals, value, suffix);
    return figure;
}

struct figure figure_seconds(double seconds)
{
    if (isnan(seconds))
        return (struct figure){"-"};
    if (seconds == 0)
        return (struct figure){"0"};
    return seconds >= 0.9995      ? three_digits(seconds, " s")
           : seconds >= 0.9995e-3 ? three_digits(seconds * 1e3, " ms")
           : seconds >= 0.9995e-6 ? three_digits(seconds * 1e6, " us")
                                  : three_digits(seconds * 1e9, " ns");
}

struct figure figure_percent(double fraction)
{
    struct figure figure = {"-"};

    if (fraction > 0 && fraction < 0.0005)
        return (struct figure){"<0.1%"};
    if (!isnan(fraction))
        snprintf(figure.text, sizeof figure.text, "%.1f%%", 100 * fraction);
    return figure;
}

struct figure figure_amount(double amount)
{
    static const char *const suffixes[] = {"", "k", "M", "G", "T", "P", "E"};
    struct figure figure = {"-"};
    double size = fabs(amount);
    size_t step = 0;

    if (isnan(amount))
        return figure;
    if (amount == floor(amount) && size < 1e5) {
        snprintf(figure.text, sizeof figure.text, "%.0f", amount + 0.0);
    } else if (size < 0.01 || size >= 1e20) {
        snprintf(figure.text, sizeof figure.text, "%.1e", amount);
    } else {
        for (; fabs(amount) >= 999.5; step++)
            amount /= 1000;
        figure = three_digits(amount, suffixes[step]);
    }
    return figure;
}

/* Cuts the outermost scope off each C++ name: a::B::c becomes B::c. False if there is none. */
static bool drop_scopes(char *text)
{
    bool dropped = false;

    for (char *word = text; *word; word += strspn(word, " ")) {
        char *end = word;

        while (text_is_letter(*end) || text_is_digit(*end))
            end++;
        if (end > word && text_starts_with(end, "::")) {
            memmove(word, end + 2, strlen(end + 2) + 1);
            dropped = true;
        }
        word += strcspn(word, " ");
    }
    return dropped;
}

void terminal_fit(FILE *out, const char *text, size_t width)
{
    char *safe = mem_string(text);

    text_make_printable(safe);
    while (text_length(safe) > width && drop_scopes(safe))
        continue;

    size_t length = text_length(safe), kept = max_of(width, 4) - 3, head = kept / 4;

    /* The end of a name says more than its start. */
    if (length <= width)
        fputs(safe, out);
    else
        fprintf(out, "%.*s...%s", (int)(text_skip(safe, head) - safe), safe,
                text_skip(safe, length - (kept - head)));
    free(safe);
}

void terminal_wrap(FILE *out, const char *lead, const char *text, size_t width)
{
    size_t indent = strlen(lead), column = indent;
    string_list words = {0};

    list_split(&words, text, " ");
    fputs(lead, out);
    vector_each (word, &words) {
        text_make_printable(*word);

        size_t length = text_length(*word);

        if (column > indent && column + 1 + length > width) {
            fprintf(out, "\n%*s", (int)indent, "");
            column = indent;
        }
        fprintf(out, "%s%s", column > indent ? " " : "", *word);
        column += length + (column > indent);
    }
    fputc('\n', out);
    list_free(&words);
}

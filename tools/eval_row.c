#include "eval_row.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

#include "base/macros.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"

enum { MAX_FIELDS = 64, MAX_LEADING = 3 }; /* time, place, and how many CPUs that has */

struct fields {
    char *at[MAX_FIELDS];
    size_t count;
};

/* perf writes numbers in its user's locale, but never groups their digits here. */
static double number_or_nan(const char *text)
{
    char *copy = mem_string(text), *comma = strchr(copy, ',');
    double value;

    if (comma)
        *comma = '.';
    if (!number_parse(copy, &value))
        value = NAN;
    free(copy);
    return value;
}

static bool is_value(const char *text)
{
    return text_starts_with(text, "<not ") || !isnan(number_or_nan(text));
}

static const char *field(const struct fields *fields, size_t number)
{
    return number < fields->count ? fields->at[number] : "";
}

/* The end of the field at `text`. perf does not quote the commas in PMU/TERM=1,TERM=2/. */
static char *field_end(char *text, const char *separator)
{
    char *end = text + strcspn(text, separator);
    char *slash = memchr(text, '/', end - text), *closing = slash ? strchr(slash + 1, '/') : NULL;

    if (closing && closing > end && memchr(slash, '=', closing - slash))
        return closing + strcspn(closing, separator);
    return end;
}

/* A row has two separators at least. Commas may be decimal ones, so they are the last guess. */
static const char *find_separator(const char *line)
{
    static const char *const others[] = {";", "|", "\t"};

    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (strchr(line, others[i][0]) != strrchr(line, others[i][0]))
            return others[i];
    return ",";
}

static void split(char *line, struct fields *fields)
{
    const char *separator = find_separator(line);

    for (bool more = true; more && fields->count < MAX_FIELDS;) {
        char *quote = *line == '"' ? strchr(line + 1, '"') : NULL;
        char *end = quote ? quote + strcspn(quote, separator) : field_end(line, separator);

        more = *end;
        *end = '\0';
        if (quote)
            *quote = '\0';
        fields->at[fields->count++] = text_trim(line + (quote != NULL));
        line = end + more;
    }
}

/* VALUE,UNIT,EVENT follow the leading fields, whose number depends on perf's options. */
static bool count_starts_at(const struct fields *fields, size_t first)
{
    const char *unit = field(fields, first + 1), *event = field(fields, first + 2);

    return is_value(field(fields, first)) && !is_value(unit) && event[0] && !is_value(event);
}

/* A decimal comma under -x, splits a number in two, which must not pass for a time or a place. */
static bool is_time(const char *text)
{
    return strpbrk(text, ".,") && is_value(text);
}

static int parse_separated(char *line, struct stat_row *row)
{
    struct fields fields = {0};
    size_t first = 0, next = 0;

    split(line, &fields);
    if (is_time(field(&fields, 0)) || strcmp(field(&fields, 0), "summary") == 0)
        next = 1;
    while (first <= MAX_LEADING && !count_starts_at(&fields, first))
        first++;
    if (first > MAX_LEADING) { /* a further metric of the line above has empty fields there */
        for (size_t i = next; i <= MAX_LEADING; i++)
            if (i + 2 < fields.count && !field(&fields, i)[0] && !field(&fields, i + 2)[0])
                return 0;
        return -1;
    }
    if (first > next && is_value(field(&fields, next)))
        return -1;

    size_t times = first + 3;

    /* A cgroup and the variation of repeated runs come before the times. */
    while (times < first + 5 && times < fields.count && !is_value(field(&fields, times)))
        times++;
    *row = (struct stat_row){
        .event = mem_string(field(&fields, first + 2)),
        .unit = mem_string(field(&fields, first + 1)),
        .place = mem_string(first > next ? field(&fields, next) : ""),
        .time = first && next ? number_or_nan(field(&fields, 0)) : NAN,
        .value = number_or_nan(field(&fields, first)),
        .running_ns = number_or_nan(field(&fields, times)),
        .percent = number_or_nan(field(&fields, times + 1)),
    };
    return 1;
}

static double number_member(const json_t *object, const char *key)
{
    const json_t *member = json_object_get(object, key);

    return json_is_number(member)   ? json_number_value(member)
           : json_is_string(member) ? number_or_nan(json_string_value(member))
                                    : NAN;
}

static char *text_member(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return mem_string(text ? text : "");
}

static char *place_of(const json_t *object)
{
    static const char *const keys[] = {"cpu", "core",   "cache", "cluster",
                                       "die", "socket", "node",  "thread"};

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (json_object_get(object, keys[i]))
            return text_member(object, keys[i]);
    return mem_string("");
}

/* Some versions of perf write a decimal comma even here. No other comma precedes a digit. */
static void mend_decimals(char *line)
{
    bool quoted = false;

    for (char *at = line; *at; at++) {
        quoted ^= *at == '"';
        if (!quoted && *at == ',' && text_is_digit(at[1]))
            *at = '.';
    }
}

static int parse_json(char *line, struct stat_row *row)
{
    mend_decimals(line);

    json_t *object = json_loads(line, JSON_DECODE_INT_AS_REAL, NULL);
    int result = !object ? -1
                         : json_is_string(json_object_get(object, "event")) &&
                               json_object_get(object, "counter-value");

    if (result > 0)
        *row = (struct stat_row){
            .event = text_member(object, "event"),
            .unit = text_member(object, "unit"),
            .place = place_of(object),
            .time = number_member(object, "interval"),
            .value = number_member(object, "counter-value"),
            .running_ns = number_member(object, "event-runtime"),
            .percent = number_member(object, "pcnt-running"),
        };
    json_decref(object);
    return result;
}

int stat_row_parse(char *line, struct stat_row *row)
{
    *row = (struct stat_row){0};
    line = text_trim(line);
    if (!line[strspn(line, " \t,;")] || line[0] == '#')
        return 0;
    return line[0] == '{' ? parse_json(line, row) : parse_separated(line, row);
}

void stat_row_free(struct stat_row *row)
{
    free(row->event);
    free(row->unit);
    free(row->place);
}

#include "metric/dialect/native.h"

#include <string.h>

#include "base/macros.h"
#include "base/memory.h"
#include "metric/sheet.h"

enum { MAX_MISTAKES = 10 };

struct reader {
    struct catalog *catalog;
    const char *file;
    unsigned line;
    struct definition *current; /* what `unit:` and `about:` lines describe */
    bool current_failed;
    struct error error;
};

static const struct keyword {
    const char *word;
    enum definition_kind kind;
    bool hidden;
} keywords[] = {
    {"event", DEFINITION_EVENT, false},
    {"set", DEFINITION_SET, false},
    {"let", DEFINITION_METRIC, true},
};

static bool is_valid_name(const char *name)
{
    if (!text_is_letter(name[0]))
        return false;
    for (; *name; name++)
        if (!text_is_letter(*name) && !text_is_digit(*name) && *name != '.' && *name != '-')
            return false;
    return true;
}

/* Cuts the keyword, if there is one, off the front of *head. */
static struct keyword take_keyword(char **head)
{
    size_t length = strcspn(*head, " \t");

    for (size_t i = 0; i < COUNT_OF(keywords) && (*head)[length]; i++) {
        if (strlen(keywords[i].word) == length && text_starts_with(*head, keywords[i].word)) {
            *head = text_trim(*head + length);
            return keywords[i];
        }
    }
    return (struct keyword){.kind = DEFINITION_METRIC};
}

static int check_formula(const char *name, const char *formula, struct error *error)
{
    struct expr expr;

    if (sheet_builtin_place(name) >= 0)
        return error_set(error, "'%s' is built in; choose another name", name);
    if (expr_parse(&expr, formula, error) != 0)
        return -1;
    expr_free(&expr);
    return 0;
}

static int read_definition(struct reader *reader, char *line)
{
    char *equals = strchr(line, '=');

    if (!equals)
        return error_set(&reader->error, "expected NAME = FORMULA, not '%.40s'", line);
    *equals = '\0';

    char *name = text_trim(line), *text = text_trim(equals + 1);
    struct keyword keyword = take_keyword(&name);
    const struct definition *earlier = catalog_find(reader->catalog, keyword.kind, name);

    if (!is_valid_name(name))
        return error_set(&reader->error,
                         "'%.40s' is not a name; start with a letter, and go on with letters, "
                         "digits, '_', '-' or '.'",
                         name);
    if (!text[0])
        return error_set(&reader->error, "nothing follows '%s ='", name);
    if (earlier && earlier->line < reader->line && strcmp(earlier->file, reader->file) == 0)
        return error_set(&reader->error, "'%s' is already defined on line %u; rename one of them",
                         name, earlier->line);
    if (keyword.kind == DEFINITION_METRIC && check_formula(name, text, &reader->error) != 0)
        return -1;
    reader->current =
        catalog_define(reader->catalog, keyword.kind, name, reader->file, reader->line);
    reader->current->text = mem_string(text);
    reader->current->hidden = keyword.hidden;
    return 0;
}

static int read_property(struct reader *reader, char *line)
{
    if (!reader->current)
        return reader->current_failed
                   ? 0
                   : error_set(&reader->error, "'%.40s' belongs below a definition", line);

    char **field = line[0] == 'u' ? &reader->current->unit : &reader->current->about;

    free(*field);
    *field = mem_string(text_trim(strchr(line, ':') + 1));
    return 0;
}

static int read_line(struct reader *reader, char *line)
{
    line = text_trim(line);
    if (text_starts_with(line, "unit:") || text_starts_with(line, "about:"))
        return read_property(reader, line);
    line[strcspn(line, "#")] = '\0';
    if (!line[0])
        return 0;
    reader->current = NULL;
    reader->current_failed = read_definition(reader, line) != 0;
    return reader->current_failed ? -1 : 0;
}

void native_read(struct catalog *catalog, const char *file, char *text, string_list *mistakes)
{
    struct reader reader = {.catalog = catalog, .file = file};
    int faults = 0;

    for (char *line; (line = text_next_line(&text));) {
        reader.line++;
        if (read_line(&reader, line) == 0)
            continue;
        list_add_once(mistakes, "%s:%u: %s", file, reader.line, reader.error.text);
        if (++faults == MAX_MISTAKES) {
            list_add_once(mistakes, "%s: stopped reading after %d faults", file, faults);
            return;
        }
    }
}

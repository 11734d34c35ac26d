/* PerfSpect's metric files, and the retire latencies that go with them. */
#include <string.h>

#include "base/macros.h"
#include "base/memory.h"
#include "base/number.h"
#include "metric/dialect/json.h"
#include "metric/dialect/perf_stat.h"
#include "metric/dialect/perfspect.h"
#include "metric/grammar.h"

#define LATENCY ":retire_latency"

enum { COMPARISON = 1, SUM, PRODUCT, SIGN };
enum { MAX_LEVELS = 8 };

struct reader {
    struct loader *loader;
    const char *path;
    const struct intern *declared;
    char *undeclared; /* the first such event of the present formula */
    bool uses_latencies;
    const char *latest[MAX_LEVELS]; /* the last top-down metric of each level */
};

static const struct constant {
    const char *name, *formula;
} constants[] = {
    {"SYSTEM_TSC_FREQ", "{tsc_hz}"},
    {"TSC", "{SYSTEM_TSC_FREQ} * {cpus}"},
    {"SOCKET_COUNT", "{sockets}"},
    {"CORES_PER_SOCKET", "{cores_per_socket}"},
    {"CHAS_PER_SOCKET", "{chas_per_socket}"},
    {"CONST_THREAD_COUNT", "{threads_per_core}"},
    {"HYPERTHREADING_ON", "{CONST_THREAD_COUNT} > 1"},
    {"TXN", "unknown"},
};

static bool is_constant(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(constants); i++)
        if (strcmp(name, constants[i].name) == 0)
            return true;
    return text_ends_with(name, LATENCY);
}

static char *rate_of(struct reader *reader, const char *event)
{
    char *count = perf_stat_operand(event);
    char *rate = mem_concat(
        count, strcmp(event, "cstate_core/c6-residency/") ? "" : " * {CONST_THREAD_COUNT}",
        " / seconds");

    if (!reader->undeclared && intern_count(reader->declared) &&
        intern_find_text(reader->declared, event) == INTERN_NONE)
        reader->undeclared = mem_string(event);
    free(count);
    return rate;
}

static int read_operand(void *context, const char **at, char **formula, struct error *error)
{
    struct reader *reader = context;

    if (**at != '[')
        return 0;

    const char *end = strchr(*at, ']');
    double number;

    if (!end || end == *at + 1)
        return error_set(error, "expected a name and then ']' in '%.24s'", *at);

    char *name = mem_copy(*at + 1, end - *at - 1);
    const char *after_number = number_scan(name, &number);

    *formula = after_number && !*after_number ? mem_string(name)
               : is_constant(name)            ? expr_quote(name, EXPR_NAME_VALUE)
                                              : rate_of(reader, name);
    reader->uses_latencies |= text_ends_with(name, LATENCY);
    *at = end + 1;
    free(name);
    return 1;
}

static const struct grammar grammar = {
    .infixes =
        (const struct infix[]){
            {"< =", EXPR_LESS_EQUAL, COMPARISON},
            {"> =", EXPR_GREATER_EQUAL, COMPARISON},
            {"<", EXPR_LESS, COMPARISON},
            {">", EXPR_GREATER, COMPARISON},
            {"+", EXPR_ADD, SUM},
            {"-", EXPR_SUBTRACT, SUM},
            {"*", EXPR_MULTIPLY, PRODUCT},
            {"/", EXPR_DIVIDE, PRODUCT},
            {0},
        },
    .functions = (const struct function_name[]){{"min", EXPR_MIN}, {"max", EXPR_MAX}, {0}},
    .sign_binding = SIGN,
    .has_choice = true,
    .read_operand = read_operand,
};

/* Two dots after TMA_ stand for each level below the first. */
static void place_in_tree(struct reader *reader, struct definition *metric)
{
    if (!text_starts_with(metric->name, "TMA_"))
        return;

    size_t level = strspn(metric->name + strlen("TMA_"), ".") / 2;

    if (level >= MAX_LEVELS)
        return;
    if (level)
        metric->is.parent = mem_string(reader->latest[level - 1]);
    for (size_t i = level; i < MAX_LEVELS; i++)
        reader->latest[i] = i == level ? metric->name : NULL;
}

static int read_metric(void *context, json_t *entry, unsigned line, struct error *error)
{
    struct reader *reader = context;
    const char *name = json_text(entry, "name"), *expression = json_text(entry, "expression");

    if (!name || !expression)
        return error_set(error, "a metric needs the strings \"name\" and \"expression\"");
    if (is_constant(name))
        return error_set(error, "'%.60s' is a constant, and needs another name", name);
    if (perf_stat_check_name(name, error) != 0)
        return -1;

    char *formula =
        perf_stat_check_size(expr_translate(&grammar, reader, expression, error), error);

    if (formula) {
        struct definition *metric =
            loader_define(reader->loader, DEFINITION_METRIC, name, reader->path, line);

        metric->text = formula;
        place_in_tree(reader, metric);
    }
    if (formula && reader->undeclared)
        loader_warn(reader->loader, reader->path, line,
                    "'%.100s' uses '%.100s', which the event file lacks; add it there", name,
                    reader->undeclared);
    free(reader->undeclared);
    reader->undeclared = NULL;
    return formula ? 0 : error_prefix(error, "'%.100s'", name);
}

bool perfspect_read_metrics(struct loader *loader, const char *path, const char *text,
                            const struct intern *declared)
{
    struct reader reader = {.loader = loader, .path = path, .declared = declared};

    for (size_t i = 0; i < COUNT_OF(constants); i++)
        if (!catalog_find(loader->catalog, DEFINITION_METRIC, constants[i].name))
            catalog_define_constant(loader->catalog, constants[i].name, constants[i].formula, path,
                                    1);

    unsigned count = json_read_entries(loader, path, text, NULL, read_metric, &reader);

    if (!loader_has_loaded(loader, path))
        loader_count(loader, path, PERFSPECT, "metrics", count);
    return reader.uses_latencies;
}

static bool define_latency(struct loader *loader, const char *path, const char *event,
                           const json_t *mean)
{
    char number[NUMBER_TEXT_SIZE];

    if (!json_is_number(mean)) {
        loader_warn(loader, path, 0, "'%.100s' needs a number as its MEAN; it is left out", event);
        return false;
    }

    char *name = mem_printf("%s" LATENCY, event);

    catalog_define_constant(loader->catalog, name, number_format(json_number_value(mean), number),
                            path, 1);
    free(name);
    return true;
}

void perfspect_read_latencies(struct loader *loader, const char *path, const char *text)
{
    json_error_t fault;
    json_t *root = json_loads(text, 0, &fault), *data = json_object_get(root, "Data"), *entry;
    const char *event;
    unsigned count = 0;

    if (!root)
        loader_warn(loader, path, fault.line > 0 ? (unsigned)fault.line : 0,
                    "%s; the retire latencies are left out", fault.text);
    json_object_foreach (data, event, entry)
        count += define_latency(loader, path, event, json_object_get(entry, "MEAN"));
    loader_count(loader, path, PERFSPECT, "latencies", count);
    json_decref(root);
}

bool perfspect_is_metrics(const char *text)
{
    return json_text_has_key(text, "expression");
}

bool perfspect_is_latencies(const char *text)
{
    return json_text_has_key(text, "MEAN") && json_text_has_key(text, "Data");
}

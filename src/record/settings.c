#include "record/settings.h"

#include <string.h>

#include "base/choice.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/number.h"

enum {
    OUTPUT,
    METRICS,
    EVENTS,
    DEFS,
    MODE,
    PCONTROL,
    FOLD,
    READ,
    SHARE,
    BUDGET,
    WORKERS,
    CONSTANTS,
    NODE,
    INTERVAL,
    SCRATCH,
    NO_MERGE,
    CALLERS,
    SKIP,
    FUNCTIONS,
    RANKS,
    TIME,
    MAX_SIZE
};
enum { DEFAULT_FOLD_GAP_NS = 2000, DEFAULT_INTERVAL_NS = 10000000, MAX_FILE_SIZE = 64 << 10 };

const struct setting_name setting_names[SETTING_COUNT] = {
    [OUTPUT] = {"output", "RANKTRACE_OUTPUT", 'o', NULL},
    [METRICS] = {"metrics", "RANKTRACE_METRICS", 'm', ","},
    [EVENTS] = {"events", "RANKTRACE_EVENTS", 'e', ","},
    [DEFS] = {"defs", "RANKTRACE_DEFS", 'd', ":"},
    [MODE] = {"mode", "RANKTRACE_MODE", 0, NULL},
    [PCONTROL] = {"pcontrol", "RANKTRACE_PCONTROL", 0, NULL},
    [FOLD] = {"fold", "RANKTRACE_FOLD", 0, NULL},
    [READ] = {"read", "RANKTRACE_READ", 0, NULL},
    [SHARE] = {"share", "RANKTRACE_SHARE", 0, NULL},
    [BUDGET] = {"budget", "RANKTRACE_BUDGET", 0, NULL},
    [WORKERS] = {"workers", "RANKTRACE_WORKERS", 0, NULL},
    [NODE] = {"node", "RANKTRACE_NODE", 0, NULL},
    [INTERVAL] = {"interval", "RANKTRACE_INTERVAL", 0, NULL},
    [SCRATCH] = {"scratch", "RANKTRACE_SCRATCH", 0, NULL},
    [NO_MERGE] = {"no-merge", "RANKTRACE_NO_MERGE", 0, NULL},
    [CALLERS] = {"callers", "RANKTRACE_CALLERS", 0, NULL},
    [SKIP] = {"skip", "RANKTRACE_SKIP", 0, ","},
    [CONSTANTS] = {"const", "RANKTRACE_CONST", 0, ","},
    [FUNCTIONS] = {"functions", "RANKTRACE_FUNCTIONS", 0, ","},
    [RANKS] = {"ranks", "RANKTRACE_RANKS", 0, ","},
    [TIME] = {"time", "RANKTRACE_TIME", 0, NULL},
    [MAX_SIZE] = {"max-size", "RANKTRACE_MAX_SIZE", 0, NULL},
};

static int set_fold(struct settings *settings, const char *value, struct error *error)
{
    double microseconds = 0;

    if (strcmp(value, "off") != 0 &&
        (!number_parse(value, &microseconds) || microseconds < 0 || microseconds > 1e6))
        return error_set(error, "'%s' is neither off nor a number of microseconds up to 1000000",
                         value);
    settings->fold_gap_ns = (uint64_t)(microseconds * 1000);
    return 0;
}

static int set_budget(struct settings *settings, const char *value, struct error *error)
{
    double percent = 0;

    if (strcmp(value, "off") != 0 &&
        (!number_parse_percent(value, &percent) || percent < 0.01 || percent > 100))
        return error_set(error, "'%s' is neither off nor a percentage from 0.01 to 100", value);
    settings->budget = percent / 100;
    return 0;
}

bool settings_parse_time(const char *text, double bare_ns, uint64_t *ns)
{
    const struct {
        const char *name;
        double ns;
    } units[] = {{"", bare_ns}, {"ms", 1e6}, {"s", 1e9}, {"m", 60e9}, {"h", 3600e9}};
    double number;
    const char *unit = number_scan(text, &number);

    for (size_t i = 0; unit && i < COUNT_OF(units); i++) {
        double value = number * units[i].ns;

        if (strcmp(text_skip_space(unit), units[i].name) == 0 && value >= 1 && value < 1e18) {
            *ns = (uint64_t)value;
            return true;
        }
    }
    return false;
}

bool settings_parse_size(const char *text, uint64_t *size)
{
    static const char units[] = "kmgt";
    double number;
    const char *rest = number_scan(text, &number);
    const char *unit = rest && rest[0] ? strchr(units, text_lower(rest[0])) : NULL;

    if (!rest || (rest[0] && !unit) ||
        (unit && rest[1] && strcmp(rest + 1, "B") != 0 && strcmp(rest + 1, "iB") != 0))
        return false;
    number *= unit ? (double)(1ULL << 10 * (unit - units + 1)) : 1;
    *size = (uint64_t)min_of(number, 1e18);
    return true;
}

static int set_max_size(struct settings *settings, const char *value, struct error *error)
{
    uint64_t size = 0;

    if (strcmp(value, "off") != 0 && (!settings_parse_size(value, &size) || size < LEAST_MAX_SIZE))
        return error_set(error, "'%s' is neither off nor a size from %s up, such as 500M or 2G",
                         value, size_text(LEAST_MAX_SIZE).text);
    settings->limits.given.max_size = size;
    return 0;
}

/* An energy counter can wrap within a few minutes. */
int settings_parse_interval(const char *text, uint64_t *ns, struct error *error)
{
    uint64_t value;

    if (!settings_parse_time(text, 1e6, &value) || value < 1000000 || value > 60000000000)
        return error_set(error, "'%s' is not a time from 1ms to 60s", text);
    *ns = value;
    return 0;
}

static int set_callers(struct settings *settings, const char *value, struct error *error)
{
    uint64_t callers;

    if (!number_parse_unsigned(value, &callers) || callers < 1 || callers > MOST_CALLERS)
        return error_set(error, "'%s' is not a number of frames from 1 to %d", value, MOST_CALLERS);
    settings->callers = (uint32_t)callers;
    return 0;
}

char *settings_split_constant(const char *text, const char **number, struct error *error)
{
    const char *equals = strrchr(text, '=');
    double value;

    if (!equals || equals == text || !number_parse(equals + 1, &value)) {
        error_set(error, "'%s' is not NAME=NUMBER, with a decimal point if any", text);
        return NULL;
    }
    *number = equals + 1 + (equals[1] == '+');
    return mem_copy(text, equals - text);
}

static int set_constants(struct settings *settings, const char *value, struct error *error)
{
    string_list constants = {0};
    const char *number;

    list_split(&constants, value, ",");
    vector_each (constant, &constants) {
        char *name = settings_split_constant(*constant, &number, error);

        if (!name) {
            list_free(&constants);
            return -1;
        }
        free(name);
    }
    list_free(&settings->constants);
    settings->constants = constants;
    return 0;
}

int settings_set(struct settings *settings, int setting, const char *value, struct error *error)
{
    string_list *names = setting == METRICS ? &settings->metrics : &settings->events;
    int choice = 0;

    switch (setting) {
    case OUTPUT:
        free(settings->output);
        settings->output = value[0] ? mem_string(value) : NULL;
        break;
    case METRICS:
    case EVENTS:
        list_free(names);
        list_split_names(names, value);
        break;
    case DEFS:
        list_free(&settings->defs);
        list_split(&settings->defs, value, ":");
        break;
    case MODE:
        if ((choice = choice_parse(value, run_mode_names, error)) >= 0)
            settings->mode = choice;
        break;
    case PCONTROL:
        if ((choice = choice_parse(value, CHOICES("level", "ipm"), error)) >= 0)
            settings->ipm_pcontrol = choice == 1;
        break;
    case READ:
        if ((choice = choice_parse(value, CHOICES("auto", "syscall"), error)) >= 0)
            settings->user_reads = choice == 0;
        break;
    case SHARE:
        if ((choice = choice_parse(value, CHOICES("on", "off"), error)) >= 0)
            settings->no_sharing = choice == 1;
        break;
    case WORKERS:
        if ((choice = choice_parse(value, CHOICES("on", "off"), error)) >= 0)
            settings->counts_workers = choice == 0;
        break;
    case CALLERS:
        return set_callers(settings, value, error);
    case SKIP:
        list_free(&settings->skip);
        list_split(&settings->skip, value, ",");
        break;
    case BUDGET:
        return set_budget(settings, value, error);
    case NODE:
        if ((choice = choice_parse(value, CHOICES("on", "off"), error)) >= 0)
            settings->samples_node = choice == 0;
        break;
    case INTERVAL:
        return settings_parse_interval(value, &settings->interval_ns, error);
    case SCRATCH:
        free(settings->scratch);
        settings->scratch = value[0] ? mem_string(value) : NULL;
        break;
    case NO_MERGE:
        if ((choice = choice_parse(value, CHOICES("1", "0", "on", "off"), error)) >= 0)
            settings->no_merge = choice % 2 == 0;
        break;
    case CONSTANTS:
        return set_constants(settings, value, error);
    case FUNCTIONS:
        return limits_set_functions(&settings->limits, value, error);
    case RANKS:
        return limits_set_ranks(&settings->limits, value, error);
    case TIME:
        return limits_set_time(&settings->limits, value, error);
    case MAX_SIZE:
        return set_max_size(settings, value, error);
    default:
        return set_fold(settings, value, error);
    }
    return choice < 0 ? -1 : 0;
}

/* A value may stand in quotes, and a comment may follow it after a space. */
static const char *bare_value(char *text)
{
    char *value = text_trim(text), *end = NULL;

    if (value[0] == '"' || value[0] == '\'')
        end = strchr(value + 1, value[0]);
    if (end) {
        *end = '\0';
        return value + 1;
    }
    for (end = value; *end && !(text_is_space(end[0]) && end[1] == '#');)
        end++;
    *end = '\0';
    return text_trim(value);
}

static int read_line(char *line, settings_taker *take, void *context, struct error *error)
{
    char *key = text_trim(line), *equals = strchr(key, '=');

    if (!key[0] || key[0] == '#')
        return 0;
    if (!equals)
        return error_set(error, "expected SETTING = VALUE, not '%.40s'", key);
    *equals = '\0';
    return take(context, text_trim(key), bare_value(equals + 1), error);
}

void settings_read_file(const char *path, settings_taker *take, void *context,
                        string_list *mistakes)
{
    struct error error;
    char *text = file_read_text(path, MAX_FILE_SIZE, &error), *cursor = text, *line;

    if (!text)
        list_add_once(mistakes, "%s", error.text);
    for (unsigned number = 1; text && (line = text_next_line(&cursor)); number++)
        if (read_line(line, take, context, &error) != 0)
            list_add_once(mistakes, "%s:%u: %s", path, number, error.text);
    free(text);
}

int settings_take(void *settings, const char *key, const char *value, struct error *error)
{
    struct suggestion nearest = {.typed = key};

    for (int setting = 0; setting < SETTING_COUNT; setting++) {
        if (strcmp(key, setting_names[setting].name) == 0)
            return settings_set(settings, setting, value, error);
        suggestion_offer(&nearest, setting_names[setting].name);
    }
    return error_set(error, "there is no setting '%.40s'%s", key, suggestion_phrase(&nearest));
}

/* Takes over `path`. */
static void read_file(struct settings *settings, char *path, string_list *mistakes)
{
    if (path && file_exists("%s", path))
        settings_read_file(path, settings_take, settings, mistakes);
    free(path);
}

static char *users_file(void)
{
    const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");

    if (config && config[0])
        return mem_printf("%s/ranktrace.conf", config);
    return home ? mem_printf("%s/.config/ranktrace.conf", home) : NULL;
}

void settings_load(struct settings *settings, enum install_folder own, string_list *mistakes)
{
    *settings = (struct settings){.fold_gap_ns = DEFAULT_FOLD_GAP_NS,
                                  .user_reads = true,
                                  .samples_node = true,
                                  .interval_ns = DEFAULT_INTERVAL_NS,
                                  .budget = 0.02,
                                  .counts_workers = true,
                                  .limits.given.max_size = DEFAULT_MAX_SIZE};
    read_file(settings, install_path(own, INSTALL_CONFIG, "ranktrace.conf"), mistakes);
    read_file(settings, users_file(), mistakes);
    for (int setting = 0; setting < SETTING_COUNT; setting++) {
        const char *value = getenv(setting_names[setting].variable);
        struct error error;

        if (value && value[0] && settings_set(settings, setting, value, &error) != 0)
            list_add_once(mistakes, "%s: %s", setting_names[setting].variable, error.text);
    }
}

void settings_free(struct settings *settings)
{
    free(settings->output);
    free(settings->scratch);
    list_free(&settings->metrics);
    list_free(&settings->events);
    list_free(&settings->defs);
    list_free(&settings->constants);
    list_free(&settings->skip);
    limits_free(&settings->limits);
}

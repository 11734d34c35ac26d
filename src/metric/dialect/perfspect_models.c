/* Which of PerfSpect's files is for which processor. */
#include <string.h>

#include "base/file.h"
#include "base/macros.h"
#include "base/memory.h"
#include "metric/dialect/perfspect.h"

static const struct model {
    const char *name, *cpus;
    const char *twin;     /* its files serve where the model's own are missing */
    bool has_alternative; /* a pair for machines without fixed top-down counters */
} models[] = {
    {"bdx", "GenuineIntel-6-(4F|56)", NULL, false},
    {"skx", "GenuineIntel-6-55-[0-4]", "clx", false},
    {"clx", "GenuineIntel-6-55-[5-9A-F]", "skx", false},
    {"icx", "GenuineIntel-6-6[AC]", NULL, true},
    {"spr", "GenuineIntel-6-8F", "emr", true},
    {"emr", "GenuineIntel-6-CF", "spr", true},
    {"gnr", "GenuineIntel-6-A[DE]", NULL, true},
    {"srf", "GenuineIntel-6-AF", NULL, false},
    {"genoa", "AuthenticAMD-25-1[0-9A-F]", "bergamo", false},
    {"bergamo", "AuthenticAMD-25-A[0-9A-F]", "genoa", false},
    {"turin", "AuthenticAMD-26-[01]?[0-9A-F]", NULL, false},
};

static const struct model *find_own(const struct platform *platform)
{
    for (size_t i = 0; i < COUNT_OF(models); i++)
        if (platform_cpu_matches(platform, models[i].cpus) > 0)
            return &models[i];
    return NULL;
}

char *perfspect_model_of(const char *path)
{
    const char *name = path_basename(path), *dot = strrchr(name, '.');
    char *model = mem_copy(name, dot ? (size_t)(dot - name) : strlen(name));

    if (text_ends_with(model, PERFSPECT_NO_FIXED))
        model[strlen(model) - strlen(PERFSPECT_NO_FIXED)] = '\0';
    return model;
}

bool perfspect_is_other_model(const struct platform *platform, const char *model)
{
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        if (strcmp(models[i].name, model) == 0) {
            const struct model *own = find_own(platform);

            return own != &models[i] && !(own && own->twin && strcmp(own->twin, model) == 0);
        }
    }
    return false;
}

/* The folder may be any on the way from PerfSpect's root to the metric files. */
static char *find_file(const char *folder, const struct model *model, const char *name,
                       const char *suffix)
{
    static const char *const ways[] = {"cmd/metrics/resources/metrics/x86_64/",
                                       "metrics/resources/metrics/x86_64/",
                                       "resources/metrics/x86_64/",
                                       "metrics/x86_64/",
                                       "metrics/",
                                       "x86_64/",
                                       ""};
    int vendor = (int)strcspn(model->cpus, "-");

    for (size_t i = 0; i <= COUNT_OF(ways); i++) {
        char *path = i == COUNT_OF(ways) ? mem_printf("%s/%s%s.json", folder, name, suffix)
                                         : mem_printf("%s/%s%.*s/%s%s.json", folder, ways[i],
                                                      vendor, model->cpus, name, suffix);

        if (file_exists("%s", path))
            return path;
        free(path);
    }
    return NULL;
}

static char *find_for_model(const char *folder, const struct model *model, const char *suffix)
{
    char *path = find_file(folder, model, model->name, suffix);

    return path || !model->twin ? path : find_file(folder, model, model->twin, suffix);
}

/* Either pair gives some metrics where the better one is missing. */
static char *find_best(const struct platform *platform, const char *folder,
                       const struct model *model)
{
    bool alternative = model->has_alternative && !platform_has(platform, "fixed_topdown");
    char *path = find_for_model(folder, model, alternative ? PERFSPECT_NO_FIXED : "");

    if (!path && model->has_alternative)
        path = find_for_model(folder, model, alternative ? "" : PERFSPECT_NO_FIXED);
    return path;
}

bool perfspect_choose(const struct platform *platform, const char *folder, char **path)
{
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        char *any = find_best(platform, folder, &models[i]);

        if (any) {
            const struct model *own = find_own(platform);

            *path = own ? find_best(platform, folder, own) : NULL;
            free(any);
            return true;
        }
    }
    return false;
}

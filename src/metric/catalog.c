#include "metric/catalog.h"

#include <string.h>

#include "base/memory.h"

static void clear_definition(struct definition *definition)
{
    free(definition->text);
    free(definition->reason);
    list_free(&definition->members);
    description_free(&definition->is);
}

struct definition *catalog_define(struct catalog *catalog, enum definition_kind kind,
                                  const char *name, const char *file, unsigned line)
{
    struct definitions *table = &catalog->of_kind[kind];
    uint32_t number = intern_add_text(&table->names, name);

    vector_extend(&table->all, number + 1);

    struct definition *definition = &table->all.items[number];

    if (!catalog->last_file || strcmp(catalog->last_file, file) != 0)
        catalog->last_file = intern_text(&catalog->files, intern_add_text(&catalog->files, file));
    clear_definition(definition);
    *definition = (struct definition){
        .name = intern_text(&table->names, number),
        .file = catalog->last_file,
        .line = line,
    };
    return definition;
}

struct definition *catalog_define_constant(struct catalog *catalog, const char *name,
                                           const char *text, const char *file, unsigned line)
{
    struct definition *constant = catalog_define(catalog, DEFINITION_METRIC, name, file, line);

    constant->text = mem_string(text);
    constant->hidden = constant->lenient = constant->is_constant = true;
    return constant;
}

const struct definition *catalog_find(const struct catalog *catalog, enum definition_kind kind,
                                      const char *name)
{
    const struct definitions *table = &catalog->of_kind[kind];
    uint32_t number = intern_find_text(&table->names, name);

    return number == INTERN_NONE ? NULL : &table->all.items[number];
}

void catalog_suggest(const struct catalog *catalog, enum definition_kind kind,
                     struct suggestion *suggestion)
{
    vector_each (definition, &catalog->of_kind[kind].all)
        suggestion_offer(suggestion, definition->name);
}

void catalog_free(struct catalog *catalog)
{
    for (int kind = 0; kind < DEFINITION_KINDS; kind++) {
        vector_each (definition, &catalog->of_kind[kind].all)
            clear_definition(definition);
        vector_free(&catalog->of_kind[kind].all);
        intern_free(&catalog->of_kind[kind].names);
    }
    intern_free(&catalog->files);
}

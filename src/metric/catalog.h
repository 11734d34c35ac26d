/* Every definition that has been loaded: the built-in ones, then the user's. A later definition
 * of a name replaces an earlier one. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/intern.h"
#include "base/text.h"

enum { CATALOG_MAX_FILE_SIZE = 16 << 20 };

enum definition_kind {
    DEFINITION_METRIC, /* text: the formula */
    DEFINITION_EVENT,  /* text: the event as perf or libpfm4 spells it */
    DEFINITION_SET,    /* text: the names of metrics and sets */
    DEFINITION_KINDS,
};

struct definition {
    const char *name, *file;
    unsigned line;
    char *text, *unit, *about;
    bool built_in;
    bool hidden; /* a helper: reported only when asked for by name */
};

struct definitions {
    VECTOR(struct definition) all;
    struct intern names;
};

/* A zeroed catalog is empty. */
struct catalog {
    struct definitions of_kind[DEFINITION_KINDS];
    struct intern files;
    bool loading_built_in;
};

/* Returns a blank definition of that name, valid until the next one of its kind is made. */
struct definition *catalog_define(struct catalog *catalog, enum definition_kind kind,
                                  const char *name, const char *file, unsigned line);
const struct definition *catalog_find(const struct catalog *catalog, enum definition_kind kind,
                                      const char *name);
void catalog_suggest(const struct catalog *catalog, enum definition_kind kind,
                     struct suggestion *suggestion);
void catalog_free(struct catalog *catalog);

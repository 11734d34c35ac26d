/* What one run measures: its events, and the formulas over them. A log carries its sheet, so the
 * metrics can be computed later without the definition files. */
#pragma once

#include <stdbool.h>

#include "base/intern.h"
#include "metric/expr.h"

/* Known in every formula. They take the first places in an array of values. */
enum sheet_builtin { SHEET_SECONDS, SHEET_CALLS, SHEET_BUILTINS };

enum sheet_kind { SHEET_EVENT, SHEET_METRIC };

struct sheet_entry {
    enum sheet_kind kind;
    char *name, *unit, *about;
    char *reason;  /* why it cannot be counted, or NULL */
    char *formula; /* of a metric */
    bool hidden;   /* a metric that is only here because others use it */

    struct expr expr;
    uint32_t *places; /* of the values of expr's names */
};

/* Entry i has the place SHEET_BUILTINS + i, and uses only earlier places. Zeroed, it is empty. */
struct sheet {
    VECTOR(struct sheet_entry) entries;
    struct intern index;
};

/* The place of a built-in name, or -1. */
int sheet_builtin_place(const char *name);

/* These return an entry's number. */
int sheet_find(const struct sheet *sheet, enum sheet_kind kind, const char *name);

/* Copies the entry's texts and compiles its formula. An entry that is already there stays as it
 * is. Returns -1 for a formula that is malformed or names something that the sheet lacks. */
int sheet_add(struct sheet *sheet, const struct sheet_entry *entry, struct error *error);

static inline size_t sheet_places(const struct sheet *sheet)
{
    return SHEET_BUILTINS + sheet->entries.count;
}

/* Given the built-ins and the events in `values`, fills in the metrics. */
void sheet_evaluate(const struct sheet *sheet, double *values);

/* Likewise, but gives each metric the least value, at most 1, of what it uses. For coverages. */
void sheet_take_least(const struct sheet *sheet, double *values);

/* Gives each metric the reason of the first thing that it uses and that cannot be counted. */
void sheet_spread_reasons(struct sheet *sheet);
void sheet_entry_free(struct sheet_entry *entry);
void sheet_free(struct sheet *sheet);

/* What the parts of the text report share. */
#pragma once

#include <stdio.h>

#include "analysis/summary.h"

enum { LEAST_NAME_WIDTH = 26 };

struct row {
    unsigned number;      /* 0 for the rows of totals */
    const char *function; /* of a call site */
    const char *name;
    const struct region *region;
    struct readout readout;
};

typedef VECTOR(struct row) row_list;

struct page {
    FILE *out;
    const struct summary *summary;
    size_t width, top;
    row_list shown; /* those that get a line in the table of metrics */
    bool has_estimates, has_partials, has_unknowns;
};

void page_write_number(const struct page *page, const struct row *row);
void page_write_name(const struct page *page, const struct row *row, size_t indent, bool may_break);

/* In text_values.c: the metrics and counts of the shown rows, and their legend. */
void page_write_values(struct page *page);

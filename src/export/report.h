/* A summary, for people and for programs. doc/report.md describes the three forms. */
#pragma once

#include <stdio.h>

#include "analysis/summary.h"

struct report_options {
    unsigned width; /* of the text, in columns */
    unsigned top;   /* how many regions the text shows */
};

#define REPORT_DEFAULTS ((struct report_options){.width = 80, .top = 10})

typedef void report_writer(FILE *out, const struct summary *summary,
                           const struct report_options *options);

report_writer report_text, report_json, report_csv;

/* Writes a report to a file, whole or not at all. */
int report_to_file(const char *path, report_writer *writer, const struct summary *summary,
                   const struct report_options *options, struct error *error);

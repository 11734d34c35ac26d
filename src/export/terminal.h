/* Numbers and users' text, made to fit a terminal. Widths are in characters. */
#pragma once

#include <stdio.h>

struct figure {
    char text[24];
};

/* Three significant digits; unknown is "-". */
struct figure figure_seconds(double seconds);
struct figure figure_percent(double fraction);
struct figure figure_amount(double amount); /* with k, M, G and so on; small counts are exact */

/* Writes printable text, shortened to `width`: C++ names lose their scopes, and then "..." stands
 * for the middle. */
void terminal_fit(FILE *out, const char *text, size_t width);

/* Writes a paragraph; `lead` starts it, and further lines are indented to match. */
void terminal_wrap(FILE *out, const char *lead, const char *text, size_t width);

/* One word out of a few, as an option or a setting takes it. */
#pragma once

#include <stddef.h>

#include "base/error.h"

#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Returns the word's place among the NULL-terminated `choices`, whatever its case, or -1. The shell
 * completion reads the choices from the error. */
int choice_parse(const char *word, const char *const *choices, struct error *error);

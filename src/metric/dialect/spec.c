#include "metric/dialect/dialect.h"

static bool recognises(const char *text)
{
    return !text;
}

const struct dialect spec_dialect = {.name = "spec", .recognises = recognises};

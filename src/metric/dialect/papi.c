#include "metric/dialect/dialect.h"

static bool recognises(const char *text)
{
    return !text;
}

const struct dialect papi_dialect = {.name = "papi", .recognises = recognises};

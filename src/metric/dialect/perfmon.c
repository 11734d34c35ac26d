#include "metric/dialect/dialect.h"

static bool recognises(const char *text)
{
    return !text;
}

const struct dialect perfmon_dialect = {.name = "perfmon", .recognises = recognises};

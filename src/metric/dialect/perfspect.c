#include "metric/dialect/dialect.h"

static bool recognises(const char *text)
{
    return !text;
}

const struct dialect perfspect_dialect = {.name = "perfspect", .recognises = recognises};

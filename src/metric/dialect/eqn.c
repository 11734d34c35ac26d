#include "metric/dialect/dialect.h"

static bool recognises(const char *text)
{
    return !text;
}

const struct dialect eqn_dialect = {.name = "eqn", .recognises = recognises};

#include "metric/dialect/dialect.h"

static bool recognises(const char *text)
{
    return !text;
}

const struct dialect ucevent_dialect = {.name = "ucevent", .recognises = recognises};

#include "metric/dialect/dialect.h"

static bool recognises(const char *text)
{
    return !text;
}

const struct dialect pmu_events_dialect = {.name = "pmu_events", .recognises = recognises};

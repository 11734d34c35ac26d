/* The OTF2 records for what happened inside a call. */
#pragma once

#include "export/otf2/archive.h"
#include "log/steps.h"

/* Writes them between the call's Enter and its Leave, and adds the Leave's attributes to
 * `attributes`. */
void messages_write(OTF2_EvtWriter *writer, const struct rank_log *log, const struct step *step,
                    OTF2_AttributeList *attributes);

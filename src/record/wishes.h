/* From the settings to the sheet of what is to be measured. `ranktrace run` goes this far to find
 * mistakes before the program starts; the recorder goes on to a plan. */
#pragma once

#include "counter/plan.h"
#include "record/settings.h"

struct wishes {
    struct catalog catalog;
    struct event_source source;
    struct sheet sheet;
};

void wishes_load(struct wishes *wishes, const struct settings *settings, enum install_folder own,
                 string_list *mistakes);

/* Uses up the sheet. The plan's notices name what cannot be counted, one line for each cause. */
void wishes_plan(struct wishes *wishes, const struct settings *settings, struct plan *plan);
void wishes_free(struct wishes *wishes);

/* Opens libotf2's archives, and keeps its failures from doing harm. */
#pragma once

#include <otf2/otf2.h>
#include <stdbool.h>

#include "base/error.h"

/* The attributes that events carry; they have these numbers in every archive. */
enum attribute {
    ATTRIBUTE_SITE,
    ATTRIBUTE_CALLS,
    ATTRIBUTE_SECONDS_IN_CALLS,
    ATTRIBUTE_BYTES_SENT,
    ATTRIBUTE_BYTES_RECEIVED,
    ATTRIBUTES,
};

static inline OTF2_LocationRef archive_location(uint32_t rank, uint32_t thread)
{
    return (uint64_t)thread << 32 | rank;
}

typedef void archive_filler(OTF2_Archive *archive, void *context);

/* Creates an archive in `folder`, calls `fill`, and closes it. The first error within libotf2 ends
 * `fill` on the spot and leaks the archive: after a failed write, libotf2 3.0 uses freed memory.
 * So `fill` need not check each call. `longest_list` bounds the items of any one definition. */
int archive_write(const char *folder, size_t longest_list, archive_filler *fill, void *context,
                  struct error *error);

/* libotf2 can also lose the end of a file without a word. This fails if it did. */
int archive_check_file(const char *path, struct error *error);

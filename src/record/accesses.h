/* The details of one-sided calls and of MPI-IO. They leave the totals alone, and return whether the
 * record was written: it is not if the window or file is RESOURCE_NONE. */
#pragma once

#include "log/resources.h"
#include "record/details.h"

struct window_detail {
    enum window_action action;
    uint32_t window;
    uint32_t peer; /* a rank, PEER_ALL, or the number of a group */
    uint64_t sent, received;
    uint64_t request; /* or 0 */
};

struct file_detail {
    enum file_action action;
    uint32_t file;
    unsigned flags; /* of enum access_flag */
    int64_t offset;
    uint64_t asked, result; /* bytes; the result of a seek is a position */
    uint64_t request;       /* or 0 */
};

bool detail_window(struct recorder *recorder, const struct window_detail *detail);
bool detail_file(struct recorder *recorder, const struct file_detail *detail);

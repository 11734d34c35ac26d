/* The OTF2 records of one window. An end is written only if its beginning was. */
#pragma once

#include "export/otf2/transfers.h"
#include "log/resources.h"

/* In a detail's flags: the other members' parts of this collective are not in the trace. */
enum { RMA_ALONE = 1 };

static inline bool rma_is_collective(const struct detail *detail)
{
    return window_action_is_collective(detail->action);
}

static inline bool rma_is_transfer(const struct detail *detail)
{
    return detail->action <= WINDOW_GET;
}

/* Whether its peer is a rank of the window. */
static inline bool rma_has_target(const struct detail *detail)
{
    return rma_is_transfer(detail) || (detail->action >= WINDOW_LOCK_EXCLUSIVE &&
                                       detail->action <= WINDOW_SYNC && detail->peer != PEER_ALL);
}

struct rma_window;

struct rma_window *rma_open(const resource_list *resources, uint32_t number);

/* What belongs just after the call's Enter, and just before its Leave. */
void rma_write_entry(struct rma_window *window, struct scribe *scribe, const struct detail *detail);
void rma_write_return(struct rma_window *window, struct scribe *scribe,
                      const struct detail *detail);

/* Abandons whatever is under way. */
void rma_abandon(struct rma_window *window, struct scribe *scribe);
void rma_close(struct rma_window *window);

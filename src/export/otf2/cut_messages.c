/* Which messages and collectives lie wholly in a cut.
 *
 * By MPI's rule of order, the n-th send on a channel meets its n-th receive, and the members of a
 * communicator post its collectives in one order. So each rank can say alone which of its turns on
 * a channel are whole, and a turn is kept if all that share the channel say so. Memory is that of
 * one rank's operations in the cut, for each thread at work. */
#include "base/map.h"
#include "base/memory.h"
#include "export/otf2/cut.h"
#include "export/otf2/messages.h"
#include "export/workers.h"

#define NONE UINT32_MAX

struct turn_range {
    uint64_t first, end;
};

typedef VECTOR(struct turn_range) turn_ranges;

/* Ranks are those of the world. Collectives have NONE for them, except on MPI_COMM_SELF. */
struct channel_key {
    uint32_t comm, sender, receiver, tag;
};

struct channel {
    turn_ranges whole; /* on all the sides that have been seen */
    uint32_t sides;
};

/* One rank's side of a channel, in the rank's own numbers. */
enum side_kind {
    SIDE_SEND = CHANNEL_SEND,
    SIDE_RECEIVE = CHANNEL_RECEIVE,
    SIDE_COLLECTIVE = CHANNEL_COLLECTIVE
};

struct side_key {
    uint32_t kind, comm, peer, tag;
};

struct side {
    uint64_t earlier; /* turns that were posted before the cut */
    uint64_t turns;
    bool has_gaps; /* the limits left out some of its turns among the others */
    turn_ranges whole;
    const struct channel *channel;
    size_t next_range; /* of the channel's */
};

/* Where a detail is: its thread, and its number among that thread's. */
struct detail_place {
    uint64_t thread : 16, number : 48;
};

struct operation {
    struct detail_place posted, completed;
    uint32_t side; /* NONE if it was cancelled, or is a receive that never ended */
    bool is_whole;
};

/* A request under way. One that was posted before the cut has no operation. */
struct pending {
    size_t operation;
    uint32_t side;
};

struct lane {
    struct step_reader reader;
    const struct step *step;
    uint64_t details;
};

struct scan {
    const struct rank_log *log;
    struct tick_span span;
    struct intern side_keys;
    VECTOR(struct side) sides;
    VECTOR(struct operation) operations; /* in the order of posting */
    struct map pending;
    bool lost_count; /* records are missing, so later turns are not known */
};

static const rank_ranges *peers_of(const struct rank_log *log, uint32_t comm)
{
    const struct comm_info *info = &log->comms.items[comm];

    return info->remote_members.count ? &info->remote_members : &info->members;
}

static uint32_t count_ranks(const rank_ranges *ranges)
{
    uint32_t count = 0;

    vector_each (range, ranges)
        count += range->count;
    return count;
}

/* NONE if there is no such peer. */
static uint32_t world_rank(const struct rank_log *log, uint32_t comm, uint32_t peer)
{
    if (comm == COMM_WORLD)
        return peer < log->process.ranks ? peer : NONE;
    if (comm == COMM_SELF)
        return peer == 0 ? log->process.rank : NONE;
    vector_each (range, peers_of(log, comm)) {
        if (peer < range->count)
            return range->first + peer * (uint32_t)range->stride;
        peer -= range->count;
    }
    return NONE;
}

static uint32_t find_side(struct scan *scan, enum side_kind kind, const struct detail *detail)
{
    struct side_key key = {.kind = kind, .comm = detail->comm};

    if (!messages_know_comm(scan->log, detail))
        return NONE;
    if (kind != SIDE_COLLECTIVE)
        key = (struct side_key){kind, detail->comm, detail->peer, detail->tag};

    uint32_t number = intern_find(&scan->side_keys, &key, sizeof key);

    if (number != INTERN_NONE)
        return number;
    if (kind != SIDE_COLLECTIVE && world_rank(scan->log, key.comm, key.peer) == NONE)
        return NONE;
    vector_add(&scan->sides);
    return intern_add(&scan->side_keys, &key, sizeof key);
}

static bool is_inside(const struct scan *scan, const struct step *step)
{
    return tick_span_holds(scan->span, step) && !scan->lost_count;
}

static void settle(struct scan *scan, const struct pending *pending, uint32_t side)
{
    if (pending->operation != SIZE_MAX)
        scan->operations.items[pending->operation].side = side;
    else if (side != NONE)
        scan->sides.items[side].earlier++;
}

/* A `request` of 0 is an operation that ends in the same call. */
static void post(struct scan *scan, const struct step *step, struct detail_place place,
                 uint32_t side, uint64_t request)
{
    struct pending pending = {SIZE_MAX, side};

    if (step->at > scan->span.to)
        return;
    if (step->at >= scan->span.from) {
        pending.operation = scan->operations.count;
        *vector_add(&scan->operations) = (struct operation){
            place, place, side, !request && side != NONE && is_inside(scan, step)};
    }
    if (!request) {
        settle(scan, &pending, side);
        return;
    }
    free(map_remove(&scan->pending, request, 0));
    map_set(&scan->pending, request, 0, mem_copy(&pending, sizeof pending));
}

static void complete(struct scan *scan, const struct step *step, struct detail_place place,
                     const struct detail *detail)
{
    struct pending *pending = map_remove(&scan->pending, detail->request, 0);

    if (!pending)
        return;

    uint32_t side = detail->op == OP_RECEIVE_DONE      ? find_side(scan, SIDE_RECEIVE, detail)
                    : detail->op == OP_COLLECTIVE_DONE ? find_side(scan, SIDE_COLLECTIVE, detail)
                    : detail->op == OP_SEND_DONE       ? pending->side
                                                       : NONE;

    settle(scan, pending, side);
    if (pending->operation != SIZE_MAX) {
        struct operation *operation = &scan->operations.items[pending->operation];

        operation->completed = place;
        operation->is_whole = is_inside(scan, step) && (side != NONE || detail->op == OP_CANCELLED);
    }
    free(pending);
}

static void scan_detail(struct scan *scan, const struct step *step, struct detail_place place,
                        const struct detail *detail)
{
    switch (detail->op) {
    case OP_SEND:
    case OP_SEND_POSTED:
        post(scan, step, place, find_side(scan, SIDE_SEND, detail), detail->request);
        break;
    case OP_RECEIVE:
        post(scan, step, place, find_side(scan, SIDE_RECEIVE, detail), 0);
        break;
    case OP_COLLECTIVE:
        post(scan, step, place, find_side(scan, SIDE_COLLECTIVE, detail), 0);
        break;
    case OP_RECEIVE_POSTED:
    case OP_COLLECTIVE_POSTED:
        post(scan, step, place, NONE, detail->request);
        break;
    case OP_SEND_DONE:
    case OP_RECEIVE_DONE:
    case OP_COLLECTIVE_DONE:
    case OP_CANCELLED:
        complete(scan, step, place, detail);
        break;
    default:
        break;
    }
}

static struct lane *earliest(struct lane *lanes, size_t count)
{
    struct lane *found = NULL;

    for (struct lane *lane = lanes; lane < lanes + count; lane++)
        if (lane->step && (!found || lane->step->at < found->step->at))
            found = lane;
    return found;
}

/* Beyond the cut it reads on while requests are open: a receive takes its turn when it is posted,
 * but names its channel only when it ends. */
static void scan_threads(struct scan *scan)
{
    size_t count = scan->log->threads.count;
    struct lane *lanes = mem_array(count, sizeof *lanes), *lane;

    for (size_t i = 0; i < count; i++) {
        step_reader_open(&lanes[i].reader, scan->log, &scan->log->threads.items[i]);
        lanes[i].step = step_reader_next(&lanes[i].reader);
    }
    while ((lane = earliest(lanes, count)) &&
           (lane->step->at <= scan->span.to || scan->pending.count)) {
        scan->lost_count |= lane->step->after_loss;
        vector_each (detail, &lane->step->details)
            scan_detail(scan, lane->step, (struct detail_place){lane - lanes, lane->details++},
                        detail);
        lane->step = step_reader_next(&lane->reader);
    }
    for (size_t i = 0; i < count; i++)
        step_reader_close(&lanes[i].reader);
    free(lanes);
}

static void add_left_out_turns(struct scan *scan, const struct ledger *ledger)
{
    vector_each (item, &ledger->channels) {
        const struct ledger_channel *channel = *item;
        struct detail name = {.comm = channel->comm, .peer = channel->peer, .tag = channel->tag};
        uint32_t side = find_side(scan, (enum side_kind)channel->kind, &name);

        if (side != NONE) {
            scan->sides.items[side].earlier += channel->before;
            scan->sides.items[side].has_gaps |= channel->among > 0;
        }
    }
}

static void scan_open(struct scan *scan, const struct rank_log *log, struct tick_span span)
{
    *scan = (struct scan){.log = log, .span = span};
    vector_each (thread, &log->threads)
        add_left_out_turns(scan, &thread->ledger);
    scan_threads(scan);

    /* A send that never ended has still been sent. */
    map_each (entry, &scan->pending) {
        const struct pending *pending = entry->value;

        settle(scan, pending, pending->side);
    }
}

static void scan_close(struct scan *scan)
{
    vector_each (side, &scan->sides)
        vector_free(&side->whole);
    vector_free(&scan->sides);
    vector_free(&scan->operations);
    intern_free(&scan->side_keys);
    map_free(&scan->pending, free);
}

static const struct side_key *key_of(const struct scan *scan, const struct side *side)
{
    return (const void *)intern_text(&scan->side_keys, (uint32_t)(side - scan->sides.items));
}

/* `comms` has the run's number for each of the rank's. */
static struct channel_key channel_of(const struct scan *scan, const struct side *side,
                                     const uint32_t *comms)
{
    const struct side_key *key = key_of(scan, side);
    uint32_t comm = key->comm <= COMM_SELF ? key->comm : comms[key->comm];
    uint32_t own = scan->log->process.rank, peer = world_rank(scan->log, key->comm, key->peer);

    if (key->kind == SIDE_COLLECTIVE)
        return (struct channel_key){comm, comm == COMM_SELF ? own : NONE, NONE, NONE};
    return key->kind == SIDE_SEND ? (struct channel_key){comm, own, peer, key->tag}
                                  : (struct channel_key){comm, peer, own, key->tag};
}

static uint32_t sides_needed(const struct rank_log *log, const struct side_key *key)
{
    if (key->kind != SIDE_COLLECTIVE)
        return 2;
    if (key->comm <= COMM_SELF)
        return key->comm == COMM_SELF ? 1 : log->process.ranks;
    return count_ranks(&log->comms.items[key->comm].members) +
           count_ranks(&log->comms.items[key->comm].remote_members);
}

static void add_turns(turn_ranges *ranges, uint64_t first, uint64_t end)
{
    if (ranges->count && ranges->items[ranges->count - 1].end == first)
        ranges->items[ranges->count - 1].end = end;
    else if (first < end)
        vector_push(ranges, (struct turn_range){first, end});
}

static void join_channel(struct channel *channel, turn_ranges *own)
{
    turn_ranges both = {0};

    if (!channel->sides++) {
        channel->whole = *own;
        *own = both;
        return;
    }
    for (size_t i = 0, j = 0; i < own->count && j < channel->whole.count;) {
        struct turn_range one = own->items[i], other = channel->whole.items[j];

        if (max_of(one.first, other.first) < min_of(one.end, other.end))
            add_turns(&both, max_of(one.first, other.first), min_of(one.end, other.end));
        i += one.end <= other.end;
        j += other.end <= one.end;
    }
    vector_free(&channel->whole);
    channel->whole = both;
}

static void share_turns(struct cut *cut, struct scan *scan)
{
    vector_each (operation, &scan->operations) {
        if (operation->side == NONE)
            continue;

        struct side *side = &scan->sides.items[operation->side];
        uint64_t turn = side->earlier + side->turns++;

        if (operation->is_whole)
            add_turns(&side->whole, turn, turn + 1);
    }
    pthread_mutex_lock(&cut->lock);

    uint32_t *comms = run_comms_add(&cut->comms, scan->log);

    vector_each (side, &scan->sides) {
        if (!side->whole.count || side->has_gaps ||
            !omissions_allow_counting(&cut->run->omissions, scan->log, key_of(scan, side)->kind))
            continue;

        struct channel_key key = channel_of(scan, side, comms);
        uint32_t number = intern_add(&cut->channel_keys, &key, sizeof key);

        vector_extend(&cut->channels, (size_t)number + 1);
        join_channel(&cut->channels.items[number], &side->whole);
    }
    pthread_mutex_unlock(&cut->lock);
    free(comms);
}

struct matcher {
    struct cut *cut;
    struct progress *progress;
};

static int match_rank(void *context, size_t number, struct error *error)
{
    const struct matcher *matcher = context;
    struct cut *cut = matcher->cut;
    const struct run_rank *rank = run_find_rank(cut->run, cut->ranks.items[number]);
    struct rank_log log;
    struct scan scan;

    if (run_open_log(cut->run, rank, &log, error) != 0)
        return -1;
    scan_open(&scan, &log, cut->spans[rank->node]);
    share_turns(cut, &scan);
    scan_close(&scan);
    rank_log_close(&log);
    progress_add(matcher->progress, 1);
    return 0;
}

int cut_match(struct cut *cut, unsigned threads, struct progress *progress, struct error *error)
{
    struct matcher matcher = {cut, progress};
    struct workers workers;

    run_comms_open(&cut->comms, cut->run->first.ranks);
    progress_stage(progress, "matching messages", (double)cut->ranks.count);
    workers_start(&workers, threads, match_rank, &matcher, cut->ranks.count);
    return workers_finish(&workers, error);
}

void cut_forget_matches(struct cut *cut)
{
    vector_each (channel, &cut->channels)
        vector_free(&channel->whole);
    vector_free(&cut->channels);
    intern_free(&cut->channel_keys);
    run_comms_close(&cut->comms);
}

static void find_channels(struct cut *cut, struct scan *scan)
{
    pthread_mutex_lock(&cut->lock);

    uint32_t *comms = run_comms_add(&cut->comms, scan->log);

    pthread_mutex_unlock(&cut->lock);
    vector_each (side, &scan->sides) {
        struct channel_key key = channel_of(scan, side, comms);
        uint32_t number = intern_find(&cut->channel_keys, &key, sizeof key);

        if (number != INTERN_NONE &&
            cut->channels.items[number].sides == sides_needed(scan->log, key_of(scan, side)))
            side->channel = &cut->channels.items[number];
    }
    free(comms);
}

static bool next_turn_is_kept(struct side *side)
{
    uint64_t turn = side->earlier + side->turns++;

    if (!side->channel)
        return false;

    const turn_ranges *whole = &side->channel->whole;

    while (side->next_range < whole->count && whole->items[side->next_range].end <= turn)
        side->next_range++;
    return side->next_range < whole->count && whole->items[side->next_range].first <= turn;
}

static void keep(struct cut_filter *filter, struct detail_place place)
{
    struct kept_details *kept = &filter->threads.items[place.thread];
    uint64_t number = place.number;

    vector_extend(&kept->bits, number / 8 + 1);
    kept->bits.items[number / 8] |= 1U << number % 8;
}

void cut_filter_open(struct cut_filter *filter, struct cut *cut, const struct rank_log *log,
                     struct tick_span span)
{
    struct scan scan;

    *filter = (struct cut_filter){.cut = cut, .log = log, .span = span};
    vector_extend(&filter->threads, log->threads.count);
    vector_extend(&filter->peers, log->comms.count);
    scan_open(&scan, log, span);
    find_channels(cut, &scan);
    vector_each (operation, &scan.operations) {
        if (operation->side == NONE ? operation->is_whole
                                    : next_turn_is_kept(&scan.sides.items[operation->side])) {
            keep(filter, operation->posted);
            keep(filter, operation->completed);
        }
    }
    scan_close(&scan);
}

static uint32_t *renumber_peers(const struct cut *cut, const rank_ranges *peers)
{
    uint32_t *numbers = mem_array(count_ranks(peers), sizeof *numbers), *next = numbers, kept = 0;

    vector_each (range, peers) {
        for (uint32_t i = 0; i < range->count; i++) {
            *next++ = kept;
            kept += cut_has(cut, range->first + i * (uint32_t)range->stride);
        }
    }
    return numbers;
}

/* A kept message has a peer that exists. A kept collective has all its members, and so its root. */
static uint32_t new_peer(struct cut_filter *filter, const struct detail *detail)
{
    if (detail->comm <= COMM_SELF)
        return detail->comm == COMM_SELF ? 0 : filter->cut->numbers[detail->peer];

    uint32_t **peers = &filter->peers.items[detail->comm];

    if (!*peers)
        *peers = renumber_peers(filter->cut, peers_of(filter->log, detail->comm));
    return (*peers)[detail->peer];
}

void cut_filter_step(struct cut_filter *filter, size_t thread, const struct step *step)
{
    struct kept_details *kept = &filter->threads.items[thread];
    bool is_whole = tick_span_holds(filter->span, step);

    filter->details.count = 0;
    vector_each (detail, &step->details) {
        uint64_t number = kept->passed++;
        bool is_marked =
            number / 8 < kept->bits.count && kept->bits.items[number / 8] >> number % 8 & 1;

        if (!is_whole || !(is_marked || detail->op == OP_FLUSH || detail->op == OP_BYTES))
            continue;

        struct detail *copy = vector_add(&filter->details);

        *copy = *detail;
        if (detail->op >= OP_SEND)
            copy->peer = new_peer(filter, detail);
    }
}

void cut_filter_close(struct cut_filter *filter)
{
    vector_each (thread, &filter->threads)
        vector_free(&thread->bits);
    vector_each (peers, &filter->peers)
        free(*peers);
    vector_free(&filter->threads);
    vector_free(&filter->peers);
    vector_free(&filter->details);
}

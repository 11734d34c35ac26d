#include "export/otf2/events.h"

#include "base/memory.h"
#include "export/otf2/messages.h"
#include "export/otf2/samples.h"

#define NO_REGION OTF2_UNDEFINED_REGION

struct job {
    const struct rank_log *log;
    const struct events_target *target;
    struct cut_filter filter;
    struct local_rank *local;
};

struct converter {
    struct job *job;
    const struct rank_log *log;
    const struct thread_log *thread;
    OTF2_EvtWriter *writer;
    OTF2_AttributeList *attributes;
    struct samples samples;
    bool sample_is_due; /* the region that ended last had counts */
    bool paused;
    uint64_t now;

    /* Local numbers, by the ledger's. */
    uint32_t *regions[LOCAL_KINDS], *site_places;
    VECTOR(uint32_t) open_phases;

    struct step_reader steps;
    struct step_scout scout;
    uint64_t position;
};

static void index_regions(struct converter *converter, const struct local_thread *local)
{
    const struct ledger *ledger = &converter->thread->ledger;
    const size_t counts[LOCAL_KINDS] = {[LOCAL_SITE] = ledger->sites.count,
                                        [LOCAL_GAP] = ledger->edges.count,
                                        [LOCAL_PHASE] = ledger->phases.count,
                                        [LOCAL_TAIL] = 1};
    uint32_t places = 0;

    for (int kind = 0; kind < LOCAL_KINDS; kind++) {
        converter->regions[kind] = mem_array(counts[kind], sizeof(uint32_t));
        for (size_t i = 0; i < counts[kind]; i++)
            converter->regions[kind][i] = NO_REGION;
    }
    converter->site_places = mem_array(ledger->sites.count, sizeof(uint32_t));
    for (uint32_t number = 0; number < local->regions.count; number++) {
        const struct local_region *region = &local->regions.items[number];

        converter->regions[region->kind][region->kind == LOCAL_TAIL ? 0 : region->index] = number;
        if (region->kind == LOCAL_SITE)
            converter->site_places[region->index] = places++;
    }
}

/* A region with counts has a Metric record before its Enter and before its Leave, and so has
 * whatever is entered next. Where only time passed, there is none. */
ALWAYS_INLINE void enter(struct converter *converter, uint32_t region, uint64_t time,
                         bool has_counts)
{
    if (has_counts || converter->sample_is_due)
        samples_write(&converter->samples, converter->writer, time);
    OTF2_EvtWriter_Enter(converter->writer, converter->attributes, time, region);
}

ALWAYS_INLINE void leave(struct converter *converter, uint32_t region, uint64_t time,
                         bool has_counts)
{
    if (has_counts)
        samples_write(&converter->samples, converter->writer, time);
    OTF2_EvtWriter_Leave(converter->writer, converter->attributes, time, region);
    converter->sample_is_due = has_counts;
    converter->now = time;
}

static void set_paused(struct converter *converter, bool paused, uint64_t time)
{
    if (converter->paused != paused)
        OTF2_EvtWriter_MeasurementOnOff(converter->writer, NULL, time,
                                        paused ? OTF2_MEASUREMENT_OFF : OTF2_MEASUREMENT_ON);
    converter->paused = paused;
}

static bool is_pause(const struct converter *converter, const struct step *call)
{
    if (call && call->kind == STEP_LEFT_OUT)
        return call->number != OMIT_CALLS;
    return call && converter->thread->ledger.edges.items[call->number]->from == SITE_PAUSE;
}

ALWAYS_INLINE void write_gap(struct converter *converter, const struct step *step)
{
    const struct step *call = step_scout_next_call(&converter->scout, step, converter->position);
    uint32_t region = !call ? converter->regions[LOCAL_TAIL][0]
                      : likely(call->kind == STEP_CALL)
                          ? converter->regions[LOCAL_GAP][call->number]
                          : NO_REGION;
    bool is_empty = step->at == step->gap_start && !step->has_gap_counts && step != call;

    if (region == NO_REGION && is_pause(converter, call))
        set_paused(converter, true, step->gap_start);
    if (region != NO_REGION && !is_empty)
        enter(converter, region, step->gap_start, step->has_gap_counts);
    if (step->has_gap_counts)
        samples_add(&converter->samples, step->gap_slots);
    if (region != NO_REGION && !is_empty)
        leave(converter, region, step->at, step->has_gap_counts);
    converter->sample_is_due |= step->has_gap_counts;
    converter->now = step->at;
}

/* Returns the call's region. */
ALWAYS_INLINE uint32_t enter_call(struct converter *converter, uint32_t edge, uint64_t time,
                                  bool has_counts)
{
    uint32_t site = converter->thread->ledger.edges.items[edge]->to;

    OTF2_AttributeList_AddSourceCodeLocationRef(converter->attributes, ATTRIBUTE_SITE,
                                                converter->site_places[site]);
    enter(converter, converter->regions[LOCAL_SITE][site], time, has_counts);
    return converter->regions[LOCAL_SITE][site];
}

/* A fold is one block for each of its sites, side by side, each as long as its polls and the gaps
 * before them. */
static void write_fold(struct converter *converter, const struct step *step)
{
    uint64_t time = step->at;

    for (unsigned i = 0; i < step->poll_sites; i++) {
        const struct folded_polls *polls = &step->polls[i];
        bool is_last = i + 1 == step->poll_sites;
        uint64_t length = min_of(polls->call_ticks + polls->gap_ticks, step->left_at - time);

        OTF2_AttributeList_AddUint64(converter->attributes, ATTRIBUTE_CALLS, polls->calls);
        OTF2_AttributeList_AddDouble(converter->attributes, ATTRIBUTE_SECONDS_IN_CALLS,
                                     (double)polls->call_ticks / converter->log->ticks_per_second);

        uint32_t region = enter_call(converter, polls->edge, time, i == 0 && step->has_call_counts);

        time = is_last ? step->left_at : time + length;
        if (is_last && step->has_call_counts)
            samples_add(&converter->samples, step->call_slots);
        leave(converter, region, time, is_last && step->has_call_counts);
    }
}

ALWAYS_INLINE void write_call(struct converter *converter, const struct step *step,
                              const struct detail *details, size_t count)
{
    set_paused(converter, false, step->at);
    if (step->poll_sites) {
        write_fold(converter, step);
        return;
    }

    uint32_t region = enter_call(converter, step->number, step->at, step->has_call_counts);

    if (count)
        messages_write(converter->writer, converter->log, step, details, count,
                       converter->attributes);
    if (step->has_call_counts)
        samples_add(&converter->samples, step->call_slots);
    leave(converter, region, step->left_at, step->has_call_counts);
}

static void end_phases(struct converter *converter, size_t most)
{
    for (; most && converter->open_phases.count; most--)
        leave(converter, converter->open_phases.items[--converter->open_phases.count],
              converter->now, converter->sample_is_due);
}

static void write_mark(struct converter *converter, const struct step *step)
{
    if (step->kind == STEP_BEGIN) {
        vector_push(&converter->open_phases, converter->regions[LOCAL_PHASE][step->number]);
        enter(converter, converter->regions[LOCAL_PHASE][step->number], step->at, false);
    } else if (step->kind == STEP_END) {
        end_phases(converter, 1);
    } else if (step_ends_records(step)) {
        end_phases(converter, SIZE_MAX);
    } else if (step->kind == STEP_LEFT_OUT && step->number == OMIT_START) {
        set_paused(converter, false, step->at);
    }
}

ALWAYS_INLINE void write_step(struct converter *converter, const struct step *step,
                              const struct detail *details, size_t count)
{
    /* Which user regions ended in the records that were lost cannot be known. */
    if (unlikely(step->after_loss))
        end_phases(converter, SIZE_MAX);
    write_gap(converter, step);
    if (likely(step->kind == STEP_CALL))
        write_call(converter, step, details, count);
    else
        write_mark(converter, step);
}

static const struct step *next_step(struct converter *converter)
{
    struct progress *progress = converter->job->target->progress;
    size_t chunks = converter->steps.next_chunk;
    const struct step *step = step_reader_next(&converter->steps);

    converter->position++;
    if (unlikely(converter->steps.next_chunk != chunks) && progress) {
        size_t most = converter->thread->chunks.count + 1;
        size_t more = min_of(converter->steps.next_chunk, most) - min_of(chunks, most);

        progress_add(progress, (double)more / (double)(most * converter->log->threads.count));
    }
    return step;
}

static void write_all_steps(struct converter *converter)
{
    for (const struct step *step; (step = next_step(converter));)
        write_step(converter, step, step->details.items, step->details.count);
}

static const struct step *next_filtered_step(struct converter *converter)
{
    const struct step *step = next_step(converter);

    if (step)
        cut_filter_step(&converter->job->filter, converter->thread - converter->log->threads.items,
                        step);
    return step;
}

/* Returns the first step that reaches into the cut, after entering the user regions around it. */
static const struct step *skip_to(struct converter *converter, uint64_t from)
{
    const struct step *step;

    while ((step = next_filtered_step(converter)) && step->at < from && step->left_at <= from) {
        if (step->after_loss || step_ends_records(step))
            converter->open_phases.count = 0;
        if (step->kind == STEP_BEGIN)
            vector_push(&converter->open_phases, converter->regions[LOCAL_PHASE][step->number]);
        else if (step->kind == STEP_END && converter->open_phases.count)
            converter->open_phases.count--;
    }
    if (!step)
        converter->open_phases.count = 0;
    vector_each (phase, &converter->open_phases)
        enter(converter, *phase, converter->now, false);
    return step;
}

/* Of a region that is cut, neither the counts nor the number of polls inside the cut are known. So
 * counting starts at the first boundary, and ends at the last. */
static void write_cut_step(struct converter *converter, const struct step *step,
                           struct tick_span span)
{
    const struct cut_filter *filter = &converter->job->filter;
    struct step *part = mem_copy(step, sizeof *step);

    part->gap_start = max_of(step->gap_start, span.from);
    part->at = min_of(max_of(step->at, span.from), span.to);
    part->left_at = min_of(step->left_at, span.to);
    if (part->gap_start != step->gap_start || part->at != step->at)
        part->has_gap_counts = false;
    if (part->at != step->at || part->left_at != step->left_at) {
        part->has_call_counts = false;
        part->poll_sites = 0;
    }
    if (step->gap_start < span.from)
        converter->samples.written_at = step->at < span.from ? part->left_at : part->at;
    if (step->after_loss)
        end_phases(converter, SIZE_MAX);
    if (step->at > span.from || step->gap_start >= span.from)
        write_gap(converter, part);
    if (step->at < span.to && step->kind == STEP_CALL)
        write_call(converter, part, filter->details.items, filter->details.count);
    else if (step->at < span.to)
        write_mark(converter, part);
    free(part);
}

static void write_steps_in_cut(struct converter *converter)
{
    const struct cut_filter *filter = &converter->job->filter;
    const struct tick_span span = filter->span;

    converter->samples.written_at = max_of(converter->samples.written_at, span.from);
    for (const struct step *step = skip_to(converter, span.from); step && step->gap_start < span.to;
         step = next_filtered_step(converter)) {
        if (step->gap_start >= span.from && tick_span_holds(span, step))
            write_step(converter, step, filter->details.items, filter->details.count);
        else
            write_cut_step(converter, step, span);
    }
}

/* The command's words are the thread's only strings. */
static void write_program_begin(const struct converter *converter)
{
    uint32_t words = (uint32_t)converter->log->process.command.count;
    OTF2_StringRef *strings = mem_array(words + 1, sizeof *strings);

    for (uint32_t i = 0; i < words; i++)
        strings[i] = i;
    OTF2_EvtWriter_ProgramBegin(converter->writer, NULL, converter->now,
                                words ? 0 : OTF2_UNDEFINED_STRING, words - (words > 0),
                                strings + 1);
    free(strings);
}

static void write_steps(struct converter *converter)
{
    bool is_main = converter->thread->number == 0;

    if (is_main)
        write_program_begin(converter);
    if (converter->job->target->cut)
        write_steps_in_cut(converter);
    else
        write_all_steps(converter);
    end_phases(converter, SIZE_MAX);
    if (is_main)
        OTF2_EvtWriter_ProgramEnd(converter->writer, NULL, converter->now, OTF2_UNDEFINED_INT64);
}

static void convert_thread(OTF2_Archive *archive, struct job *job, const struct thread_log *thread)
{
    const struct rank_log *log = job->log;
    const struct tick_span span = job->target->span;
    struct local_thread *local = vector_add(&job->local->threads);
    struct converter *converter = mem_new(struct converter);

    local_thread_number_regions(local, thread);
    converter->job = job;
    converter->log = log;
    converter->thread = thread;
    converter->writer =
        OTF2_Archive_GetEvtWriter(archive, archive_location(job->target->number, thread->number));
    converter->attributes = OTF2_AttributeList_New();
    converter->now = local->first_ticks =
        min_of(max_of(thread->ledger.thread->started_at, span.from), span.to);
    index_regions(converter, local);
    samples_open(&converter->samples, log, thread);
    step_reader_open(&converter->steps, log, thread);
    step_scout_open(&converter->scout, log, thread);

    write_steps(converter);

    local->last_ticks = converter->now;
    job->local->lost_records |= converter->steps.damaged;
    OTF2_EvtWriter_GetNumberOfEvents(converter->writer, &local->events);
    OTF2_Archive_CloseEvtWriter(archive, converter->writer);
    OTF2_AttributeList_Delete(converter->attributes);
    step_reader_close(&converter->steps);
    step_reader_close(&converter->scout.reader);
    samples_close(&converter->samples);
    for (int kind = 0; kind < LOCAL_KINDS; kind++)
        free(converter->regions[kind]);
    free(converter->site_places);
    vector_free(&converter->open_phases);
    free(converter);
}

static void fill_archive(OTF2_Archive *archive, void *context)
{
    struct job *job = context;

    OTF2_Archive_OpenEvtFiles(archive);
    vector_each (thread, &job->log->threads)
        convert_thread(archive, job, thread);
    OTF2_Archive_CloseEvtFiles(archive);
}

static char *path_of(const struct events_target *target, const struct local_thread *thread)
{
    return archive_path(target->folder, archive_location(target->number, thread->number), "evt");
}

int events_convert(const struct rank_log *log, const struct events_target *target,
                   struct local_rank *local, struct error *error)
{
    struct job job = {.log = log, .target = target, .local = local};

    *local = (struct local_rank){0};
    if (target->cut)
        cut_filter_open(&job.filter, target->cut, log, target->span);

    int result = archive_write_locations(target->folder, 0, fill_archive, &job, error);

    vector_each (thread, &local->threads)
        if (result == 0)
            result = archive_check_file(path_of(target, thread), error);
    vector_each (thread, &local->threads)
        if (result != 0)
            archive_discard_file(path_of(target, thread));
    cut_filter_close(&job.filter);
    return result;
}

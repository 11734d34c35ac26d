#include "counter/plan.h"

#include <errno.h>
#include <string.h>

#include "base/memory.h"
#include "counter/diagnose.h"
#include "counter/sentinel.h"

struct planner {
    struct plan *plan;
    const struct plan_options *options;
    bool exclude_kernel; /* the kernel's own work may not be counted */
    int sentinel_failure;
};

/* Returns -ETIME for a group that opens but is not put on the counters. */
static int try_group(const struct kernel *kernel, const struct perf_event_attr *members,
                     unsigned count)
{
    struct group_reading reading = {0};
    struct group group;
    int failure = group_open(&group, kernel, members, count);

    for (int attempt = 0; attempt < 16 && !failure && !reading.running_ns; attempt++)
        failure = group_read(&group, &reading);
    group_close(&group);
    return failure ? failure : reading.running_ns ? 0 : -ETIME;
}

static bool is_refusal(int failure)
{
    return failure == -EACCES || failure == -EPERM;
}

static void plan_sentinel(struct planner *planner)
{
    struct plan *plan = planner->plan;
    int failure = sentinel_verify(plan->kernel, false);

    if (is_refusal(failure)) {
        planner->exclude_kernel = true;
        failure = sentinel_verify(plan->kernel, true);
    }

    struct event_code code = {.attr = sentinel_attr(planner->exclude_kernel)};

    planner->sentinel_failure = failure;
    slot_set_add(&plan->fault_slots, SLOT_FAULTS);
    if (!failure) {
        plan->quiet.members[plan->quiet.count] = code.attr;
        plan->quiet.slots[plan->quiet.count++] = SLOT_FAULTS;
        return;
    }

    char *cause =
        failure == -ENOTSUP
            ? mem_string("perf's page cannot be mapped, or does not show every change")
            : diagnose_open(failure, &code, planner->options->source, planner->options->procfs);

    list_add_once(&plan->notices,
                  "each MPI call costs several system calls to read page faults and CPU time: %s",
                  cause);
    free(cause);
}

static bool is_software(const struct event_code *code, uint64_t config)
{
    return code->attr.type == PERF_TYPE_SOFTWARE && code->attr.config == config;
}

static bool counts_faults(const struct event_code *code)
{
    return is_software(code, PERF_COUNT_SW_PAGE_FAULTS) ||
           is_software(code, PERF_COUNT_SW_PAGE_FAULTS_MIN) ||
           is_software(code, PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

/* The three counts that every run has. Context switches come from getrusage, because perf shows
 * none to a user who may not count the kernel. */
static bool place_standard(const struct planner *planner, const struct event_code *code,
                           struct count_place *place)
{
    if (is_software(code, PERF_COUNT_SW_TASK_CLOCK) || is_software(code, PERF_COUNT_SW_CPU_CLOCK))
        *place = (struct count_place){.source = COUNT_CPU_TIME, .slot = SLOT_OFF_CPU};
    else if (is_software(code, PERF_COUNT_SW_CONTEXT_SWITCHES))
        *place = (struct count_place){.source = COUNT_SLOT, .slot = SLOT_SWITCHES};
    else if (is_software(code, PERF_COUNT_SW_PAGE_FAULTS) && !code->levels_given)
        *place = (struct count_place){
            .source = COUNT_SLOT,
            .slot = SLOT_FAULTS,
            .user_level_only = planner->exclude_kernel && !planner->sentinel_failure,
        };
    return place->source != COUNT_NONE;
}

/* Settles the privilege levels, and checks that the event counts on its own. */
static int try_alone(const struct planner *planner, struct event_code *code)
{
    const struct kernel *kernel = planner->plan->kernel;
    int failure = try_group(kernel, &code->attr, 1);

    /* Migrations happen in the kernel: at user level they would read 0, which is not the truth. */
    if (!is_refusal(failure) || code->levels_given ||
        is_software(code, PERF_COUNT_SW_CPU_MIGRATIONS))
        return failure;

    struct perf_event_attr user_level = code->attr;

    user_level.exclude_kernel = user_level.exclude_hv = 1;

    int second_failure = try_group(kernel, &user_level, 1);

    /* A PMU that cannot tell the levels apart says EINVAL, but the cause is the refusal. */
    if (second_failure == -EINVAL && !code->hardware)
        return failure;
    code->attr = user_level;
    return second_failure;
}

/* Arm lets a thread read a counter only if the event asked for that. */
static void ask_for_user_reads(const struct planner *planner, struct event_code *code)
{
    const struct pmu *core = pmu_find(&planner->options->source->pmus, "cpu");
    uint64_t config[PMU_CONFIG_WORDS] = {0};
    struct error ignored;

    if (core && pmu_has_term(core, "rdpmc") && pmu_encode(core, "rdpmc", config, &ignored) == 0)
        code->attr.config1 |= config[1];
}

/* For Intel's top-down events rdpmc gives packed fractions. Only read() gives counts. */
static bool needs_system_call(const struct event_code *code)
{
    return code->attr.type == PERF_TYPE_RAW && (code->attr.config & 0xf0ff) == 0x8000;
}

static int join(struct planner *planner, struct plan_group *group, const struct event_code *code,
                struct count_place *place)
{
    struct plan *plan = planner->plan;
    unsigned member = 0;

    while (member < group->count &&
           memcmp(&group->members[member], &code->attr, sizeof code->attr) != 0)
        member++;
    if (member == group->count) {
        if (member == GROUP_MAX_MEMBERS)
            return -E2BIG;
        group->members[member] = code->attr;

        int failure = member ? try_group(plan->kernel, group->members, member + 1) : 0;

        if (failure)
            return failure;
        group->slots[group->count++] = plan->layout.slot_count++;
        group->user_reads = group->user_reads && !needs_system_call(code);
    }
    *place = (struct count_place){
        .source = COUNT_SLOT,
        .slot = group->slots[member],
        .missed_slot = group->missed_slot,
        .user_level_only = code->attr.exclude_kernel && !code->levels_given,
    };
    if (counts_faults(code))
        slot_set_add(&plan->fault_slots, place->slot);
    return 0;
}

/* First fit. Hardware events that fit nowhere start another group, and the kernel takes turns among
 * the groups. All the other events share one group, which always runs. */
static int place_in_group(struct planner *planner, const struct event_code *code,
                          struct count_place *place)
{
    struct plan *plan = planner->plan;
    bool quiet = counts_faults(code) || is_software(code, PERF_COUNT_SW_CPU_MIGRATIONS);

    if (quiet && plan->quiet.count)
        return join(planner, &plan->quiet, code, place);
    vector_each (group, &plan->groups) {
        if (group->hardware != code->hardware)
            continue;

        int failure = join(planner, group, code, place);

        if (!failure || !code->hardware)
            return failure;
    }

    struct plan_group *group = vector_add(&plan->groups);

    group->hardware = code->hardware;
    group->user_reads = code->hardware && planner->options->user_reads;
    group->missed_slot = code->hardware ? plan->layout.slot_count++ : 0;
    return join(planner, group, code, place);
}

/* Returns why the event cannot be counted, or NULL. */
static char *plan_event(struct planner *planner, const char *name, struct count_place *place)
{
    const struct plan_options *options = planner->options;
    const struct definition *alias = catalog_find(options->catalog, DEFINITION_EVENT, name);
    struct error error = {"there is no such event"};
    struct event_code code;

    if (event_encode(options->source, alias ? alias->text : name, &code, &error) != EVENT_ENCODED)
        return mem_string(error.text);
    if (place_standard(planner, &code, place))
        return NULL;
    if (planner->plan->layout.slot_count + 2 > LAYOUT_MAX_SLOTS)
        return mem_printf("a run has room for %d events and groups; ask for fewer",
                          LAYOUT_MAX_SLOTS - SLOT_FIRST_FREE);
    if (code.hardware && options->user_reads)
        ask_for_user_reads(planner, &code);

    int failure = try_alone(planner, &code);

    if (!failure)
        failure = place_in_group(planner, &code, place);
    return failure ? diagnose_open(failure, &code, options->source, options->procfs) : NULL;
}

void plan_build(struct plan *plan, struct sheet *sheet, const struct plan_options *options)
{
    struct planner planner = {.plan = plan, .options = options};
    struct layout *layout = &plan->layout;

    *plan = (struct plan){.kernel = options->kernel,
                          .layout = {.sheet = *sheet, .slot_count = SLOT_FIRST_FREE}};
    *sheet = (struct sheet){0};
    plan_sentinel(&planner);
    vector_each (entry, &layout->sheet.entries) {
        struct count_place *place = vector_add(&layout->places);

        if (entry->kind == SHEET_EVENT)
            entry->reason = plan_event(&planner, entry->name, place);
        if (place->source == COUNT_CPU_TIME && !entry->unit)
            entry->unit = mem_string("ns");
    }
    sheet_spread_reasons(&layout->sheet);
}

void plan_free(struct plan *plan)
{
    layout_free(&plan->layout);
    vector_free(&plan->groups);
    list_free(&plan->notices);
}

/* Hardware counters, against a scripted kernel: a PMU with two counters of 48 bits. */
#include "unit.h"

#include <errno.h>
#include <unistd.h>

#include "counter/counters.h"

enum { COUNTERS = 2, WIDTH = 48, MAX_EVENTS = 64 };

static struct script {
    struct scripted_event {
        bool open;
        int leader;
        struct perf_event_attr attr;
        uint64_t value, enabled_ns, running_ns;
        struct perf_event_mmap_page page;
    } events[MAX_EVENTS];
    int open_failure, read_calls;
    bool refuses_kernel_level, never_runs;
    int interrupt_after; /* that many counter reads, the kernel rewrites the first page */
} script;

static int members_of(int leader)
{
    int count = 0;

    for (int i = 0; i < MAX_EVENTS; i++)
        count += script.events[i].open && script.events[i].leader == leader;
    return count;
}

static int script_open(const struct perf_event_attr *attr, int leader)
{
    int number = 0;

    if (script.open_failure)
        return script.open_failure;
    if (script.refuses_kernel_level && !attr->exclude_kernel)
        return -EACCES;
    if (attr->type == PERF_TYPE_SOFTWARE)
        return -ENOSYS;
    if (leader >= 0 && members_of(leader) == COUNTERS)
        return -EINVAL;
    while (script.events[number].open)
        number++;
    script.events[number] = (struct scripted_event){
        .open = true,
        .leader = leader < 0 ? number : leader,
        .attr = *attr,
        .enabled_ns = 1,
        .running_ns = !script.never_runs,
        .page = {.cap_user_rdpmc = 1, .pmc_width = WIDTH},
    };
    return number;
}

static int script_enable(int leader)
{
    return script.events[leader].attr.disabled ? 0 : -EINVAL;
}

static long script_read(int leader, void *buffer, size_t size)
{
    uint64_t *words = buffer;

    (void)size;
    script.read_calls++;
    words[0] = 0;
    words[1] = script.events[leader].enabled_ns;
    words[2] = script.events[leader].running_ns;
    for (int i = 0; i < MAX_EVENTS; i++)
        if (script.events[i].open && script.events[i].leader == leader)
            words[3 + words[0]++] = script.events[i].value;
    return (long)((3 + words[0]) * sizeof *words);
}

static void script_close(int number)
{
    script.events[number].open = false;
}

static const volatile struct perf_event_mmap_page *script_map(int number, size_t ring_pages)
{
    return ring_pages ? NULL : &script.events[number].page;
}

static void script_unmap(const volatile struct perf_event_mmap_page *page, size_t ring_pages)
{
    (void)page, (void)ring_pages;
}

/* The register holds what the page's offset lacks of the value, in WIDTH bits. */
static uint64_t script_read_counter(uint32_t number)
{
    struct scripted_event *event = &script.events[number];

    if (script.interrupt_after && !--script.interrupt_after) {
        script.events[0].page.lock += 2;
        script.events[0].page.offset += 12345;
        return 999;
    }
    return (event->value - (uint64_t)event->page.offset) & ((1ULL << WIDTH) - 1);
}

static struct thread_usage script_usage(void)
{
    return (struct thread_usage){0};
}

static const struct kernel scripted_kernel = {script_open,         script_enable, script_read,
                                              script_close,        script_map,    script_unmap,
                                              script_read_counter, script_usage,  clock_steady_ns};

static struct plan plan;
static struct counters counters;
static uint64_t slots[LAYOUT_MAX_SLOTS], ticks, last;

static void make_plan(const char *events)
{
    static const struct catalog no_names;
    struct host host = {.kernel = &scripted_kernel, .procfs = scratch_folder()};
    struct sheet sheet = {0};
    string_list names = {0};
    struct error error;

    scratch_file("bus/event_source/devices/cpu/type", "4");
    scratch_file("sys/kernel/perf_event_paranoid", "2");
    event_source_open(&host.source, scratch_folder());
    list_split_names(&names, events);
    vector_each (name, &names)
        sheet_add(&sheet, &(struct sheet_entry){.name = *name}, &error);
    plan_build(&plan, &sheet, &(struct plan_options){&host, &no_names, true});
    list_free(&names);
    host_close(&host);
}

/* Event i of the plan is then scripted event i. */
static void start(const char *events)
{
    make_plan(events);
    assert_true(counters_open(&counters, &plan, CLOCK_KIND_SYSTEM));
    last = clock_steady_ns();
}

static void read_interval(void)
{
    uint64_t since = last;

    memset(slots, 0, sizeof slots);
    last = counters_read(&counters, counters_head(&counters), since, STAMP_AFTER_READING, slots);
    ticks = last - since;
}

static struct count count_of(int event)
{
    return layout_count(&plan.layout.places.items[event], slots, &counters.broken, ticks, 1e9);
}

static int finish(void **state)
{
    int open = 0;

    (void)state;
    counters_close(&counters);
    plan_free(&plan);
    for (int i = 0; i < MAX_EVENTS; i++)
        open += script.events[i].open;
    script = (struct script){0};
    return open;
}

static void allow_user_reads(int event, int64_t offset)
{
    script.events[event].page.index = event + 1;
    script.events[event].page.offset = offset;
}

TEST(events_that_do_not_fit_start_another_group)
{
    make_plan("cycles,instructions,cpu-cycles,branches");
    assert_int_equal(plan.groups.count, 2);
    assert_int_equal(plan.groups.items[0].count, 2);
    assert_int_equal(plan.layout.places.items[0].slot, plan.layout.places.items[2].slot);
}

TEST(a_refusal_falls_back_on_user_level_unless_the_kernel_was_asked_for)
{
    script.refuses_kernel_level = true;
    make_plan("cycles,instructions:k");
    assert_true(plan.layout.places.items[0].user_level_only);
    assert_contains(plan.layout.sheet.entries.items[1].reason, "paranoid is 2; have it set to 1");
}

TEST(an_event_that_never_runs_is_not_counted)
{
    script.never_runs = true;
    make_plan("cycles");
    assert_contains(plan.layout.sheet.entries.items[0].reason, "never runs");
}

TEST(user_reads_extend_the_sign_and_make_no_system_call)
{
    start("cycles,instructions");
    allow_user_reads(0, 1LL << 46); /* the register is negative */
    allow_user_reads(1, 5);
    script.events[0].value = 1000;
    script.events[1].value = 77;
    script.read_calls = 0;
    read_interval();
    assert_near(count_of(0).value, 1000, 0);
    assert_near(count_of(1).value, 77, 0);

    /* Now it wraps through zero. */
    script.events[0].value = (1ULL << 46) + 10;
    read_interval();
    assert_near(count_of(0).value, (double)((1ULL << 46) - 990), 0);
    assert_int_equal(script.read_calls, 0);
}

TEST(an_interrupted_user_read_is_repeated)
{
    start("cycles");
    allow_user_reads(0, 0);
    script.events[0].value = 500;
    script.interrupt_after = 1;
    read_interval();
    assert_near(count_of(0).value, 500, 0);
}

TEST(one_member_without_user_reads_takes_the_group_to_read)
{
    start("cycles,instructions");
    allow_user_reads(0, 0);
    script.events[0].value = 3;
    script.events[1].value = 4;
    script.read_calls = 0;
    read_interval();
    assert_int_equal(script.read_calls, 1);
    assert_near(count_of(0).value + count_of(1).value, 7, 0);
}

TEST(a_group_that_ran_part_of_the_time_is_scaled)
{
    start("cycles");
    usleep(20000);
    script.events[0].enabled_ns += 20000000;
    script.events[0].running_ns += 15000000;
    script.events[0].value = 3000;
    read_interval();
    assert_near(count_of(0).coverage, 1 - 5e6 / (double)ticks, 1e-4);
    assert_near(count_of(0).value, 3000 / count_of(0).coverage, 1e-9);
}

TEST(a_group_that_did_not_run_is_unknown)
{
    start("cycles");
    script.events[0].enabled_ns += 1;
    read_interval();
    assert_near(count_of(0).value, NAN, 0);
}

TEST(a_count_that_goes_back_is_unknown_and_then_goes_on)
{
    start("cycles");
    script.events[0].value = 100;
    read_interval();
    script.events[0].value = 10;
    read_interval();
    assert_near(count_of(0).value, NAN, 0);
    script.events[0].value = 15;
    read_interval();
    assert_near(count_of(0).value, 5, 0);
}

TEST(a_thread_without_descriptors_has_unknown_counts)
{
    make_plan("cycles,page-faults");
    script.open_failure = -EMFILE;
    assert_true(counters_open(&counters, &plan, CLOCK_KIND_SYSTEM));
    read_interval();
    assert_int_equal(counters.failure, -EMFILE);
    assert_near(count_of(0).value, NAN, 0);
    assert_near(count_of(1).value, 0, 0);
}

int main(void)
{
#define SCRIPTED(test) cmocka_unit_test_teardown(test, finish)
    const struct CMUnitTest tests[] = {
        SCRIPTED(events_that_do_not_fit_start_another_group),
        SCRIPTED(a_refusal_falls_back_on_user_level_unless_the_kernel_was_asked_for),
        SCRIPTED(an_event_that_never_runs_is_not_counted),
        SCRIPTED(user_reads_extend_the_sign_and_make_no_system_call),
        SCRIPTED(an_interrupted_user_read_is_repeated),
        SCRIPTED(one_member_without_user_reads_takes_the_group_to_read),
        SCRIPTED(a_group_that_ran_part_of_the_time_is_scaled),
        SCRIPTED(a_group_that_did_not_run_is_unknown),
        SCRIPTED(a_count_that_goes_back_is_unknown_and_then_goes_on),
        SCRIPTED(a_thread_without_descriptors_has_unknown_counts),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Encodings and plans, for `ranktrace list`. */
#include "base/memory.h"
#include "list_print.h"

static json_t *hex(unsigned long long value)
{
    char text[24];

    snprintf(text, sizeof text, "0x%llx", value);
    return json_string(text);
}

static const char *pmu_name(const struct host *host, const struct event_code *code)
{
    const struct pmu *core = pmu_find(&host->source.pmus, "cpu");

    if (code->node_pmu)
        return code->node_pmu->name;
    vector_each (pmu, &host->source.pmus.pmus)
        if (pmu->type == code->attr.type)
            return pmu->name;
    return code->hardware && core ? core->name : NULL;
}

json_t *list_describe_event(const struct wishes *wishes, const char *name)
{
    const struct definition *alias = catalog_find(&wishes->catalog, DEFINITION_EVENT, name);
    const char *spelling = alias ? alias->text : name;
    json_t *event =
        json_pack("{soso}", "name", text_or_null(name), "spelling", text_or_null(spelling));
    struct event_code code;
    struct error ignored;

    if (alias && alias->counters)
        json_put(event, "counters", hex(alias->counters));
    if (event_encode(&wishes->host.source, spelling, &code, &ignored) == EVENT_ENCODED ||
        code.node_pmu) {
        json_put(event, "pmu", text_or_null(pmu_name(&wishes->host, &code)));
        json_put(event, "type", json_integer(code.attr.type));
        json_put(event, "config", hex(code.attr.config));
        json_put(event, "config1", hex(code.attr.config1));
        json_put(event, "config2", hex(code.attr.config2));
    }
    return event;
}

static json_t *describe_group(const struct wishes *wishes, const struct layout *layout,
                              const struct plan_group *group)
{
    json_t *events = json_array();

    for (unsigned member = 0; member < group->count; member++)
        for (size_t i = 0; i < layout->places.count; i++)
            if (layout->places.items[i].source == COUNT_SLOT &&
                layout->places.items[i].slot == group->slots[member])
                json_array_append_new(
                    events, list_describe_event(wishes, layout->sheet.entries.items[i].name));
    return json_pack("{sbso}", "hardware", group->hardware, "events", events);
}

json_t *list_describe_plan(struct wishes *wishes)
{
    json_t *groups = json_array(), *metrics = json_array(), *dropped = json_array();
    json_t *node_events = json_array();
    struct plan plan;

    wishes_plan(wishes, &plan);
    vector_each (group, &plan.groups)
        json_array_append_new(groups, describe_group(wishes, &plan.layout, group));
    vector_each (entry, &plan.layout.sheet.entries) {
        bool is_event = entry->kind == SHEET_EVENT;

        if (entry->hidden && !entry->optional)
            continue;
        if (is_event && entry->is.scope)
            json_array_append_new(node_events, list_describe_event(wishes, entry->name));
        if (entry->reason)
            json_array_append_new(dropped, json_pack("{sossso}", "name", text_or_null(entry->name),
                                                     "kind", is_event ? "event" : "metric",
                                                     "reason", text_or_null(entry->reason)));
        else if (!is_event)
            json_array_append_new(metrics, text_or_null(entry->name));
    }
    plan_free(&plan);
    return json_pack("{sosososo}", "metrics", metrics, "groups", groups, "node_events", node_events,
                     "dropped", dropped);
}

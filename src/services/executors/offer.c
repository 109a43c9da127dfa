// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/executors/offer.h"

#include <unistd.h>

#include "overlay/need.h"

typedef struct {
    parcel_t *parcel;
    task_resources_t fields;
} told_t;

struct offer {
    node_t *node;
    uint32_t tasks, heard;
    told_t *told; // by task
    bool has_news;
    bool may_be_short; // a task has ended, and perhaps said nothing
    layout_t *layout;
};

static unsigned core_of(unsigned cpu)
{
    char path[96], text[16];
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%u/topology/thread_siblings_list", cpu);
    FILE *siblings = fopen(path, "re");
    if (!siblings)
        return cpu;
    unsigned first = fgets(text, sizeof text, siblings) ? strtoul(text, NULL, 10) : cpu;
    fclose(siblings);
    return first;
}

static void send_offer(const offer_t *offer)
{
    if (offer->layout)
        node_send(offer->node, (message_t){&executor_offer_type, layout_offer(offer->layout)});
}

static void tell_news(void *owner)
{
    offer_t *offer = owner;
    if (!offer->has_news)
        return;
    offer->has_news = false;
    const task_resources_t **tasks = need(calloc(offer->tasks, sizeof(void *)));
    for (uint32_t task = 0; task < offer->tasks; task++)
        if (offer->told[task].parcel)
            tasks[task] = &offer->told[task].fields;
    layout_destroy(offer->layout);
    offer->layout =
        layout_create(tasks, offer->tasks, (layout_machine_t){sysconf(_SC_NPROCESSORS_ONLN), core_of});
    free(tasks);
    send_offer(offer);
}

// A step's tasks say the same again for each of their runs.
static bool take_resources(void *owner, sender_t sender, const void *resources)
{
    offer_t *offer = owner;
    told_t *told = &offer->told[sender.id];
    parcel_t *parcel = parcel_of_message((message_t){&task_resources_type, resources});
    offer->heard += !told->parcel;
    offer->has_news |= !told->parcel || told->parcel->size != parcel->size ||
                       memcmp(told->parcel->body, parcel->body, parcel->size) != 0;
    parcel_drop(told->parcel);
    told->parcel = parcel;
    frame_t frame = parcel_frame(parcel);
    message_get(&frame, &task_resources_type, &told->fields);
    if (offer->heard == offer->tasks || offer->may_be_short)
        tell_news(offer);
    return true;
}

static bool take_ask(void *offer, sender_t sender, const void *ask)
{
    send_offer(offer);
    return true;
}

static void on_exit_of(void *offer, uint32_t rank)
{
    ((offer_t *)offer)->may_be_short = true;
    tell_news(offer);
}

offer_t *offer_serve(node_t *node)
{
    static const route_t from_root[] = {{&executor_ask_type, take_ask}, {0}};
    static const route_t from_tasks[] = {{&task_resources_type, take_resources}, {0}};
    // Without the plugin nobody tells of a task's exit, and ticks pass until it is given up.
    static const node_service_t service = {from_root, from_tasks, .on_exit = on_exit_of,
                                           .on_tick = tell_news};
    offer_t *offer = NEW(offer_t, .node = node, .tasks = node_launch(node)->node.tasks);
    offer->told = need(calloc(offer->tasks, sizeof *offer->told));
    node_add_service(node, &service, offer);
    return offer;
}

const layout_t *offer_layout(const offer_t *offer)
{
    return offer->layout;
}

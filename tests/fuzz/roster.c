// SPDX-License-Identifier: GPL-2.0-or-later
// The list of nodes with which a run begins, and the slots that its client makes of it.
#include "fuzz.h"
#include "sdwm/run/farm/crew.h"

// Rosters between these are sound, and only slow.
enum {
    MOST_QUICK_SLOTS = 2000,
    LEAST_REFUSED_SLOTS = 1 << 24,
};

static uint64_t tasks_in(bytes_t nodes)
{
    uint64_t tasks = 0;
    wire_reader_t list = bytes_reader(nodes);
    for (run_node_t node; message_next(&list, &run_node_type, &node);)
        tasks += node.tasks;
    return tasks;
}

// Each task has a slot on its node, and the fastest come first.
static void check_slots(const crew_t *crew)
{
    for (const host_t *host = crew->hosts; host < crew->hosts + crew->host_count; host++) {
        fuzz_assert(host->tasks > 0 && host->speed > 0 && isfinite(host->speed));
        for (uint32_t task = 0; task < host->tasks; task++)
            fuzz_assert(crew_slot(crew, host, task)->host == host);
    }
    for (uint32_t i = 1; i < crew->slot_count; i++)
        fuzz_assert(crew->slots[i].host->speed <= crew->slots[i - 1].host->speed);
}

// A client keeps its crew until it exits.
static void free_crew(crew_t *crew)
{
    for (uint32_t id = 0; crew->hosts && id < crew->host_count; id++)
        free(crew->hosts[id].name);
    if (crew->dealer)
        dealer_destroy(crew->dealer);
    slots_free(&crew->layout);
    capacity_destroy(crew->fit.sizes);
    free(crew->hosts);
    free(crew->slots);
    free(crew->idle);
    free(crew->free_job_slots);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    run_roster_t roster = {.nodes = {data, size}};
    uint64_t tasks = tasks_in(roster.nodes);
    if (tasks > MOST_QUICK_SLOTS && tasks < LEAST_REFUSED_SLOTS)
        return 0;
    crew_t crew = {0};
    if (crew_enrol(&crew, &roster)) {
        fuzz_assert(crew.slot_count == tasks);
        check_slots(&crew);
    }
    free_crew(&crew);
    return 0;
}

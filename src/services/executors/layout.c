// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/executors/layout.h"

#include <sched.h>
#include <sys/param.h>

#include "overlay/need.h"

enum {
    MOST_IDS = 8 * EXECUTOR_MASK_BYTES
};

typedef struct {
    cpu_set_t sets[EXECUTOR_MASK_BYTES / sizeof(cpu_set_t)];
} mask_t;

typedef struct {
    unsigned id, core;
    uint32_t task; // the first that is bound to its core
} cpu_t;

typedef struct {
    uint16_t count, numbers[EXECUTOR_MOST_GPUS]; // the node's, of the GPUs that the task has named
    gpuset_t reach;
} task_gpus_t;

struct layout {
    executor_offer_t offer;
    wire_writer_t shares;
    cpu_t *cpus;
    unsigned count;
    // Otherwise they are more than the job's, and a command that picked some could meet another job's there.
    bool are_own;
    bool binds_shares;
    task_gpus_t *gpus; // by task
};

static mask_t mask_of(bytes_t bytes)
{
    mask_t mask = {0};
    if (bytes.size > 0)
        memcpy(&mask, bytes.data, MIN(bytes.size, sizeof mask));
    return mask;
}

static unsigned count_of(const mask_t *mask)
{
    return CPU_COUNT_S(sizeof *mask, mask->sets);
}

static int compare_cpus(const void *first, const void *second)
{
    const cpu_t *a = first, *b = second;
    if (a->task != b->task)
        return a->task < b->task ? -1 : 1;
    return a->core != b->core ? (int)a->core - (int)b->core : (int)a->id - (int)b->id;
}

// In this order, the CPUs that Slurm has bound a task to are those of its share.
static void list_cpus(layout_t *layout, const mask_t *all, const task_resources_t *const *tasks,
                      uint32_t count, layout_machine_t machine)
{
    layout->cpus = need(calloc(count_of(all) + 1, sizeof *layout->cpus));
    for (unsigned id = 0; id < MOST_IDS; id++)
        if (CPU_ISSET_S(id, sizeof *all, all->sets))
            layout->cpus[layout->count++] = (cpu_t){id, machine.core_of(id) % MOST_IDS, count};
    uint32_t *task_of_core = need(malloc(MOST_IDS * sizeof *task_of_core));
    for (unsigned i = 0; i < layout->count; i++)
        task_of_core[layout->cpus[i].core] = count;
    for (uint32_t task = count; task-- > 0;) {
        mask_t own = mask_of(tasks[task] ? tasks[task]->mask : (bytes_t){0});
        for (unsigned i = 0; i < layout->count; i++)
            if (CPU_ISSET_S(layout->cpus[i].id, sizeof own, own.sets))
                task_of_core[layout->cpus[i].core] = task;
    }
    for (unsigned i = 0; i < layout->count; i++)
        layout->cpus[i].task = task_of_core[layout->cpus[i].core];
    free(task_of_core);
    qsort(layout->cpus, layout->count, sizeof *layout->cpus, compare_cpus);
}

static unsigned count_cores(const layout_t *layout)
{
    unsigned cores = 0;
    for (unsigned i = 0; i < layout->count; i++)
        cores += i == 0 || layout->cpus[i].core != layout->cpus[i - 1].core;
    return cores;
}

static void lay_out_cpus(layout_t *layout, const task_resources_t *const *tasks, uint32_t count,
                         const task_resources_t *first, layout_machine_t machine)
{
    mask_t all = {0}, allowed = mask_of(first->allowed);
    for (uint32_t task = 0; task < count; task++) {
        mask_t own = mask_of(tasks[task] ? tasks[task]->mask : (bytes_t){0});
        CPU_OR_S(sizeof all, all.sets, all.sets, own.sets);
    }
    uint32_t cpus = MIN(first->cpus ? first->cpus : MAX(count_of(&all), 1), EXECUTOR_MOST_CPUS);
    // Slurm may have bound each task to less than its part of the node.
    if (count_of(&all) < count_of(&allowed) && count_of(&allowed) <= cpus)
        all = allowed;
    list_cpus(layout, &all, tasks, count, machine);
    unsigned cores = MAX(count_cores(layout), 1);
    bool is_confined = first->is_pinned || layout->count < machine.online;
    if (layout->count < cpus)
        layout->are_own = layout->count >= count_of(&allowed);
    else // a site may count each core as one CPU
        layout->are_own = layout->count == cpus || (is_confined && cores <= cpus);
    layout->are_own &= layout->count > 0;
    layout->binds_shares = first->needs_binding && first->is_pinned && layout->are_own;

    executor_offer_t *offer = &layout->offer;
    uint32_t shares = MAX(count, 1), wanted = first->task_cpus ? first->task_cpus : cpus / shares;
    offer->task_cpus = MAX(MIN(wanted, EXECUTOR_MOST_CPUS / shares), 1);
    offer->cpus = MAX(cpus, count * offer->task_cpus);
    offer->threads = layout->count == offer->cpus && layout->count % cores == 0 ? layout->count / cores : 1;
}

// Returns EXECUTOR_MOST_GPUS for one too many.
static unsigned number_gpu(bytes_t names[EXECUTOR_MOST_GPUS], uint32_t *count, bytes_t name)
{
    for (unsigned number = 0; number < *count; number++)
        if (names[number].data && names[number].size == name.size &&
            !memcmp(names[number].data, name.data, name.size))
            return number;
    if (*count == EXECUTOR_MOST_GPUS)
        return EXECUTOR_MOST_GPUS;
    names[*count] = name;
    return (*count)++;
}

static void lay_out_gpus(layout_t *layout, const task_resources_t *const *tasks, uint32_t count)
{
    bytes_t names[EXECUTOR_MOST_GPUS] = {0};
    layout->gpus = need(calloc(count, sizeof *layout->gpus));
    for (uint32_t task = 0; task < count; task++) {
        task_gpus_t *own = &layout->gpus[task];
        gpuset_t share = {0};
        for (const char *at = tasks[task] ? tasks[task]->gpus : ""; *at && own->count < EXECUTOR_MOST_GPUS;) {
            size_t size = strcspn(at, ",");
            unsigned number = number_gpu(names, &layout->offer.gpus, (bytes_t){at, size});
            if (number == EXECUTOR_MOST_GPUS)
                break;
            gpuset_add(&own->reach, number);
            if (gpuset_has(tasks[task]->share, own->count))
                gpuset_add(&share, number);
            own->numbers[own->count++] = number;
            at += size + (at[size] == ',');
        }
        message_put(&layout->shares, MSG(executor_share, share, own->reach));
    }
    need_room(!layout->shares.failed);
    if (layout->offer.gpus > 0)
        layout->offer.shares = bytes_of(&layout->shares);
}

layout_t *layout_create(const task_resources_t *const *tasks, uint32_t count, layout_machine_t machine)
{
    const task_resources_t *const *first = tasks;
    while (!*first)
        first++;
    layout_t *layout = NEW(layout_t, .offer.memory_bytes = (*first)->memory_bytes);
    lay_out_cpus(layout, tasks, count, *first, machine);
    lay_out_gpus(layout, tasks, count);
    return layout;
}

void layout_destroy(layout_t *layout)
{
    if (!layout)
        return;
    wire_writer_free(&layout->shares);
    free(layout->cpus);
    free(layout->gpus);
    free(layout);
}

const executor_offer_t *layout_offer(const layout_t *layout)
{
    return &layout->offer;
}

bool layout_reaches(const layout_t *layout, uint32_t task, gpuset_t gpus)
{
    return gpuset_is_empty(gpuset_without(gpus, layout->gpus[task].reach));
}

// A number stands for a whole core where the site counts so, and several share a CPU under --overcommit.
static void add_cpu(const layout_t *layout, uint32_t number, mask_t *mask)
{
    unsigned count = layout->count, cpus = layout->offer.cpus;
    unsigned first = count < cpus ? number % count : number * count / cpus;
    unsigned end = count < cpus ? first + 1 : (number + 1) * count / cpus;
    for (unsigned i = first; i < end; i++)
        CPU_SET_S(layout->cpus[i].id, sizeof *mask, mask->sets);
}

static bytes_t export_mask(const mask_t *mask, uint8_t bytes[EXECUTOR_MASK_BYTES])
{
    size_t size = sizeof *mask;
    memcpy(bytes, mask, size);
    while (size > 0 && !bytes[size - 1])
        size--;
    return (bytes_t){bytes, size};
}

worker_binding_t layout_bind(const layout_t *layout, uint32_t task, binding_t binding,
                             uint8_t mask[EXECUTOR_MASK_BYTES])
{
    worker_binding_t bound = {.gpu_part = binding.gpu_part};
    mask_t chosen = {0};
    const uint8_t *bits = binding.cpus.data;
    for (uint32_t number = 0; number < layout->offer.cpus && number / 8 < binding.cpus.size; number++) {
        if (!(bits[number / 8] >> number % 8 & 1))
            continue;
        bound.cpus++;
        if (layout->are_own)
            add_cpu(layout, number, &chosen);
    }
    for (unsigned i = 0; !layout->are_own && i < layout->count; i++)
        CPU_SET_S(layout->cpus[i].id, sizeof chosen, chosen.sets);
    bound.mask = export_mask(&chosen, mask);
    for (unsigned i = 0; i < layout->gpus[task].count; i++)
        if (gpuset_has(binding.gpus, layout->gpus[task].numbers[i]))
            gpuset_add(&bound.gpus, i);
    return bound;
}

worker_binding_t layout_bind_share(const layout_t *layout, uint32_t task, uint8_t mask[EXECUTOR_MASK_BYTES])
{
    if (!layout->binds_shares)
        return (worker_binding_t){0};
    mask_t chosen = {0};
    for (uint32_t i = 0; i < layout->offer.task_cpus; i++)
        add_cpu(layout, task * layout->offer.task_cpus + i, &chosen);
    return (worker_binding_t){.mask = export_mask(&chosen, mask)};
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/stock.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

bool stock_init(stock_t *stock, const capacity_node_t *node)
{
    *stock = (stock_t){.has = *node,
                       .cpus = calloc(node->cpus + 1, sizeof *stock->cpus),
                       .gpus = calloc(node->gpus + 1, sizeof *stock->gpus),
                       .is_lost = calloc(node->tasks + 1, sizeof *stock->is_lost),
                       .tasks_alive = node->tasks,
                       .free_cpus = node->cpus,
                       .free_mib = node->mem_mib,
                       .workers = calloc(node->tasks + 1, sizeof(booking_t *)),
                       .worker_count = node->tasks};
    capacity_task_t *shares = node->shares ? calloc(node->tasks + 1, sizeof *shares) : NULL;
    stock->has.shares = shares ? memcpy(shares, node->shares, node->tasks * sizeof *shares) : NULL;
    stock->has.threads = MAX(node->threads, 1);
    return stock->cpus && stock->gpus && stock->is_lost && stock->workers && (shares || !node->shares);
}

void stock_free(stock_t *stock)
{
    for (uint32_t worker = 0; stock->workers && worker < stock->worker_count; worker++)
        free(stock->workers[worker]);
    free(stock->workers);
    free(stock->cpus);
    free(stock->gpus);
    free(stock->is_lost);
    free((void *)stock->has.shares);
}

void stock_lose_task(stock_t *stock, uint32_t task)
{
    stock->tasks_alive -= !stock->is_lost[task];
    stock->is_lost[task] = true;
}

static bool is_share(const booking_t *booking)
{
    return booking->needs.cpus == 0;
}

static bool is_free(stock_cpu_t cpu)
{
    return !cpu.is_booked && cpu.awaited == 0;
}

static gpuset_t gpus_of_task(const stock_t *stock, uint32_t task)
{
    return stock->has.shares ? stock->has.shares[task].gpus : (gpuset_t){0};
}

needs_t stock_task_needs(const stock_t *stock, uint32_t task)
{
    return (needs_t){stock->has.task_cpus, stock->has.mem_mib / stock->has.tasks,
                     .gpu_parts = NEEDS_WHOLE_GPU * gpuset_count(gpus_of_task(stock, task))};
}

static uint32_t free_parts(stock_gpu_t gpu)
{
    return gpu.tasks || gpu.awaited ? 0 : NEEDS_WHOLE_GPU - gpu.parts;
}

static gpuset_t gpus_with(const stock_t *stock, const stock_gpu_t *gpus, uint32_t parts)
{
    gpuset_t set = {0};
    for (uint32_t gpu = 0; gpu < stock->has.gpus; gpu++)
        if (free_parts(gpus[gpu]) >= parts)
            gpuset_add(&set, gpu);
    return set;
}

static uint32_t gpu_room(const stock_t *stock, const stock_gpu_t *gpus)
{
    gpuset_t whole = gpus_with(stock, gpus, NEEDS_WHOLE_GPU), reached = {0};
    uint32_t room = 0;
    for (uint32_t task = 0; stock->has.shares && task < stock->has.tasks; task++) {
        reached = gpuset_or(reached, stock->has.shares[task].reach);
        room = MAX(room, NEEDS_WHOLE_GPU * gpuset_count(gpuset_and(whole, stock->has.shares[task].reach)));
    }
    GPUSET_EACH (gpu, reached)
        room = MAX(room, free_parts(gpus[gpu]));
    return room;
}

needs_t stock_room(const stock_t *stock)
{
    bool has_worker = stock->bookings + stock->has.tasks < CAPACITY_MOST_WORKERS;
    return (needs_t){has_worker ? stock->free_cpus : 0, stock->free_mib,
                     .gpu_parts = gpu_room(stock, stock->gpus)};
}

needs_t stock_size(const stock_t *stock)
{
    static const stock_gpu_t UNUSED[NEEDS_MOST_GPUS];
    return (needs_t){stock->has.cpus, stock->has.mem_mib, .gpu_parts = gpu_room(stock, UNUSED)};
}

// Those of which commands with needs have a part.
static gpuset_t gpus_in_parts(const stock_t *stock, const stock_gpu_t *gpus)
{
    gpuset_t set = {0};
    for (uint32_t gpu = 0; gpu < stock->has.gpus; gpu++)
        if (gpus[gpu].parts > 0)
            gpuset_add(&set, gpu);
    return set;
}

static bool has_free_cpus(const stock_t *stock, uint32_t first, uint32_t count)
{
    for (uint32_t cpu = first; cpu < first + count; cpu++)
        if (!is_free(stock->cpus[cpu]))
            return false;
    return true;
}

uint32_t stock_free_task(const stock_t *stock)
{
    const capacity_node_t *has = &stock->has;
    if (has->tasks == 0 || stock->free_cpus < has->task_cpus || stock->free_mib < has->mem_mib / has->tasks)
        return has->tasks;
    gpuset_t taken = gpus_in_parts(stock, stock->gpus);
    uint32_t task = 0;
    while (task < has->tasks && (stock->workers[task] || stock->is_lost[task] ||
                                 gpuset_overlap(gpus_of_task(stock, task), taken) ||
                                 !has_free_cpus(stock, task * has->task_cpus, has->task_cpus)))
        task++;
    return task;
}

bool stock_has_room(const stock_t *stock, needs_t needs)
{
    return needs.cpus ? needs_cover(stock_room(stock), needs) : stock_free_task(stock) < stock->has.tasks;
}

static void count_gpus(stock_gpu_t *gpus, const booking_t *booking, int sign)
{
    GPUSET_EACH (number, booking->gpus) {
        stock_gpu_t *gpu = &gpus[number];
        if (!is_share(booking))
            gpu->parts += sign * (int)MIN(booking->needs.gpu_parts, NEEDS_WHOLE_GPU);
        else if (booking->state == BOOKING_ACTIVE)
            gpu->tasks += sign;
        else if (booking->state == BOOKING_RESUMING)
            gpu->awaited += sign;
    }
}

// Finds what the bookings that are not active keep, and returns the memory.
static uint32_t find_kept(const stock_t *stock, stock_gpu_t gpus[NEEDS_MOST_GPUS])
{
    uint32_t kept_mib = 0;
    memset(gpus, 0, NEEDS_MOST_GPUS * sizeof *gpus);
    for (uint32_t worker = stock->has.tasks; stock->active < stock->bookings && worker < stock->worker_count;
         worker++) {
        const booking_t *booking = stock->workers[worker];
        if (booking && booking->state != BOOKING_ACTIVE) {
            kept_mib += booking->mem_mib;
            count_gpus(gpus, booking, 1);
        }
    }
    return kept_mib;
}

bool stock_can_drain(const stock_t *stock, needs_t needs)
{
    stock_gpu_t kept[NEEDS_MOST_GPUS];
    uint32_t left_mib = stock->has.mem_mib - find_kept(stock, kept);
    if (needs.cpus)
        return needs_cover((needs_t){stock->has.cpus, left_mib, .gpu_parts = gpu_room(stock, kept)}, needs);
    gpuset_t taken = gpus_in_parts(stock, kept);
    for (uint32_t task = 0; task < stock->has.tasks; task++)
        if (!stock->is_lost[task] && !gpuset_overlap(gpus_of_task(stock, task), taken) &&
            (!stock->workers[task] || stock->workers[task]->state == BOOKING_ACTIVE))
            return stock_task_needs(stock, task).mem_mib <= left_mib;
    return false;
}

// Adds or takes away all that the booking has in its state.
static void count(stock_t *stock, booking_t *booking, int sign)
{
    for (uint32_t i = 0; i < booking->cpu_count; i++) {
        stock_cpu_t *cpu = &stock->cpus[booking->cpus[i]];
        stock->free_cpus -= is_free(*cpu);
        if (booking->state == BOOKING_ACTIVE)
            cpu->is_booked = sign > 0;
        else if (booking->state == BOOKING_RESUMING)
            cpu->awaited += sign;
        else
            cpu->lent += sign;
        stock->free_cpus += is_free(*cpu);
    }
    count_gpus(stock->gpus, booking, sign);
    stock->free_mib -= sign * booking->mem_mib;
    stock->bookings += sign;
    stock->active += booking->state == BOOKING_ACTIVE ? sign : 0;
    stock->workers[booking->worker] = sign > 0 ? booking : NULL;
}

void stock_lift(stock_t *stock, booking_t *booking)
{
    count(stock, booking, -1);
}

void stock_put_back(stock_t *stock, booking_t *booking)
{
    count(stock, booking, 1);
}

// Cores that are wholly free come first, so that commands share one only when they must.
static void pick_among(const stock_t *stock, booking_t *booking, bool are_lent)
{
    uint32_t threads = stock->has.threads;
    for (int wants_whole = 1; wants_whole >= 0; wants_whole--) {
        for (uint32_t first = 0; first < stock->has.cpus && booking->cpu_count < booking->needs.cpus;
             first += threads) {
            uint32_t size = MIN(threads, stock->has.cpus - first);
            if (has_free_cpus(stock, first, size) != wants_whole)
                continue;
            for (uint32_t cpu = first; cpu < first + size && booking->cpu_count < booking->needs.cpus; cpu++)
                if (is_free(stock->cpus[cpu]) && (stock->cpus[cpu].lent > 0) == are_lent)
                    booking->cpus[booking->cpu_count++] = cpu;
        }
    }
}

// A paused command's CPUs come last. It may still compute, as beside a `sdwm exec` in the background; and it
// cannot go on before it has them back.
static void pick_cpus(const stock_t *stock, booking_t *booking)
{
    pick_among(stock, booking, false);
    pick_among(stock, booking, true);
}

// A fraction goes to the fullest GPU that has room, which keeps the others whole.
static gpuset_t pick_gpus(const stock_t *stock, uint32_t parts)
{
    gpuset_t usable = gpus_with(stock, stock->gpus, MIN(parts, NEEDS_WHOLE_GPU)), reached = {0};
    for (uint32_t task = 0; parts && task < stock->has.tasks; task++) {
        gpuset_t set = gpuset_and(usable, stock->has.shares[task].reach);
        if (parts >= NEEDS_WHOLE_GPU && gpuset_count(set) >= parts / NEEDS_WHOLE_GPU)
            return gpuset_lowest(set, parts / NEEDS_WHOLE_GPU);
        reached = gpuset_or(reached, set);
    }
    unsigned best = gpuset_next(reached, 0);
    GPUSET_EACH (gpu, reached)
        if (stock->gpus[gpu].parts > stock->gpus[best].parts)
            best = gpu;
    return gpuset_range(best, best < GPUSET_MOST);
}

static bool pick_worker(stock_t *stock, booking_t *booking)
{
    booking->worker = stock->has.tasks;
    while (booking->worker < stock->worker_count && stock->workers[booking->worker])
        booking->worker++;
    if (booking->worker < stock->worker_count)
        return true;
    booking_t **workers = reallocarray(stock->workers, stock->worker_count + 1, sizeof(booking_t *));
    if (!workers)
        return false;
    stock->workers = workers;
    workers[stock->worker_count++] = NULL;
    return true;
}

booking_t *stock_book(stock_t *stock, needs_t needs)
{
    uint32_t cpus = needs.cpus ? needs.cpus : stock->has.task_cpus;
    booking_t *booking = calloc(1, sizeof *booking + cpus * sizeof *booking->cpus);
    if (!booking || (needs.cpus && !pick_worker(stock, booking))) {
        free(booking);
        return NULL;
    }
    booking->needs = needs;
    if (needs.cpus) {
        pick_cpus(stock, booking);
        booking->gpus = pick_gpus(stock, needs.gpu_parts);
        booking->mem_mib = needs.mem_mib;
    } else {
        booking->worker = stock_free_task(stock);
        for (; booking->cpu_count < cpus; booking->cpu_count++)
            booking->cpus[booking->cpu_count] = booking->worker * cpus + booking->cpu_count;
        booking->gpus = gpus_of_task(stock, booking->worker);
        booking->mem_mib = stock_task_needs(stock, booking->worker).mem_mib;
    }
    count(stock, booking, 1);
    return booking;
}

bool capacity_is_in_way(const booking_t *booking, const booking_t *resuming)
{
    if (booking->state != BOOKING_ACTIVE)
        return false;
    if (is_share(resuming) && !is_share(booking) && gpuset_overlap(booking->gpus, resuming->gpus))
        return true;
    for (uint32_t i = 0; i < booking->cpu_count; i++)
        for (uint32_t j = 0; j < resuming->cpu_count; j++)
            if (booking->cpus[i] == resuming->cpus[j])
                return true;
    return false;
}

static bool can_resume(const stock_t *stock, const booking_t *resuming)
{
    for (uint32_t i = 0; i < resuming->cpu_count; i++)
        if (stock->cpus[resuming->cpus[i]].is_booked)
            return false;
    for (uint32_t worker = stock->has.tasks; is_share(resuming) && worker < stock->worker_count; worker++)
        if (stock->workers[worker] && capacity_is_in_way(stock->workers[worker], resuming))
            return false;
    return true;
}

static void set_state(stock_t *stock, booking_t *booking, booking_state_t state)
{
    count(stock, booking, -1);
    booking_t **link = &stock->resuming;
    while (*link && *link != booking)
        link = &(*link)->next_resuming;
    *link = state == BOOKING_RESUMING ? booking : booking->next_resuming;
    booking->next_resuming = NULL;
    booking->state = state;
    if (is_share(booking)) {
        bool is_active = state == BOOKING_ACTIVE;
        booking->mem_mib =
            is_active ? MIN(stock_task_needs(stock, booking->worker).mem_mib, stock->free_mib) : 0;
        booking->gpus = gpus_of_task(stock, booking->worker);
        if (is_active)
            booking->gpus = gpuset_without(booking->gpus, gpus_in_parts(stock, stock->gpus));
    }
    count(stock, booking, 1);
}

static void wake(stock_t *stock)
{
    for (booking_t *booking = stock->resuming, *next; booking; booking = next) {
        next = booking->next_resuming;
        if (can_resume(stock, booking))
            set_state(stock, booking, BOOKING_ACTIVE);
    }
}

void stock_release(stock_t *stock, booking_t *booking)
{
    if (booking->state == BOOKING_RESUMING)
        set_state(stock, booking, BOOKING_PAUSED);
    count(stock, booking, -1);
    free(booking);
    wake(stock);
}

void stock_pause(stock_t *stock, booking_t *booking)
{
    set_state(stock, booking, BOOKING_PAUSED);
    wake(stock);
}

void stock_resume(stock_t *stock, booking_t *booking)
{
    if (booking->state != BOOKING_PAUSED)
        return;
    set_state(stock, booking, BOOKING_RESUMING);
    wake(stock);
}

uint32_t capacity_places(const capacity_node_t *node, needs_t needs)
{
    if (needs.cpus == 0)
        return node->tasks;
    uint32_t places =
        MIN(node->cpus / needs.cpus, needs.mem_mib ? node->mem_mib / needs.mem_mib : UINT32_MAX);
    if (needs.gpu_parts == 0)
        return places;
    uint32_t of_gpus = 0;
    gpuset_t counted = {0};
    for (uint32_t task = 0; node->shares && task < node->tasks; task++) {
        gpuset_t set = gpuset_without(node->shares[task].reach, counted);
        uint32_t whole = MAX(needs.gpu_parts / NEEDS_WHOLE_GPU, 1);
        of_gpus += gpuset_count(set) / whole * MAX(NEEDS_WHOLE_GPU / needs.gpu_parts, 1);
        counted = gpuset_or(counted, gpuset_lowest(set, gpuset_count(set) / whole * whole));
    }
    return MIN(places, of_gpus);
}

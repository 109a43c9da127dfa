// SPDX-License-Identifier: GPL-2.0-or-later
// One node's part of the ledger: which of its CPUs and GPUs are booked, and how much of its memory.
#ifndef DWM_SCHED_STOCK_H
#define DWM_SCHED_STOCK_H

#include "sched/capacity.h"

typedef struct {
    bool is_booked;
    uint16_t awaited; // by so many bookings that are resuming
    uint16_t lent;    // by so many that are paused
} stock_cpu_t;

typedef struct {
    uint16_t parts;
    uint16_t tasks, awaited; // shares that have it, and that are resuming
} stock_gpu_t;

// Anyone may read it, and only these functions change it.
typedef struct {
    capacity_node_t has;
    stock_cpu_t *cpus;
    stock_gpu_t *gpus;
    bool *is_lost; // by task
    uint32_t tasks_alive, free_cpus, free_mib;
    booking_t **workers;
    uint32_t worker_count;
    uint32_t bookings, active;
    booking_t *resuming; // a list, the earliest first
} stock_t;

// Returns false if memory runs out. Free the stock even then.
bool stock_init(stock_t *stock, const capacity_node_t *node);
void stock_free(stock_t *stock);
void stock_lose_task(stock_t *stock, uint32_t task);

// The most that one command could have, now and with nothing booked.
needs_t stock_room(const stock_t *stock);
needs_t stock_size(const stock_t *stock);
// The lowest task whose share is free, or the number of tasks.
uint32_t stock_free_task(const stock_t *stock);
// What a task's share takes, counted as other needs are.
needs_t stock_task_needs(const stock_t *stock, uint32_t task);

bool stock_has_room(const stock_t *stock, needs_t needs);
// Whether it will have room once its active bookings are released.
bool stock_can_drain(const stock_t *stock, needs_t needs);

// Only if it has room. NULL if memory runs out.
booking_t *stock_book(stock_t *stock, needs_t needs);
// The booking is out of the ledger between these two, and nothing else may change meanwhile.
void stock_lift(stock_t *stock, booking_t *booking);
void stock_put_back(stock_t *stock, booking_t *booking);
void stock_release(stock_t *stock, booking_t *booking);
void stock_pause(stock_t *stock, booking_t *booking);
void stock_resume(stock_t *stock, booking_t *booking);

static inline bool needs_cover(needs_t room, needs_t needs)
{
    return needs.cpus <= room.cpus && needs.mem_mib <= room.mem_mib && needs.gpu_parts <= room.gpu_parts;
}

#endif

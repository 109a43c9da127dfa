// SPDX-License-Identifier: MIT
// Pools.
#include "libdwm/channel.h"
#include "libdwm/error.h"
#include "libdwm/work.h"

#define WORK work_of(pool, WIRE_CALL_POOL, __func__)

enum {
    // A packet that has put this much is a producer. Its children need not wait for its end, and it is the
    // one to hold back; a search whose frontier grows a few packets at a time is not.
    PRODUCER_BYTES = 64 << 10,
    // A repeatable packet's children must wait for its end.
    MAX_CHILDREN_BYTES = 1 << 30,
};

dwm_pool_t *dwm_pool_begin(unsigned flags)
{
    return (dwm_pool_t *)work_begin(__func__, (wire_call_t){.kind = WIRE_CALL_POOL, .flags = flags});
}

int dwm_pool_reduce(dwm_pool_t *pool, void *variables, size_t count, dwm_type_t type, dwm_op_t op)
{
    return work_reduce(WORK, variables, count, type, op) ? 0 : -1;
}

int dwm_pool_bound(dwm_pool_t *pool, double *best, dwm_op_t op)
{
    return work_bound(WORK, best, op) ? 0 : -1;
}

int dwm_pool_gather(dwm_pool_t *pool, dwm_gather_t *gather, void *argument)
{
    return work_gather(WORK, gather, argument) ? 0 : -1;
}

static bool publish(work_t *work)
{
    if (!channel_lock())
        return false;
    // After a cancellation nobody would take them.
    bool added =
        !work->children.failed &&
        (channel_deque.shared->stop || deque_add(&channel_deque, work->children.data, work->children.size));
    deque_unlock(&channel_deque);
    work->children.size = 0;
    if (!added)
        return error_raise("out of memory for the packets that wait");
    const deque_shared_t *shared = channel_deque.shared;
    bool is_over,
        is_full = work->put_bytes > PRODUCER_BYTES && shared->bytes > shared->room_bytes && !shared->stop;
    return is_full ? work_wait(work, WAIT_FOR_ROOM, &is_over) : work_offer();
}

static bool put(work_t *work, const deque_packet_t *packet)
{
    if (work->state == WORK_OVER)
        return error_raise("dwm_pool_put was called after dwm_pool_next had returned 0");
    size_t before = work->children.size;
    deque_list_put(&work->children, packet);
    work->put_bytes += work->children.size - before;
    if (work->state == WORK_IN_PACKET && work->call.flags & DWM_REPEATABLE)
        return work->put_bytes <= MAX_CHILDREN_BYTES ||
               error_raise("a repeatable packet has put over 1 GiB of new packets; put fewer, and let those "
                           "put the rest");
    bool is_wanted = work->state != WORK_IN_PACKET || work->put_bytes > PRODUCER_BYTES ||
                     atomic_load_explicit(&channel_deque.shared->hungry, memory_order_relaxed);
    return !is_wanted || publish(work);
}

int dwm_pool_put(dwm_pool_t *pool, const void *packet, size_t size, int priority)
{
    work_t *work = WORK;
    if (work && size > DWM_PACKET_MAX)
        error_raise("dwm_pool_put was given %zu bytes; a packet holds at most %d", size, DWM_PACKET_MAX);
    return !error_occurred && work && work_start(work) &&
                   put(work, &(deque_packet_t){packet, size, priority, 0})
               ? 0
               : -1;
}

int dwm_pool_next(dwm_pool_t *pool, const void **packet, size_t *size)
{
    work_t *work = WORK;
    int status = work_next(work);
    if (status > 0) {
        *packet = work->packet.data;
        *size = work->packet.size;
    }
    return status;
}

int dwm_pool_result(dwm_pool_t *pool, const void *data, size_t size)
{
    return work_result(WORK, data, size) ? 0 : -1;
}

int dwm_pool_end(dwm_pool_t *pool)
{
    return work_end(WORK);
}

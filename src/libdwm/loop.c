// SPDX-License-Identifier: MIT
// Loops. A packet is a range of items.
#include "libdwm/error.h"
#include "libdwm/work.h"

#define WORK work_of(loop, WIRE_CALL_LOOP, __func__)

dwm_loop_t *dwm_loop_begin(int64_t lo, int64_t hi, unsigned flags)
{
    int64_t count;
    if (hi > lo && __builtin_sub_overflow(hi, lo, &count))
        error_raise("dwm_loop_begin was given more than INT64_MAX items");
    return (dwm_loop_t *)work_begin(
        __func__, (wire_call_t){.kind = WIRE_CALL_LOOP, .first = lo, .second = hi, .flags = flags});
}

int dwm_loop_reduce(dwm_loop_t *loop, void *variables, size_t count, dwm_type_t type, dwm_op_t op)
{
    return work_reduce(WORK, variables, count, type, op) ? 0 : -1;
}

int dwm_loop_bound(dwm_loop_t *loop, double *best, dwm_op_t op)
{
    return work_bound(WORK, best, op) ? 0 : -1;
}

int dwm_loop_gather(dwm_loop_t *loop, dwm_gather_t *gather, void *argument)
{
    return work_gather(WORK, gather, argument) ? 0 : -1;
}

int dwm_loop_least(dwm_loop_t *loop, int64_t items)
{
    return work_least(WORK, items) ? 0 : -1;
}

int dwm_loop_next(dwm_loop_t *loop, int64_t *lo, int64_t *hi)
{
    work_t *work = WORK;
    int status = work_next(work);
    if (status > 0) {
        memcpy(lo, work->packet.data, sizeof *lo);
        memcpy(hi, work->packet.data + sizeof *lo, sizeof *hi);
    }
    return status;
}

int dwm_loop_result(dwm_loop_t *loop, const void *data, size_t size)
{
    return work_result(WORK, data, size) ? 0 : -1;
}

int dwm_loop_end(dwm_loop_t *loop)
{
    return work_end(WORK);
}

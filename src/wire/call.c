// SPDX-License-Identifier: MIT
#include "wire/call.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void wire_put_call(wire_writer_t *writer, const wire_call_t *call)
{
    wire_put_u8(writer, call->kind);
    wire_put_u64(writer, call->first);
    wire_put_u64(writer, call->second);
    wire_put_u32(writer, call->flags);
    wire_put_u32(writer, call->marks);
    wire_put_u32(writer, call->leader);
    wire_put_u64(writer, call->least_items);
    wire_put_u8(writer, call->reductions.count);
    for (uint32_t i = 0; i < call->reductions.count; i++) {
        wire_put_u32(writer, call->reductions.each[i].length);
        wire_put_u8(writer, call->reductions.each[i].type);
        wire_put_u8(writer, call->reductions.each[i].op);
    }
}

static bool get_reductions(wire_reader_t *reader, wire_reductions_t *all)
{
    all->count = wire_get_u8(reader);
    if (all->count > WIRE_MAX_REDUCTIONS)
        return false;
    for (wire_reduction_t *one = all->each; one < all->each + all->count; one++) {
        one->length = wire_get_u32(reader);
        one->type = wire_get_u8(reader);
        one->op = wire_get_u8(reader);
        if (one->type >= WIRE_TYPE_COUNT || one->op >= WIRE_OP_COUNT)
            return false;
    }
    return wire_reductions_bytes(all) <= WIRE_MAX_REDUCE_BYTES;
}

wire_call_t wire_get_call(wire_reader_t *reader)
{
    wire_call_t call = {.kind = wire_get_u8(reader)};
    call.first = wire_get_u64(reader);
    call.second = wire_get_u64(reader);
    call.flags = wire_get_u32(reader);
    call.marks = wire_get_u32(reader);
    call.leader = wire_get_u32(reader);
    call.least_items = wire_get_u64(reader);
    int64_t items;
    bool is_too_long = call.second > call.first && __builtin_sub_overflow(call.second, call.first, &items);
    if (call.kind < WIRE_CALL_COUNT && !is_too_long && get_reductions(reader, &call.reductions))
        return call;
    reader->failed = true;
    return (wire_call_t){0};
}

static void describe(const wire_call_t *call, char *text, size_t size)
{
    static const char *const NAMES[WIRE_CALL_COUNT] = {[WIRE_CALL_INIT] = "dwm_init",
                                                       [WIRE_CALL_END] = "the end of its work",
                                                       [WIRE_CALL_FINALIZE] = "dwm_finalize"};
    unsigned flags = call->flags & ~(WIRE_HAS_BOUND | WIRE_BOUND_IS_MAX);
    if (call->kind == WIRE_CALL_LOOP)
        snprintf(text, size, "dwm_loop_begin(%" PRId64 ", %" PRId64 ", %u)", call->first, call->second,
                 flags);
    else if (call->kind == WIRE_CALL_POOL)
        snprintf(text, size, "dwm_pool_begin(%u)", flags);
    else if (call->kind == WIRE_CALL_BCAST)
        snprintf(text, size, "dwm_bcast of %" PRId64 " bytes from rank %" PRId64, call->first, call->second);
    else
        snprintf(text, size, "%s", NAMES[call->kind]);
}

bool wire_call_merge(wire_call_t *all, const wire_call_t *one, char *reason, size_t size)
{
    all->marks |= one->marks;
    if (__builtin_add_overflow(all->least_items, one->least_items, &all->least_items))
        all->least_items = UINT64_MAX;
    all->leader = one->leader < all->leader ? one->leader : all->leader;
    if (all->kind == one->kind && all->first == one->first && all->second == one->second &&
        all->flags == one->flags && memcmp(&all->reductions, &one->reductions, sizeof all->reductions) == 0)
        return true;
    char earlier[96], later[96];
    describe(all, earlier, sizeof earlier);
    describe(one, later, sizeof later);
    if (strcmp(earlier, later) == 0)
        snprintf(reason, size, "ranks disagree about the reductions or the bound of %s", earlier);
    else
        snprintf(reason, size, "ranks disagree: one called %s, another %s", earlier, later);
    return false;
}

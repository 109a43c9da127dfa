// SPDX-License-Identifier: MIT
#include "wire/call.h"

#include <inttypes.h>
#include <stdio.h>

void wire_put_call(wire_writer_t *writer, const wire_call_t *call)
{
    wire_put_u8(writer, call->kind);
    wire_put_u64(writer, call->first);
    wire_put_u64(writer, call->second);
    wire_put_u32(writer, call->flags);
    wire_put_u8(writer, call->can_pmix);
}

wire_call_t wire_get_call(wire_reader_t *reader)
{
    wire_call_t call;
    call.kind = wire_get_u8(reader);
    call.first = wire_get_u64(reader);
    call.second = wire_get_u64(reader);
    call.flags = wire_get_u32(reader);
    call.can_pmix = wire_get_u8(reader);
    if (call.kind >= WIRE_CALL_COUNT) {
        reader->failed = true;
        call.kind = WIRE_CALL_INIT;
    }
    return call;
}

static void describe(const wire_call_t *call, char *text, size_t size)
{
    if (call->kind == WIRE_CALL_LOOP)
        snprintf(text, size, "dwm_loop_begin(%" PRId64 ", %" PRId64 ", %u)", call->first, call->second,
                 call->flags);
    else if (call->kind == WIRE_CALL_BCAST)
        snprintf(text, size, "dwm_bcast of %" PRId64 " bytes from rank %" PRId64, call->first, call->second);
    else
        snprintf(text, size, "%s", call->kind == WIRE_CALL_INIT ? "dwm_init" : "dwm_finalize");
}

bool wire_call_merge(wire_call_t *all, const wire_call_t *one, char *reason, size_t size)
{
    all->can_pmix &= one->can_pmix;
    if (all->kind == one->kind && all->first == one->first && all->second == one->second &&
        all->flags == one->flags)
        return true;
    char earlier[96], later[96];
    describe(all, earlier, sizeof earlier);
    describe(one, later, sizeof later);
    snprintf(reason, size, "ranks disagree: one called %s, another %s", earlier, later);
    return false;
}

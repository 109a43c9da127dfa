// SPDX-License-Identifier: GPL-2.0-or-later
// A collective call, and then a list of packets.
#include "wire/call.h"

#include "fuzz.h"
#include "wire/deque.h"
#include "wire/protocol.h"

static void check_call(const wire_call_t *call)
{
    char reason[WIRE_TEXT_BYTES] = "";
    wire_call_t all = *call, other = *call;
    fuzz_assert(wire_reductions_bytes(&call->reductions) <= WIRE_MAX_REDUCE_BYTES);
    fuzz_assert(wire_call_merge(&all, call, reason, sizeof reason) && all.least_items >= call->least_items);
    other.kind = (call->kind + 1) % WIRE_CALL_COUNT;
    fuzz_assert(!wire_call_merge(&all, &other, reason, sizeof reason) && strstr(reason, "one called"));
}

// A deque gives back all that it was given, best first.
static void check_packets(wire_reader_t list)
{
    static deque_t deque;
    fuzz_assert((deque.shared || deque_create(&deque)) && deque_reset(&deque, &(wire_reductions_t){0}));
    fuzz_assert(deque_add(&deque, list.data, list.left));
    uint64_t balance = 0;
    deque_packet_t packet;
    while (deque_list_get(&list, &packet))
        balance += 1 + packet.size + packet.kills;
    for (int32_t last = INT32_MAX; deque_take(&deque, &packet); last = packet.priority) {
        fuzz_assert(packet.priority <= last && deque_commit(&deque, NULL, 0));
        balance -= 1 + packet.size + packet.kills;
    }
    fuzz_assert(balance == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    wire_reader_t reader = wire_reader(data, size);
    wire_call_t call = wire_get_call(&reader);
    if (reader.failed)
        return 0;
    wire_writer_t bytes = {0};
    wire_put_call(&bytes, &call);
    fuzz_assert(bytes.size == size - reader.left && !memcmp(bytes.data, data, bytes.size));
    wire_writer_free(&bytes);
    check_call(&call);
    check_packets(reader);
    return 0;
}

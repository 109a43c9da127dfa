// SPDX-License-Identifier: GPL-2.0-or-later
// A datagram between an agent and a controller, with its status and GPUs.
#include "wire/heartbeat.h"

#include "figures.h"

static void check_same(const wire_heartbeat_t *a, const wire_heartbeat_t *b)
{
    fuzz_assert(a->type == b->type && a->token == b->token && a->counter == b->counter);
    fuzz_assert(!strcmp(a->node, b->node) && !memcmp(a->cookie, b->cookie, sizeof a->cookie));
    for (wire_profile_t profile = 0; profile < WIRE_PROFILE_COUNT; profile++)
        fuzz_assert(fuzz_is_near(a->status.speed[profile], b->status.speed[profile]));
    fuzz_assert(fuzz_is_near(a->status.load, b->status.load) && a->status.cpus == b->status.cpus);
    fuzz_assert(a->status.owner == b->status.owner && a->gpus.count == b->gpus.count);
    for (unsigned i = 0; i < a->gpus.count; i++) {
        fuzz_assert(fuzz_is_near(wire_gpu_at(&a->gpus, i).score, wire_gpu_at(&b->gpus, i).score));
        fuzz_assert(fuzz_is_near(a->gpus.each[i].load, b->gpus.each[i].load));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    wire_heartbeat_t message, again;
    if (!wire_heartbeat_decode(data, size, &message))
        return 0;
    fuzz_assert(!wire_heartbeat_decode(data, size - 1, &again));
    wire_writer_t bytes = {0};
    memset(message.key, 7, sizeof message.key);
    wire_heartbeat_encode(&message, &bytes);
    fuzz_assert(wire_heartbeat_decode(bytes.data, bytes.size, &again));
    check_same(&message, &again);
    if (message.type == WIRE_REPORT) {
        check_status(&message.status);
        check_gpus(&message.gpus);
        fuzz_assert(!wire_heartbeat_is_authentic(data, size, message.key));
        fuzz_assert(wire_heartbeat_is_authentic(bytes.data, bytes.size, message.key));
    } else {
        fuzz_assert(bytes.size == size && !memcmp(bytes.data, data, size));
    }
    wire_writer_free(&bytes);
    return 0;
}

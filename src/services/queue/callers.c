// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/queue/callers.h"

#include <sys/param.h>

#include "overlay/need.h"

enum {
    BASES = 8,
    RECENT = 256,
    BLOCK_BYTES = 16, // the least that is copied from a base
    INDEX_PLACES = 2048,
    // Differences beyond this many bytes each pay for a new base, once they add up to so many times its size.
    SMALL_BYTES = 96,
    BASE_PRICE = 4,
};

typedef struct {
    char *reason;
    size_t count;
    uint32_t nodes[];
} shunned_t;

// Without a base its bytes are whole. Otherwise they are pieces, each of some new bytes and a range of the
// base.
struct caller {
    callers_t *all;
    caller_t *base;
    void *note;
    shunned_t *shunned;
    uint32_t holders, hash, size;
    uint8_t bytes[];
};

typedef struct {
    caller_t *caller;
    uint32_t blocks[INDEX_PLACES]; // by hash: where a block begins
} base_t;

// It holds none of the callers that it knows.
struct callers {
    base_t bases[BASES];
    size_t next_base, excess_bytes, bytes;
    caller_t *recent[RECENT];
    wire_writer_t whole, best, trial;
};

callers_t *callers_create(void)
{
    return need(calloc(1, sizeof(callers_t)));
}

void callers_destroy(callers_t *callers)
{
    wire_writer_free(&callers->whole);
    wire_writer_free(&callers->best);
    wire_writer_free(&callers->trial);
    free(callers);
}

size_t callers_bytes(const callers_t *callers)
{
    return callers->bytes;
}

static uint32_t hash_of(const uint8_t *data, size_t size)
{
    uint64_t hash = size, word;
    for (size_t done = 0; done + sizeof word <= size; done += sizeof word) {
        memcpy(&word, data + done, sizeof word);
        hash = (hash ^ hash >> 29 ^ word) * 0x9e3779b97f4a7c15;
    }
    return hash >> 32;
}

static void put_piece(wire_writer_t *pieces, const uint8_t *fresh, size_t fresh_size, size_t from,
                      size_t size)
{
    wire_put_bytes(pieces, fresh, fresh_size);
    wire_put_u32(pieces, from);
    wire_put_u32(pieces, size);
}

static bool has_block(const caller_t *base, size_t from, const uint8_t *block)
{
    return from + BLOCK_BYTES <= base->size && memcmp(base->bytes + from, block, BLOCK_BYTES) == 0;
}

// It first tries the place at which the base would go on if only some bytes had been replaced.
static void find_differences(const base_t *base, bytes_t bytes, wire_writer_t *pieces)
{
    const uint8_t *data = bytes.data, *old = base->caller->bytes;
    size_t done = 0, old_done = 0;
    pieces->size = 0;
    for (size_t at = 0; at + BLOCK_BYTES <= bytes.size;) {
        size_t from = old_done + (at - done), size = BLOCK_BYTES;
        if (!has_block(base->caller, from, data + at))
            from = base->blocks[hash_of(data + at, BLOCK_BYTES) % INDEX_PLACES];
        if (!has_block(base->caller, from, data + at)) {
            at++;
            continue;
        }
        for (; at > done && from > 0 && data[at - 1] == old[from - 1]; size++)
            at--, from--;
        size_t most = MIN(bytes.size - at, base->caller->size - from);
        while (size + BLOCK_BYTES <= most && memcmp(data + at + size, old + from + size, BLOCK_BYTES) == 0)
            size += BLOCK_BYTES;
        while (size < most && data[at + size] == old[from + size])
            size++;
        put_piece(pieces, data + done, at - done, from, size);
        done = at += size;
        old_done = from + size;
    }
    if (done < bytes.size)
        put_piece(pieces, data + done, bytes.size - done, 0, 0);
    need_room(!pieces->failed);
}

static caller_t *create(callers_t *callers, caller_t *base, bytes_t bytes)
{
    caller_t *caller = need(malloc(sizeof *caller + bytes.size));
    *caller = (caller_t){callers, base ? caller_hold(base) : NULL, .holders = 1, .size = bytes.size};
    if (bytes.size > 0)
        memcpy(caller->bytes, bytes.data, bytes.size);
    callers->bytes += sizeof *caller + bytes.size;
    return caller;
}

static caller_t *create_base(callers_t *callers, bytes_t bytes)
{
    base_t *base = &callers->bases[callers->next_base++ % BASES];
    *base = (base_t){.caller = create(callers, NULL, bytes)};
    for (size_t from = 0; from + BLOCK_BYTES <= bytes.size; from += BLOCK_BYTES)
        base->blocks[hash_of(base->caller->bytes + from, BLOCK_BYTES) % INDEX_PLACES] = from;
    callers->excess_bytes = 0;
    return base->caller;
}

// Leaves the differences in `best`. The latest base is tried first.
static caller_t *nearest_base(callers_t *callers, bytes_t bytes)
{
    caller_t *nearest = NULL;
    for (size_t age = 1; age <= BASES && !(nearest && callers->best.size <= SMALL_BYTES); age++) {
        const base_t *base = &callers->bases[(callers->next_base - age) % BASES];
        if (!base->caller)
            continue;
        find_differences(base, bytes, &callers->trial);
        if (nearest && callers->trial.size >= callers->best.size)
            continue;
        wire_writer_t worse = callers->best;
        callers->best = callers->trial;
        callers->trial = worse;
        nearest = base->caller;
    }
    return nearest;
}

// One that a node has refused is not shared with a later call, which may follow the mending.
static bool is_same(const caller_t *caller, uint32_t hash, bytes_t bytes)
{
    if (!caller || caller->hash != hash || caller->shunned)
        return false;
    bytes_t known = caller_bytes(caller);
    return known.size == bytes.size && (bytes.size == 0 || memcmp(known.data, bytes.data, bytes.size) == 0);
}

caller_t *callers_keep(callers_t *callers, bytes_t bytes)
{
    uint32_t hash = hash_of(bytes.data, bytes.size);
    caller_t **recent = &callers->recent[hash % RECENT];
    if (is_same(*recent, hash, bytes))
        return caller_hold(*recent);
    caller_t *base = nearest_base(callers, bytes);
    if (base && callers->best.size > SMALL_BYTES)
        callers->excess_bytes += callers->best.size - SMALL_BYTES;
    if (base && callers->best.size < bytes.size / 2 && callers->excess_bytes < BASE_PRICE * bytes.size)
        *recent = create(callers, base, bytes_of(&callers->best));
    else
        *recent = create_base(callers, bytes);
    (*recent)->hash = hash;
    return *recent;
}

caller_t *caller_hold(caller_t *caller)
{
    caller->holders++;
    return caller;
}

void caller_drop(caller_t *caller)
{
    for (caller_t *base; caller && --caller->holders == 0; caller = base) {
        callers_t *callers = caller->all;
        base = caller->base;
        if (callers->recent[caller->hash % RECENT] == caller)
            callers->recent[caller->hash % RECENT] = NULL;
        for (size_t i = 0; !base && i < BASES; i++)
            if (callers->bases[i].caller == caller)
                callers->bases[i].caller = NULL;
        callers->bytes -= sizeof *caller + caller->size;
        if (caller->shunned)
            free(caller->shunned->reason);
        free(caller->shunned);
        free(caller);
    }
}

bytes_t caller_bytes(const caller_t *caller)
{
    if (!caller->base)
        return (bytes_t){caller->bytes, caller->size};
    wire_writer_t *whole = &caller->all->whole;
    whole->size = 0;
    for (wire_reader_t pieces = wire_reader(caller->bytes, caller->size); pieces.left > 0;) {
        size_t fresh_size;
        const void *fresh = wire_get_bytes(&pieces, &fresh_size);
        uint32_t from = wire_get_u32(&pieces), size = wire_get_u32(&pieces);
        wire_put_raw(whole, fresh, fresh_size);
        wire_put_raw(whole, caller->base->bytes + from, size);
    }
    need_room(!whole->failed);
    return bytes_of(whole);
}

void **caller_note(caller_t *caller)
{
    return &caller->note;
}

void caller_shun(caller_t *caller, uint32_t node, const char *reason)
{
    if (caller_shuns(caller, node))
        return;
    size_t count = caller->shunned ? caller->shunned->count : 0;
    caller->shunned = need(realloc(caller->shunned, sizeof(shunned_t) + (count + 1) * sizeof node));
    if (count == 0)
        caller->shunned->reason = need(strdup(reason));
    caller->shunned->nodes[count] = node;
    caller->shunned->count = count + 1;
}

bool caller_shuns(const caller_t *caller, uint32_t node)
{
    for (size_t i = 0; caller->shunned && i < caller->shunned->count; i++)
        if (caller->shunned->nodes[i] == node)
            return true;
    return false;
}

const char *caller_trouble(const caller_t *caller)
{
    return caller->shunned ? caller->shunned->reason : NULL;
}

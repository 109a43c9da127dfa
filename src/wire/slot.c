// SPDX-License-Identifier: MIT
// After the header come blocks whose sizes are powers of two. The heap that orders the packets, and the lists
// of free blocks, are only an index, which nobody reads after the task's death.
#include "wire/slot.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    UNIT_BYTES = 32, // blocks are named by their offset in these
    FIRST_BLOCK = 16,
    FIRST_BYTES = 64 << 10,
    LIST_HEADER_BYTES = 9,
    ROOM_BYTES = 4 << 20,
    SHORT_STACK = 4096, // costs next to nothing to turn round at each theft
};
_Static_assert(sizeof(slot_shared_t) <= (size_t)FIRST_BLOCK * UNIT_BYTES, "the header fits");

#define NEVER UINT64_MAX
#define MAX_BYTES (64ULL << 30)

// A packet is to do from commit `born` until commit `done`.
typedef struct {
    uint64_t born, done;
    uint32_t size, next;
    int32_t priority;
    uint8_t class, kills;
    _Alignas(8) uint8_t data[];
} block_t;

typedef struct {
    uint64_t serial;
    int32_t priority;
    uint32_t block;
} entry_t;

// Death stops a process between two instructions, so only the compiler could reorder its stores.
static void keep_order(void)
{
    atomic_signal_fence(memory_order_seq_cst);
}

static block_t *block_at(const slot_t *slot, uint32_t block)
{
    return (block_t *)((char *)slot->shared + (size_t)block * UNIT_BYTES);
}

static uint64_t class_bytes(unsigned class)
{
    return 2ULL * UNIT_BYTES << class;
}

static entry_t *heap_of(const slot_t *slot)
{
    return (entry_t *)block_at(slot, slot->shared->heap)->data;
}

static uint32_t count_of(const slot_t *slot)
{
    return atomic_load_explicit(&slot->shared->count, memory_order_relaxed);
}

static inline void note_waiting(slot_t *slot, int change, uint32_t block)
{
    uint64_t bytes = atomic_load_explicit(&slot->shared->bytes, memory_order_relaxed);
    bytes += change * class_bytes(block_at(slot, block)->class);
    atomic_store_explicit(&slot->shared->bytes, bytes, memory_order_relaxed);
    atomic_store_explicit(&slot->shared->count, count_of(slot) + change, memory_order_relaxed);
}

void slot_list_put(wire_writer_t *list, const slot_packet_t *packet)
{
    uint8_t *to = wire_append(list, LIST_HEADER_BYTES + (size_t)packet->size);
    if (!to)
        return;
    memcpy(to, &packet->size, 4);
    memcpy(to + 4, &packet->priority, 4);
    to[8] = packet->kills;
    if (packet->size > 0)
        memcpy(to + LIST_HEADER_BYTES, packet->data, packet->size);
}

bool slot_list_get(wire_reader_t *list, slot_packet_t *packet)
{
    if (list->left < LIST_HEADER_BYTES)
        return false;
    memcpy(&packet->size, list->data, 4);
    memcpy(&packet->priority, list->data + 4, 4);
    packet->kills = list->data[8];
    packet->data = list->data + LIST_HEADER_BYTES;
    return wire_get_raw(list, LIST_HEADER_BYTES + (size_t)packet->size);
}

bool slot_attach(slot_t *slot, int fd)
{
    void *memory = mmap(NULL, FIRST_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    *slot = (slot_t){memory == MAP_FAILED ? NULL : memory, FIRST_BYTES, fd};
    if (!slot->shared)
        close(fd);
    return slot->shared;
}

bool slot_create(slot_t *slot)
{
    int fd = memfd_create("dwm-slot", MFD_CLOEXEC);
    if (fd < 0 || !slot_attach(slot, fd))
        return false;
    if (ftruncate(fd, FIRST_BYTES) != 0) {
        slot_close(slot);
        return false;
    }
    slot->shared->size_bytes = FIRST_BYTES;
    return true;
}

void slot_close(slot_t *slot)
{
    if (slot->shared) {
        munmap(slot->shared, slot->mapped_bytes);
        close(slot->fd);
    }
    slot->shared = NULL;
}

bool slot_refresh(slot_t *slot)
{
    size_t size = slot->shared->size_bytes;
    if (size <= slot->mapped_bytes)
        return true;
    void *memory = mremap(slot->shared, slot->mapped_bytes, size, MREMAP_MAYMOVE);
    if (memory == MAP_FAILED)
        return false;
    *slot = (slot_t){memory, size, slot->fd};
    return true;
}

static bool grow(slot_t *slot, uint64_t needed_bytes)
{
    uint64_t size = slot->shared->size_bytes;
    while (size < needed_bytes)
        size *= 2;
    errno = ENOMEM;
    if (size > MAX_BYTES || ftruncate(slot->fd, size) != 0)
        return false;
    slot->shared->size_bytes = size;
    return slot_refresh(slot);
}

// Returns a block that holds no packet yet, or 0.
static uint32_t allocate(slot_t *slot, uint64_t size)
{
    unsigned class = 0;
    while (class_bytes(class) < size + sizeof(block_t))
        class ++;
    if (class >= SLOT_CLASSES)
        return 0;
    uint32_t block = slot->shared->free[class];
    if (block) {
        slot->shared->free[class] = block_at(slot, block)->next;
        return block;
    }
    block = slot->shared->top;
    uint64_t end = (uint64_t)block * UNIT_BYTES + class_bytes(class);
    if (end > slot->shared->size_bytes && !grow(slot, end))
        return 0;
    *block_at(slot, block) = (block_t){.born = NEVER, .class = class};
    keep_order();
    slot->shared->top = end / UNIT_BYTES;
    return block;
}

static void release(slot_t *slot, uint32_t block)
{
    block_t *freed = block_at(slot, block);
    freed->born = NEVER;
    keep_order();
    freed->next = slot->shared->free[freed->class];
    slot->shared->free[freed->class] = block;
}

bool slot_reset(slot_t *slot, const wire_reductions_t *reductions)
{
    uint64_t size = slot->shared->size_bytes;
    if (size > FIRST_BYTES)
        fallocate(slot->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, FIRST_BYTES, size - FIRST_BYTES);
    *slot->shared = (slot_shared_t){
        .size_bytes = size, .top = FIRST_BLOCK, .bound = __builtin_inf(), .room_bytes = ROOM_BYTES};
    for (int i = 0; i < 2; i++) {
        uint32_t values = allocate(slot, wire_reductions_bytes(reductions));
        if (!values)
            return false;
        slot->shared->tallies[i].values = values;
        wire_reductions_reset(reductions, block_at(slot, values)->data);
    }
    uint32_t heap = allocate(slot, sizeof(entry_t));
    slot->shared->heap = heap;
    return heap;
}

void *slot_values(const slot_t *slot, const slot_tally_t *tally)
{
    return block_at(slot, tally->values)->data;
}

static bool comes_before(const entry_t *a, const entry_t *b)
{
    return a->priority != b->priority ? a->priority > b->priority : a->serial > b->serial;
}

// While each packet comes before all that wait, as in a depth-first search, the index is a stack. Turned
// round, that is a heap.
static void turn_round(slot_t *slot)
{
    entry_t *heap = heap_of(slot);
    for (size_t lo = 0, hi = count_of(slot); lo + 1 < hi; lo++, hi--) {
        entry_t other = heap[lo];
        heap[lo] = heap[hi - 1];
        heap[hi - 1] = other;
    }
    slot->shared->is_heap = !slot->shared->is_heap;
}

static bool heap_push(slot_t *slot, entry_t entry)
{
    size_t at = count_of(slot);
    uint32_t old = slot->shared->heap;
    if (sizeof(block_t) + (at + 1) * sizeof entry > class_bytes(block_at(slot, old)->class)) {
        uint32_t grown = allocate(slot, (at + 1) * sizeof entry);
        if (!grown)
            return false;
        memcpy(block_at(slot, grown)->data, heap_of(slot), at * sizeof entry);
        slot->shared->heap = grown;
        release(slot, old);
    }
    entry_t *heap = heap_of(slot);
    if (at == 0)
        slot->shared->is_heap = false;
    else if (!slot->shared->is_heap && !comes_before(&entry, &heap[at - 1]))
        turn_round(slot);
    for (; slot->shared->is_heap && at > 0 && comes_before(&entry, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = entry;
    note_waiting(slot, 1, entry.block);
    return true;
}

static entry_t heap_pop(slot_t *slot)
{
    entry_t *heap = heap_of(slot), first = heap[slot->shared->is_heap ? 0 : count_of(slot) - 1];
    note_waiting(slot, -1, first.block);
    if (!slot->shared->is_heap)
        return first;
    size_t count = count_of(slot), at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && comes_before(&heap[child + 1], &heap[child]);
        if (!comes_before(&heap[child], &heap[count]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = heap[count];
    return first;
}

static bool add_from(slot_t *slot, const void *data, size_t size, uint64_t born)
{
    wire_reader_t list = {.data = data, .left = size};
    for (slot_packet_t packet; slot_list_get(&list, &packet);) {
        uint32_t block = allocate(slot, packet.size);
        if (!block)
            return false;
        block_t *added = block_at(slot, block);
        added->done = NEVER;
        added->size = packet.size;
        added->priority = packet.priority;
        added->kills = packet.kills;
        memcpy(added->data, packet.data, packet.size);
        keep_order();
        added->born = born;
        if (!heap_push(slot, (entry_t){slot->shared->serial++, packet.priority, block}))
            return false;
    }
    return true;
}

bool slot_add(slot_t *slot, const void *list, size_t size)
{
    return add_from(slot, list, size, 0);
}

static slot_packet_t packet_in(const block_t *block)
{
    return (slot_packet_t){block->data, block->size, block->priority, block->kills};
}

bool slot_take(slot_t *slot, slot_packet_t *packet)
{
    if (count_of(slot) == 0)
        return false;
    slot->shared->current = heap_pop(slot).block;
    block_t *block = block_at(slot, slot->shared->current);
    block->done = slot->shared->commits + 1;
    *packet = packet_in(block);
    return true;
}

bool slot_commit(slot_t *slot, const void *children, size_t size)
{
    if (!add_from(slot, children, size, slot->shared->commits + 1))
        return false;
    keep_order();
    slot->shared->commits++;
    keep_order();
    if (slot->shared->current)
        release(slot, slot->shared->current);
    slot->shared->current = 0;
    return true;
}

static void move_out(slot_t *slot, uint32_t block, wire_writer_t *list)
{
    slot_packet_t packet = packet_in(block_at(slot, block));
    if (list)
        slot_list_put(list, &packet);
    release(slot, block);
}

// The heap's last entry is a leaf, so it is among the oldest, and can go without a repair.
static void move_last_out(slot_t *slot, wire_writer_t *list)
{
    uint32_t block = heap_of(slot)[count_of(slot) - 1].block;
    note_waiting(slot, -1, block);
    move_out(slot, block, list);
}

// Takes every other one of the best. Those that stay go back in without the heap's having to grow.
static uint32_t steal_best(slot_t *slot, uint32_t count, size_t end_bytes, wire_writer_t *list)
{
    entry_t kept[256];
    uint32_t stolen = 0, keep = 0;
    for (; stolen < count && keep < sizeof kept / sizeof *kept && count_of(slot) && list->size < end_bytes;
         stolen++) {
        move_out(slot, heap_pop(slot).block, list);
        if (count_of(slot))
            kept[keep++] = heap_pop(slot);
    }
    while (keep > 0)
        heap_push(slot, kept[--keep]);
    return stolen;
}

uint32_t slot_steal(slot_t *slot, uint32_t count, size_t max_bytes, wire_writer_t *list)
{
    size_t end_bytes = list->size + max_bytes;
    bool was_stack = !slot->shared->is_heap;
    if (was_stack)
        turn_round(slot);
    if (count_of(slot) && heap_of(slot)[0].priority != heap_of(slot)[count_of(slot) - 1].priority)
        return steal_best(slot, count, end_bytes, list);
    uint32_t stolen = 0;
    for (; stolen < count && count_of(slot) && list->size < end_bytes; stolen++)
        move_last_out(slot, list);
    if (was_stack && count_of(slot) <= SHORT_STACK)
        turn_round(slot);
    return stolen;
}

bool slot_revoke(slot_t *slot, wire_writer_t *list)
{
    if (!slot->shared->current)
        return false;
    move_out(slot, slot->shared->current, list);
    slot->shared->current = 0;
    return slot->shared->is_revoked = true;
}

void slot_clear(slot_t *slot)
{
    while (count_of(slot))
        move_last_out(slot, NULL);
}

static bool list_to_do(const slot_t *slot, bool held, wire_writer_t *list)
{
    uint64_t commits = slot->shared->commits;
    size_t before = list->size;
    for (uint32_t at = FIRST_BLOCK; at < slot->shared->top;
         at += class_bytes(block_at(slot, at)->class) / UNIT_BYTES) {
        const block_t *block = block_at(slot, at);
        slot_packet_t packet = packet_in(block);
        packet.kills += held;
        if (block->born <= commits && block->done == (held ? commits + 1 : NEVER))
            slot_list_put(list, &packet);
    }
    return list->size > before;
}

bool slot_salvage(const slot_t *slot, wire_writer_t *list)
{
    bool held = list_to_do(slot, true, list);
    list_to_do(slot, false, list);
    return held;
}

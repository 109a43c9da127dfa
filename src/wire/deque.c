// SPDX-License-Identifier: MIT
// After the header come blocks whose sizes are powers of two. The heap that orders the packets, and the lists
// of free blocks, are only an index, which nobody reads after the task's death.
#include "wire/deque.h"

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
_Static_assert(sizeof(deque_shared_t) <= (size_t)FIRST_BLOCK * UNIT_BYTES, "the header fits");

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

static block_t *block_at(const deque_t *deque, uint32_t block)
{
    return (block_t *)((char *)deque->shared + (size_t)block * UNIT_BYTES);
}

static uint64_t class_bytes(unsigned class)
{
    return 2ULL * UNIT_BYTES << class;
}

static entry_t *heap_of(const deque_t *deque)
{
    return (entry_t *)block_at(deque, deque->shared->heap)->data;
}

static uint32_t count_of(const deque_t *deque)
{
    return atomic_load_explicit(&deque->shared->count, memory_order_relaxed);
}

static inline void note_waiting(deque_t *deque, int change, uint32_t block)
{
    uint64_t bytes = atomic_load_explicit(&deque->shared->bytes, memory_order_relaxed);
    bytes += change * class_bytes(block_at(deque, block)->class);
    atomic_store_explicit(&deque->shared->bytes, bytes, memory_order_relaxed);
    atomic_store_explicit(&deque->shared->count, count_of(deque) + change, memory_order_relaxed);
}

void deque_list_put(wire_writer_t *list, const deque_packet_t *packet)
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

bool deque_list_get(wire_reader_t *list, deque_packet_t *packet)
{
    if (list->left < LIST_HEADER_BYTES)
        return false;
    memcpy(&packet->size, list->data, 4);
    memcpy(&packet->priority, list->data + 4, 4);
    packet->kills = list->data[8];
    packet->data = list->data + LIST_HEADER_BYTES;
    return wire_get_raw(list, LIST_HEADER_BYTES + (size_t)packet->size);
}

bool deque_attach(deque_t *deque, int fd)
{
    void *memory = mmap(NULL, FIRST_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    *deque = (deque_t){memory == MAP_FAILED ? NULL : memory, FIRST_BYTES, fd};
    if (!deque->shared)
        close(fd);
    return deque->shared;
}

bool deque_create(deque_t *deque)
{
    int fd = memfd_create("dwm-deque", MFD_CLOEXEC);
    if (fd < 0 || !deque_attach(deque, fd))
        return false;
    if (ftruncate(fd, FIRST_BYTES) != 0) {
        deque_close(deque);
        return false;
    }
    deque->shared->size_bytes = FIRST_BYTES;
    return true;
}

void deque_close(deque_t *deque)
{
    if (deque->shared) {
        munmap(deque->shared, deque->mapped_bytes);
        close(deque->fd);
    }
    deque->shared = NULL;
}

bool deque_refresh(deque_t *deque)
{
    size_t size = deque->shared->size_bytes;
    if (size <= deque->mapped_bytes)
        return true;
    void *memory = mremap(deque->shared, deque->mapped_bytes, size, MREMAP_MAYMOVE);
    if (memory == MAP_FAILED)
        return false;
    *deque = (deque_t){memory, size, deque->fd};
    return true;
}

static bool grow(deque_t *deque, uint64_t needed_bytes)
{
    uint64_t size = deque->shared->size_bytes;
    while (size < needed_bytes)
        size *= 2;
    errno = ENOMEM;
    if (size > MAX_BYTES || ftruncate(deque->fd, size) != 0)
        return false;
    deque->shared->size_bytes = size;
    return deque_refresh(deque);
}

// Returns a block that holds no packet yet, or 0.
static uint32_t allocate(deque_t *deque, uint64_t size)
{
    unsigned class = 0;
    while (class_bytes(class) < size + sizeof(block_t))
        class ++;
    if (class >= DEQUE_CLASSES)
        return 0;
    uint32_t block = deque->shared->free[class];
    if (block) {
        deque->shared->free[class] = block_at(deque, block)->next;
        return block;
    }
    block = deque->shared->top;
    uint64_t end = (uint64_t)block * UNIT_BYTES + class_bytes(class);
    if (end > deque->shared->size_bytes && !grow(deque, end))
        return 0;
    *block_at(deque, block) = (block_t){.born = NEVER, .class = class};
    keep_order();
    deque->shared->top = end / UNIT_BYTES;
    return block;
}

static void release(deque_t *deque, uint32_t block)
{
    block_t *freed = block_at(deque, block);
    freed->born = NEVER;
    keep_order();
    freed->next = deque->shared->free[freed->class];
    deque->shared->free[freed->class] = block;
}

bool deque_reset(deque_t *deque, const wire_reductions_t *reductions)
{
    uint64_t size = deque->shared->size_bytes;
    if (size > FIRST_BYTES)
        fallocate(deque->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, FIRST_BYTES, size - FIRST_BYTES);
    *deque->shared = (deque_shared_t){
        .size_bytes = size, .top = FIRST_BLOCK, .bound = __builtin_inf(), .room_bytes = ROOM_BYTES};
    for (int i = 0; i < 2; i++) {
        uint32_t values = allocate(deque, wire_reductions_bytes(reductions));
        if (!values)
            return false;
        deque->shared->tallies[i].values = values;
        wire_reductions_reset(reductions, block_at(deque, values)->data);
    }
    uint32_t heap = allocate(deque, sizeof(entry_t));
    deque->shared->heap = heap;
    return heap;
}

void *deque_values(const deque_t *deque, const deque_tally_t *tally)
{
    return block_at(deque, tally->values)->data;
}

static bool comes_before(const entry_t *a, const entry_t *b)
{
    return a->priority != b->priority ? a->priority > b->priority : a->serial > b->serial;
}

// While each packet comes before all that wait, as in a depth-first search, the index is a stack. Turned
// round, that is a heap.
static void turn_round(deque_t *deque)
{
    entry_t *heap = heap_of(deque);
    for (size_t lo = 0, hi = count_of(deque); lo + 1 < hi; lo++, hi--) {
        entry_t other = heap[lo];
        heap[lo] = heap[hi - 1];
        heap[hi - 1] = other;
    }
    deque->shared->is_heap = !deque->shared->is_heap;
}

static bool heap_push(deque_t *deque, entry_t entry)
{
    size_t at = count_of(deque);
    uint32_t old = deque->shared->heap;
    if (sizeof(block_t) + (at + 1) * sizeof entry > class_bytes(block_at(deque, old)->class)) {
        uint32_t grown = allocate(deque, (at + 1) * sizeof entry);
        if (!grown)
            return false;
        memcpy(block_at(deque, grown)->data, heap_of(deque), at * sizeof entry);
        deque->shared->heap = grown;
        release(deque, old);
    }
    entry_t *heap = heap_of(deque);
    if (at == 0)
        deque->shared->is_heap = false;
    else if (!deque->shared->is_heap && !comes_before(&entry, &heap[at - 1]))
        turn_round(deque);
    for (; deque->shared->is_heap && at > 0 && comes_before(&entry, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = entry;
    note_waiting(deque, 1, entry.block);
    return true;
}

static entry_t heap_pop(deque_t *deque)
{
    entry_t *heap = heap_of(deque), first = heap[deque->shared->is_heap ? 0 : count_of(deque) - 1];
    note_waiting(deque, -1, first.block);
    if (!deque->shared->is_heap)
        return first;
    size_t count = count_of(deque), at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && comes_before(&heap[child + 1], &heap[child]);
        if (!comes_before(&heap[child], &heap[count]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = heap[count];
    return first;
}

static bool add_from(deque_t *deque, const void *data, size_t size, uint64_t born)
{
    wire_reader_t list = {.data = data, .left = size};
    for (deque_packet_t packet; deque_list_get(&list, &packet);) {
        uint32_t block = allocate(deque, packet.size);
        if (!block)
            return false;
        block_t *added = block_at(deque, block);
        added->done = NEVER;
        added->size = packet.size;
        added->priority = packet.priority;
        added->kills = packet.kills;
        memcpy(added->data, packet.data, packet.size);
        keep_order();
        added->born = born;
        if (!heap_push(deque, (entry_t){deque->shared->serial++, packet.priority, block}))
            return false;
    }
    return true;
}

bool deque_add(deque_t *deque, const void *list, size_t size)
{
    return add_from(deque, list, size, 0);
}

static deque_packet_t packet_in(const block_t *block)
{
    return (deque_packet_t){block->data, block->size, block->priority, block->kills};
}

bool deque_take(deque_t *deque, deque_packet_t *packet)
{
    if (count_of(deque) == 0)
        return false;
    deque->shared->current = heap_pop(deque).block;
    block_t *block = block_at(deque, deque->shared->current);
    block->done = deque->shared->commits + 1;
    *packet = packet_in(block);
    return true;
}

bool deque_commit(deque_t *deque, const void *children, size_t size)
{
    if (!add_from(deque, children, size, deque->shared->commits + 1))
        return false;
    keep_order();
    deque->shared->commits++;
    keep_order();
    if (deque->shared->current)
        release(deque, deque->shared->current);
    deque->shared->current = 0;
    return true;
}

static void move_out(deque_t *deque, uint32_t block, wire_writer_t *list)
{
    deque_packet_t packet = packet_in(block_at(deque, block));
    if (list)
        deque_list_put(list, &packet);
    release(deque, block);
}

// The heap's last entry is a leaf, so it is among the oldest, and can go without a repair.
static void move_last_out(deque_t *deque, wire_writer_t *list)
{
    uint32_t block = heap_of(deque)[count_of(deque) - 1].block;
    note_waiting(deque, -1, block);
    move_out(deque, block, list);
}

// Takes every other one of the best. Those that stay go back in without the heap's having to grow.
static uint32_t steal_best(deque_t *deque, uint32_t count, size_t end_bytes, wire_writer_t *list)
{
    entry_t kept[256];
    uint32_t stolen = 0, keep = 0;
    for (; stolen < count && keep < sizeof kept / sizeof *kept && count_of(deque) && list->size < end_bytes;
         stolen++) {
        move_out(deque, heap_pop(deque).block, list);
        if (count_of(deque))
            kept[keep++] = heap_pop(deque);
    }
    while (keep > 0)
        heap_push(deque, kept[--keep]);
    return stolen;
}

uint32_t deque_steal(deque_t *deque, uint32_t count, size_t max_bytes, wire_writer_t *list)
{
    size_t end_bytes = list->size + max_bytes;
    bool was_stack = !deque->shared->is_heap;
    if (was_stack)
        turn_round(deque);
    if (count_of(deque) && heap_of(deque)[0].priority != heap_of(deque)[count_of(deque) - 1].priority)
        return steal_best(deque, count, end_bytes, list);
    uint32_t stolen = 0;
    for (; stolen < count && count_of(deque) && list->size < end_bytes; stolen++)
        move_last_out(deque, list);
    if (was_stack && count_of(deque) <= SHORT_STACK)
        turn_round(deque);
    return stolen;
}

bool deque_revoke(deque_t *deque, wire_writer_t *list)
{
    if (!deque->shared->current)
        return false;
    move_out(deque, deque->shared->current, list);
    deque->shared->current = 0;
    return deque->shared->is_revoked = true;
}

void deque_clear(deque_t *deque)
{
    while (count_of(deque))
        move_last_out(deque, NULL);
}

static bool list_to_do(const deque_t *deque, bool held, wire_writer_t *list)
{
    uint64_t commits = deque->shared->commits;
    size_t before = list->size;
    for (uint32_t at = FIRST_BLOCK; at < deque->shared->top;
         at += class_bytes(block_at(deque, at)->class) / UNIT_BYTES) {
        const block_t *block = block_at(deque, at);
        deque_packet_t packet = packet_in(block);
        packet.kills += held;
        if (block->born <= commits && block->done == (held ? commits + 1 : NEVER))
            deque_list_put(list, &packet);
    }
    return list->size > before;
}

bool deque_salvage(const deque_t *deque, wire_writer_t *list)
{
    bool held = list_to_do(deque, true, list);
    list_to_do(deque, false, list);
    return held;
}

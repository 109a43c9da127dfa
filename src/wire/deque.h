// SPDX-License-Identifier: MIT
// The memory that one task shares with its node's broker: the packets that wait for the task, and what it has
// committed. The task may be killed at any instruction, even under the lock, so one store decides each
// commit, and the broker can tell from the blocks alone which packets are still to do.
#ifndef DWM_WIRE_DEQUE_H
#define DWM_WIRE_DEQUE_H

#include <stdatomic.h>

#include "wire/reduce.h"

enum {
    DEQUE_CLASSES = 28
};

// What a task has committed so far.
typedef struct {
    uint64_t packets;
    uint64_t frames; // of those that it sent by socket as part of its packets
    double busy_s;   // in loops
    uint32_t values; // the block of its reductions since the broker last took them
} deque_tally_t;

typedef struct {
    // Signs from the broker, which need no lock.
    atomic_bool stop;   // take no more packets
    atomic_bool rest;   // take none for now
    atomic_bool hungry; // others have none: ring if there are some here
    atomic_bool mail;   // read the socket
    _Atomic double bound;
    _Atomic uint64_t room_bytes; // a producer waits while the deque holds more
    // Signs from the task.
    atomic_bool seeded;           // it has asked for a packet, so all its first puts are made
    atomic_bool polls;            // it calls dwm_progress, so it may drop a packet when the work is over
    _Atomic uint64_t least_items; // of a packet of the loop; 0 if it has not said
    _Atomic double began_s;       // its current packet, by the monotonic clock

    atomic_bool lock;
    _Atomic uint32_t count;   // waiting packets; a hint without the lock
    _Atomic uint64_t bytes;   // their blocks' size; likewise
    uint64_t commits;         // the store that decides
    deque_tally_t tallies[2]; // the one for `commits` is `commits % 2`
    uint64_t size_bytes, serial;
    bool is_revoked; // the current packet has been given to another, so the task must drop it
    bool is_heap;    // else the index is a stack
    uint32_t top, heap, current, free[DEQUE_CLASSES]; // blocks
} deque_shared_t;

// One process's view. The memory moves when it grows, so keep no pointer into it across a call.
typedef struct {
    deque_shared_t *shared;
    size_t mapped_bytes;
    int fd;
} deque_t;

// A packet in a deque, or in a list of packets.
typedef struct {
    const void *data;
    uint32_t size;
    int32_t priority;
    uint8_t kills; // tasks that died while they held it
} deque_packet_t;

// A list of packets is a wire_writer_t.
void deque_list_put(wire_writer_t *list, const deque_packet_t *packet);
// Returns false at the end, or for a malformed list.
bool deque_list_get(wire_reader_t *list, deque_packet_t *packet);

// Both return false, with errno. deque_attach takes over `fd`.
bool deque_create(deque_t *deque);
bool deque_attach(deque_t *deque, int fd);
void deque_close(deque_t *deque);

static inline bool deque_try_lock(deque_t *deque)
{
    return !atomic_exchange_explicit(&deque->shared->lock, true, memory_order_acquire);
}

static inline void deque_unlock(deque_t *deque)
{
    atomic_store_explicit(&deque->shared->lock, false, memory_order_release);
}

static inline deque_tally_t *deque_tally(const deque_t *deque)
{
    return &deque->shared->tallies[deque->shared->commits % 2];
}

// All that follows needs the lock, or a task that waits or is dead. A false result means that memory ran out.

// Maps what the other side has added. Call it first.
bool deque_refresh(deque_t *deque);
// Empties the deque for new work.
bool deque_reset(deque_t *deque, const wire_reductions_t *reductions);
void *deque_values(const deque_t *deque, const deque_tally_t *tally);

// Adds packets that are to do at once. Of equal priorities, the last one added comes first.
bool deque_add(deque_t *deque, const void *list, size_t size);
// Makes the first packet the current one. Returns false if there is none.
bool deque_take(deque_t *deque, deque_packet_t *packet);
// Commits the current packet with its children. Fill in the other tally first.
bool deque_commit(deque_t *deque, const void *children, size_t size);

// Moves up to `count` packets, and little more than `max_bytes`, to a list, and returns how many. Where
// priorities differ it takes a fair share of the best; else old ones, which in a search are the largest.
uint32_t deque_steal(deque_t *deque, uint32_t count, size_t max_bytes, wire_writer_t *list);
// Moves the packet that the task is working on to a list, which may be NULL. Returns whether there was one.
bool deque_revoke(deque_t *deque, wire_writer_t *list);
// Drops the waiting packets.
void deque_clear(deque_t *deque);
// After the task's death: lists all that is to do. The packet that it held comes first, with one more kill;
// returns whether there was one.
bool deque_salvage(const deque_t *deque, wire_writer_t *list);

#endif

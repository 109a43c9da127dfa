// SPDX-License-Identifier: GPL-2.0-or-later
// A slot is a place in which one of a run's commands runs at a time. The run numbers its slots fastest first,
// and among equals one of each node comes before a second of any. Those of nodes that are added later come
// last.
#ifndef DWM_SCHED_SLOTS_H
#define DWM_SCHED_SLOTS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint32_t tasks; // its slots
    double speed;   // of one task. If any node's is unknown, slots_rank makes them all 1
    uint32_t first; // slots_rank sets this
} slots_node_t;

typedef struct {
    uint32_t node, task;
} slot_place_t;

typedef struct {
    slots_node_t *nodes;
    uint32_t node_count, count;
    slot_place_t *places; // by slot
    uint32_t *numbers;    // by a node's `first` and a task
} slots_t;

// Takes over `nodes`. Returns false if memory runs out. Free the slots even then.
bool slots_rank(slots_t *slots, slots_node_t *nodes, uint32_t node_count);
// Returns false if memory runs out.
bool slots_add(slots_t *slots, slots_node_t node);
void slots_free(slots_t *slots);

static inline uint32_t slots_number(const slots_t *slots, uint32_t node, uint32_t task)
{
    return slots->numbers[slots->nodes[node].first + task];
}

// A set of slots is an array of words with a bit for each.
enum {
    SLOTS_A_WORD = 64
};

static inline uint32_t slots_words(const slots_t *slots)
{
    return slots->count / SLOTS_A_WORD + 1;
}

static inline bool slots_contain(const uint64_t *set, uint32_t slot)
{
    return set[slot / SLOTS_A_WORD] >> slot % SLOTS_A_WORD & 1;
}

static inline void slots_mark(uint64_t *set, uint32_t slot, bool is_in)
{
    uint64_t bit = 1ULL << slot % SLOTS_A_WORD, *word = &set[slot / SLOTS_A_WORD];
    *word = is_in ? *word | bit : *word & ~bit;
}

// The first slot among these bits of a word, which are not all 0.
static inline uint32_t slots_first(uint32_t word, uint64_t bits)
{
    return word * SLOTS_A_WORD + __builtin_ctzll(bits);
}

#endif

// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/grants.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

// A run that leaves a slot idle for this long has no use for it, or cannot answer.
static const double STALE_S = 0.25;
// Until such a run shows life, it gets one slot from the others this often, so that it has the chance to.
static const double DOZE_S = 1;

struct claim {
    grants_t *grants;
    void *run;
    uint32_t most, wanted, held;
    uint64_t commands;
    uint64_t turn;   // of its latest grant, or of its coming
    uint32_t cursor; // in a review: the slots before it are not to be had
    uint32_t shunned;
    double dozes_until_s; // 0 unless it has let a slot go stale, and has not been heard from since
    LIST_ENTRY(claim) entry;
    uint64_t *shuns, holds[]; // sets of slots, in one block
};

typedef struct {
    claim_t *holder, *user;
    uint32_t commands;
    bool is_lost, is_used; // the second since its grant
    double idle_s;         // since when
} slot_t;

struct grants {
    const slots_t *slots;
    grants_tell_f *tell;
    LIST_HEAD(, claim) claims;
    uint32_t open_claims, alive;
    uint64_t turns;
    uint64_t *idle;       // the set of slots that live and have no commands
    uint64_t *idle_words; // likewise, the words of that set that are not 0; in the same block
    slot_t each[];
};

static void set_idle(grants_t *grants, uint32_t slot, bool is_idle)
{
    slots_mark(grants->idle, slot, is_idle);
    slots_mark(grants->idle_words, slot / SLOTS_A_WORD, grants->idle[slot / SLOTS_A_WORD]);
}

// Returns the number of words if there is none from there on.
static uint32_t next_idle_word(const grants_t *grants, uint32_t word)
{
    uint32_t words = slots_words(grants->slots);
    for (; word < words; word += SLOTS_A_WORD - word % SLOTS_A_WORD) {
        uint64_t rest = grants->idle_words[word / SLOTS_A_WORD] >> word % SLOTS_A_WORD;
        if (rest)
            return word + __builtin_ctzll(rest);
    }
    return words;
}

grants_t *grants_create(const slots_t *slots, grants_tell_f *tell)
{
    grants_t *grants = calloc(1, sizeof *grants + slots->count * sizeof(slot_t));
    if (!grants || !(grants->idle = calloc(2 * slots_words(slots), sizeof *grants->idle))) {
        free(grants);
        return NULL;
    }
    grants->idle_words = grants->idle + slots_words(slots);
    grants->slots = slots;
    grants->tell = tell;
    grants->alive = slots->count;
    for (uint32_t slot = 0; slot < slots->count; slot++)
        set_idle(grants, slot, true);
    return grants;
}

void grants_destroy(grants_t *grants)
{
    if (grants)
        free(grants->idle);
    free(grants);
}

claim_t *grants_join(grants_t *grants, void *run, uint32_t most_slots)
{
    uint32_t words = slots_words(grants->slots);
    claim_t *claim = calloc(1, sizeof *claim + 2 * words * sizeof(uint64_t));
    if (!claim)
        return NULL;
    claim->grants = grants;
    claim->run = run;
    claim->shuns = claim->holds + words;
    claim->most = MAX(most_slots, 1);
    claim->turn = ++grants->turns;
    LIST_INSERT_HEAD(&grants->claims, claim, entry);
    grants->open_claims++;
    return claim;
}

void grants_leave(claim_t *claim)
{
    LIST_REMOVE(claim, entry);
    free(claim);
}

static void revoke_slot(grants_t *grants, uint32_t slot)
{
    claim_t *holder = grants->each[slot].holder;
    if (!holder)
        return;
    holder->held--;
    slots_mark(holder->holds, slot, false);
    grants->each[slot].holder = NULL;
    if (holder->most > 0 && !grants->each[slot].is_lost)
        grants->tell(holder->run, slot, false);
}

void grants_want(claim_t *claim, uint32_t slots)
{
    claim->wanted = MIN(slots, claim->most);
    claim->dozes_until_s = 0;
}

void grants_shun(claim_t *claim, uint32_t node, bool shuns)
{
    grants_t *grants = claim->grants;
    for (uint32_t task = 0; task < grants->slots->nodes[node].tasks; task++) {
        uint32_t slot = slots_number(grants->slots, node, task);
        claim->shunned += shuns - slots_contain(claim->shuns, slot);
        slots_mark(claim->shuns, slot, shuns);
        if (shuns && grants->each[slot].holder == claim)
            revoke_slot(grants, slot);
    }
}

void grants_close(claim_t *claim)
{
    grants_t *grants = claim->grants;
    grants->open_claims -= claim->most > 0;
    claim->most = claim->wanted = 0;
    for (uint32_t slot = 0; claim->held > 0; slot++)
        if (grants->each[slot].holder == claim)
            revoke_slot(grants, slot);
}

static bool is_short(const claim_t *claim)
{
    const grants_t *grants = claim->grants;
    return claim->held < MIN(grants->open_claims == 1 ? claim->most : claim->wanted, grants->alive);
}

static bool is_dozing(const claim_t *claim, double now_s)
{
    return now_s < claim->dozes_until_s;
}

// Of those that are short and not through with the review, the one with the fewest, and then with the longest
// wait. With `slot`, only of those that would take it from another.
static claim_t *find_neediest(const grants_t *grants, const uint32_t *slot, double now_s)
{
    claim_t *best = NULL;
    for (claim_t *claim = LIST_FIRST(&grants->claims); claim; claim = LIST_NEXT(claim, entry)) {
        bool is_candidate =
            is_short(claim) && (slot ? !slots_contain(claim->shuns, *slot) && !is_dozing(claim, now_s)
                                     : claim->cursor < grants->slots->count);
        if (is_candidate &&
            (!best || claim->held < best->held || (claim->held == best->held && claim->turn < best->turn)))
            best = claim;
    }
    return best;
}

static bool is_spare(const slot_t *slot)
{
    return !slot->holder || slot->holder->held > slot->holder->wanted;
}

// Where there are more runs than slots, they take turns.
static bool is_owed(const slot_t *slot, const claim_t *claim)
{
    const claim_t *holder = slot->holder;
    return holder != claim &&
           (is_spare(slot) || holder->held > claim->held + 1 || (claim->held == 0 && slot->is_used));
}

bool grants_note_sent(claim_t *claim, uint32_t number, uint32_t commands)
{
    slot_t *slot = &claim->grants->each[number];
    claim->dozes_until_s = 0;
    if (slot->holder != claim)
        return false;
    slot->user = claim;
    slot->commands += commands;
    claim->commands += commands;
    set_idle(claim->grants, number, false);
    return true;
}

static void drop_commands(slot_t *slot, uint32_t commands)
{
    if (slot->user)
        slot->user->commands -= commands;
    slot->commands -= commands;
    if (slot->commands == 0)
        slot->user = NULL;
}

// A run that keeps commands waiting behind each other would never leave its slots idle.
void grants_note_finished(grants_t *grants, uint32_t number, uint32_t commands, double now_s)
{
    slot_t *slot = &grants->each[number];
    if (commands == 0 || slot->commands == 0)
        return;
    drop_commands(slot, MIN(commands, slot->commands));
    slot->is_used = true;
    slot->idle_s = now_s;
    set_idle(grants, number, slot->commands == 0);
    const claim_t *neediest = find_neediest(grants, &number, now_s);
    if (slot->commands > 0 && neediest && is_owed(slot, neediest))
        revoke_slot(grants, number);
}

void grants_lose(grants_t *grants, uint32_t number)
{
    slot_t *slot = &grants->each[number];
    grants->alive -= !slot->is_lost;
    slot->is_lost = true;
    revoke_slot(grants, number);
    drop_commands(slot, slot->commands);
    set_idle(grants, number, false);
}

void *grants_user(const grants_t *grants, uint32_t slot)
{
    return grants->each[slot].user ? grants->each[slot].user->run : NULL;
}

uint64_t grants_commands(const claim_t *claim)
{
    return claim->commands;
}

// Moves the cursor to the next slot that the run can have, and lowers `*due_s` to when one more may be had.
static bool find_slot(claim_t *claim, double now_s, double *due_s)
{
    const grants_t *grants = claim->grants;
    uint32_t from = claim->cursor;
    for (uint32_t word = from / SLOTS_A_WORD;
         (word = next_idle_word(grants, word)) < slots_words(grants->slots); word++) {
        uint64_t bits = grants->idle[word] & ~claim->holds[word] & ~claim->shuns[word];
        if (word == from / SLOTS_A_WORD)
            bits &= UINT64_MAX << from % SLOTS_A_WORD;
        while (bits) {
            const slot_t *slot = &grants->each[claim->cursor = slots_first(word, bits)];
            if (is_spare(slot))
                return true;
            double from_s = is_owed(slot, claim) ? 0 : slot->idle_s + STALE_S;
            bits &= bits - 1;
            if (is_dozing(claim, now_s)) {
                from_s = claim->dozes_until_s;
                bits &= ~slot->holder->holds[word];
            }
            if (now_s >= from_s)
                return true;
            *due_s = fmin(*due_s, from_s);
        }
    }
    claim->cursor = grants->slots->count;
    return false;
}

static void grant_slot(claim_t *claim, uint32_t number, double now_s)
{
    grants_t *grants = claim->grants;
    slot_t *slot = &grants->each[number];
    if (!is_spare(slot) && now_s >= slot->idle_s + STALE_S)
        slot->holder->dozes_until_s = now_s + DOZE_S;
    if (claim->dozes_until_s > 0)
        claim->dozes_until_s = now_s + DOZE_S;
    revoke_slot(grants, number);
    *slot = (slot_t){.holder = claim, .idle_s = now_s};
    claim->held++;
    slots_mark(claim->holds, number, true);
    claim->turn = ++grants->turns;
    grants->tell(claim->run, number, true);
}

double grants_review(grants_t *grants, double now_s)
{
    double due_s = INFINITY;
    for (claim_t *claim = LIST_FIRST(&grants->claims); claim; claim = LIST_NEXT(claim, entry))
        claim->cursor = 0;
    for (claim_t *claim; (claim = find_neediest(grants, NULL, now_s));) {
        if (find_slot(claim, now_s, &due_s)) {
            grant_slot(claim, claim->cursor, now_s);
        } else if (claim->held == 0 && claim->shunned == 0 && !is_dozing(claim, now_s)) {
            // Nobody has a better right to any slot.
            break;
        }
    }
    return due_s;
}

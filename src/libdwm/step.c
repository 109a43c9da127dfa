// SPDX-License-Identifier: MIT
// From one packet to the next. While the deque has packets and the broker wants nothing, no system call is
// made.
#include <time.h>

#include "libdwm/channel.h"
#include "libdwm/error.h"
#include "libdwm/session.h"
#include "libdwm/work.h"

// A task with a long pile of its own looks this often whether its broker is still there.
static const double LOOK_S = 0.5;

static work_t *running;

static double clock_s(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static bool is_loop(const work_t *work)
{
    return work->call.kind == WIRE_CALL_LOOP;
}

static bool ring(void)
{
    return channel_send(MSG(work_ring));
}

static bool send_bound(work_t *work)
{
    if (!work->best || !(work->sign * *work->best < work->shared_bound))
        return true;
    work->shared_bound = work->sign * *work->best;
    work->frames++;
    return channel_send(MSG(work_bound, work->shared_bound));
}

static void take_bound(work_t *work, double bound)
{
    if (!work->best || !(bound < work->shared_bound))
        return;
    work->shared_bound = bound;
    if (bound < work->sign * *work->best)
        *work->best = work->sign * bound;
}

bool work_start(work_t *work)
{
    program_release_t answer;
    if (work->state != WORK_NEW)
        return true;
    work->state = WORK_BETWEEN;
    running = work;
    if (!session_call(&work->call, &answer))
        return false;
    channel_deque.shared->least_items = work->call.least_items;
    return true;
}

// Moves the user's variables into the next tally, which counts once the commit is made.
static void fold_variables(work_t *work, const deque_tally_t *last, deque_tally_t *next)
{
    const wire_reductions_t *all = &work->call.reductions;
    char *from = deque_values(&channel_deque, last), *to = deque_values(&channel_deque, next);
    for (size_t i = 0, at = 0; i < all->count; at += wire_reduction_stride(&all->each[i++])) {
        wire_reduction_apply(&all->each[i], to + at, from + at, work->variables[i]);
        wire_reduction_reset(&all->each[i], work->variables[i]);
    }
}

// Needs the lock. Unless the work is repeatable, nobody needs the variables before the end.
static bool commit(work_t *work, bool folds)
{
    deque_shared_t *shared = channel_deque.shared;
    const deque_tally_t *last = deque_tally(&channel_deque);
    deque_tally_t *next = &shared->tallies[(shared->commits + 1) % 2];
    next->frames = work->frames;
    next->packets = last->packets + (work->state == WORK_IN_PACKET);
    next->busy_s = last->busy_s;
    if (is_loop(work) && work->state == WORK_IN_PACKET)
        next->busy_s += clock_s(CLOCK_MONOTONIC) - work->packet_began_s;
    if (folds)
        fold_variables(work, last, next);
    if (work->children.failed || !deque_commit(&channel_deque, work->children.data, work->children.size))
        return error_raise("out of memory for the packets that wait");
    work->children.size = work->result_bytes = work->put_bytes = 0;
    work->state = WORK_BETWEEN;
    return true;
}

// Needs the lock. The copy stays put while the deque grows.
static bool take(work_t *work)
{
    deque_packet_t packet;
    if (atomic_load_explicit(&channel_deque.shared->stop, memory_order_relaxed) ||
        atomic_load_explicit(&channel_deque.shared->rest, memory_order_relaxed) ||
        !deque_take(&channel_deque, &packet))
        return false;
    work->packet.size = 0;
    wire_put_raw(&work->packet, packet.data, packet.size);
    work->state = WORK_IN_PACKET;
    return true;
}

bool work_offer(void)
{
    deque_shared_t *shared = channel_deque.shared;
    if (!atomic_load_explicit(&shared->hungry, memory_order_relaxed) || shared->count == 0)
        return true;
    shared->hungry = false;
    return ring();
}

static bool read_mail(work_t *work)
{
    deque_shared_t *shared = channel_deque.shared;
    double now_s = clock_s(CLOCK_MONOTONIC_COARSE);
    atomic_store_explicit(&shared->began_s, now_s, memory_order_relaxed);
    if (!atomic_load_explicit(&shared->mail, memory_order_relaxed) && now_s < work->looked_s + LOOK_S)
        return true;
    shared->mail = false;
    work->looked_s = now_s;
    return channel_drain();
}

static bool begin_packet(work_t *work, bool has_news)
{
    bool runs_low = is_loop(work) && channel_deque.shared->count == 0;
    if (work->packet.failed)
        return error_raise("out of memory");
    if (!(has_news || runs_low ? ring() : work_offer()) || !read_mail(work))
        return false;
    take_bound(work, atomic_load_explicit(&channel_deque.shared->bound, memory_order_relaxed));
    work->earlier_bound = work->shared_bound;
    if (is_loop(work))
        work->packet_began_s = clock_s(CLOCK_MONOTONIC);
    return true;
}

bool work_wait(work_t *work, wait_reason_t reason, bool *is_over)
{
    work_wake_t wake;
    if (!channel_send(MSG(work_wait, reason)) || !channel_expect(&work_wake_type, &wake))
        return false;
    *is_over = wake.is_over;
    return true;
}

// Needs the lock, and gives it up. Undoes a packet that another task has been given, and waits.
static bool drop_packet(work_t *work, wait_reason_t reason, bool *is_over)
{
    work->frames = deque_tally(&channel_deque)->frames;
    deque_unlock(&channel_deque);
    const wire_reductions_t *all = &work->call.reductions;
    for (size_t i = 0; i < all->count; i++)
        wire_reduction_reset(&all->each[i], work->variables[i]);
    work->shared_bound = work->earlier_bound;
    if (work->best)
        *work->best = work->sign * work->earlier_bound;
    work->children.size = work->result_bytes = work->put_bytes = 0;
    work->state = WORK_BETWEEN;
    return work_wait(work, reason, is_over);
}

// Needs the lock.
static bool finish_packet_or_seeds(work_t *work)
{
    if (work->state == WORK_IN_PACKET)
        return commit(work, work->call.flags & DWM_REPEATABLE);
    if (!channel_deque.shared->seeded && commit(work, work->call.flags & DWM_REPEATABLE))
        channel_deque.shared->seeded = true;
    return !error_occurred;
}

int work_next(work_t *work)
{
    if (!work || !work_start(work))
        return -1;
    for (bool is_over = work->state == WORK_OVER; !is_over;) {
        if (!send_bound(work) || !channel_lock())
            return -1;
        if (channel_deque.shared->is_revoked) {
            if (!drop_packet(work, WAIT_AFTER_DROP, &is_over))
                return -1;
            continue;
        }
        bool has_news =
            work->call.flags & DWM_REPEATABLE && work->frames != deque_tally(&channel_deque)->frames;
        bool taken = finish_packet_or_seeds(work) && take(work);
        deque_unlock(&channel_deque);
        if (taken)
            return begin_packet(work, has_news) ? 1 : -1;
        if (error_occurred || !work_wait(work, WAIT_FOR_PACKET, &is_over))
            return -1;
    }
    work->state = WORK_OVER;
    return 0;
}

static bool take_totals(work_t *work, const program_release_t *release)
{
    const wire_reductions_t *all = &work->call.reductions;
    take_bound(work, release->bound);
    if (!channel_check(release->answer.size == wire_reductions_bytes(all)))
        return false;
    for (size_t i = 0, at = 0; i < all->count; at += wire_reduction_stride(&all->each[i++]))
        memcpy(work->variables[i], (const char *)release->answer.data + at,
               wire_reduction_bytes(&all->each[i]));
    return true;
}

// The packet that cancels may hold the answer, so it must not share the fate of the task's earlier ones.
static bool set_last_packet_apart(work_t *work)
{
    bool is_over;
    return !is_loop(work) || !(work->call.flags & DWM_REPEATABLE) || work->state != WORK_IN_PACKET ||
           work_wait(work, WAIT_FOR_REPORT, &is_over);
}

// Needs the lock. A revoked packet cancels nothing: the task that does it again will, with the answer.
static bool drop_last_packet(work_t *work, wire_call_t *call)
{
    bool is_over;
    if (!channel_deque.shared->is_revoked)
        return true;
    call->marks = 0;
    return drop_packet(work, WAIT_FOR_END, &is_over) &&
           (is_over || error_raise("rank %d cancelled the work from a packet that had already been moved to "
                                   "another node, and the packet did not cancel it there",
                                   dwm_rank())) &&
           channel_lock();
}

int work_end(work_t *work)
{
    if (!work)
        return -1;
    // To go on would commit the half-done packet, and pass the failure off as a cancellation.
    if (work->state != WORK_OVER && work_is_unwinding(work)) {
        error_raise("a C++ exception left a %s unfinished", is_loop(work) ? "loop" : "pool");
        return -1;
    }
    wire_call_t call = {.kind = WIRE_CALL_END, .marks = work->state == WORK_OVER ? 0 : WIRE_CANCELS};
    if (!work_start(work) || !set_last_packet_apart(work) || !send_bound(work) || !channel_lock() ||
        !drop_last_packet(work, &call))
        return -1;
    commit(work, true);
    deque_unlock(&channel_deque);
    program_release_t answer;
    bool ended = session_call(&call, &answer) && take_totals(work, &answer);
    wire_writer_free(&work->children);
    wire_writer_free(&work->packet);
    work->state = WORK_CLOSED;
    running = NULL;
    session_set_busy(false);
    return !ended ? -1 : call.marks & WIRE_CANCELS ? DWM_CANCELLED : 0;
}

int dwm_progress(void)
{
    if (!session_is_open(__func__) || !channel_drain())
        return -1;
    if (!running)
        return 0;
    atomic_store_explicit(&channel_deque.shared->polls, true, memory_order_relaxed);
    // A repeatable packet's bound must wait for its commit: run again, it would prune its own answer.
    if (!(running->call.flags & DWM_REPEATABLE) && !send_bound(running))
        return -1;
    take_bound(running, channel_deque.shared->bound);
    return channel_deque.shared->stop;
}

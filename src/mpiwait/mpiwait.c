// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps the table of processes, and talks to dwm-profiler.
#include "mpiwait/mpiwait.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/clock.h"
#include "mpiwait/rank.h"
#include "mpiwait/summary.h"

enum {
    MOST_CANDIDATES = 16,
    MOST_RANKS = PROFILER_MOST_THREADS - MOST_CANDIDATES,
    TICKS_PER_DEPTH = 20,    // between two calls, with room for a late one
    ALL_DEPTHS = 20,         // shared among the threads, while they are few
    LEAST_SWITCHES = 4,      // of each thread, in an answer
    SAMPLES_PER_SECOND = 500 // of each kind, on the whole node: one core does the analysis
};

static const double LEAST_PERIOD_S = 0.004;
static const double ANSWER_S = 0.04, LAST_ANSWER_S = 0.25;
static const double LONGEST_LOOK_S = 2; // between two looks at what a process has loaded

typedef struct {
    pid_t pid;
    double found_s, next_look_s;
    uint64_t code_kib;
    rank_t *rank;
} process_t;

struct mpiwait {
    int profiler;
    process_t *processes; // in the order of their ids
    size_t process_count;
    rank_t *ranks[MOST_RANKS];
    size_t rank_count;
    modules_t *modules; // while there are ranks

    double asked_s;
    bool is_awaiting, is_watching;
    bool is_late;                              // the last call did not get its answer in time
    point_t points[2 * PROFILER_MOST_SAMPLES]; // of the thread whose answer is arriving
    size_t point_count;

    tally_t ended[MOST_RANKS]; // of the run that is going on
    size_t ended_count;
    mpiwait_summary_t earlier_runs;
    tally_t growth;
    uint32_t most_ranks;
    double startup_s;
};

mpiwait_t *mpiwait_create(int profiler)
{
    mpiwait_t *watch = calloc(1, sizeof *watch);
    if (watch) {
        watch->profiler = profiler;
        watch->startup_s = NAN;
    } else if (profiler >= 0) {
        close(profiler);
    }
    return watch;
}

static void hang_up(mpiwait_t *watch)
{
    if (watch->profiler >= 0)
        close(watch->profiler);
    watch->profiler = -1;
    watch->is_awaiting = false;
}

void mpiwait_destroy(mpiwait_t *watch)
{
    if (!watch)
        return;
    hang_up(watch);
    for (size_t i = 0; i < watch->rank_count; i++)
        rank_destroy(watch->ranks[i]);
    modules_destroy(watch->modules);
    free(watch->processes);
    free(watch);
}

static int compare_ids(const void *left, const void *right)
{
    const process_t *a = left, *b = right;
    return (a->pid > b->pid) - (a->pid < b->pid);
}

static process_t *find_process(const mpiwait_t *watch, pid_t pid)
{
    return watch->process_count ? bsearch(&(process_t){.pid = pid}, watch->processes, watch->process_count,
                                          sizeof(process_t), compare_ids)
                                : NULL;
}

static void list_processes(mpiwait_t *watch, const pid_t *pids, size_t count, double now_s)
{
    process_t *processes = calloc(count + 1, sizeof *processes);
    if (!processes)
        return;
    for (size_t i = 0; i < count; i++) {
        const process_t *known = find_process(watch, pids[i]);
        processes[i] = known ? *known : (process_t){.pid = pids[i], .found_s = now_s};
    }
    qsort(processes, count, sizeof *processes, compare_ids);
    free(watch->processes);
    watch->processes = processes;
    watch->process_count = count;
}

// Programs load most libraries early, so an older process is looked at less often.
static void look_at(mpiwait_t *watch, process_t *process, double now_s)
{
    bool is_loading = process->rank && !process->rank->threads[0].timesheet.is_running;
    if (now_s < process->next_look_s && !is_loading)
        return;
    process->next_look_s = now_s + fmin(LONGEST_LOOK_S, (now_s - process->found_s) / 8);
    uint64_t code_kib = space_code_kib(process->pid);
    if (code_kib == process->code_kib || code_kib == 0)
        return;
    process->code_kib = code_kib;
    if (!process->rank && watch->rank_count < MOST_RANKS && space_has_mpi(process->pid)) {
        if (!watch->modules)
            watch->modules = modules_create();
        process->rank = watch->modules ? rank_create(process->pid, now_s) : NULL;
        if (process->rank)
            watch->ranks[watch->rank_count++] = process->rank;
    }
    if (process->rank && watch->profiler >= 0)
        space_read(&process->rank->space, watch->modules, process->pid);
}

static bool is_gone(const mpiwait_t *watch, const rank_t *rank)
{
    const process_t *process = find_process(watch, rank->pid);
    return !process || process->rank != rank;
}

// A steady period could keep step with the program's iterations. But a new one drops the tick that is under
// way, so a thread that runs little keeps its own.
static profiler_wish_t wish_for(thread_t *thread, double least_period_s, uint32_t depth)
{
    if (!thread->period_us)
        thread->depth = depth;
    double period_us = 1e6 * fmax(least_period_s, thread->recent_cpu_s / (TICKS_PER_DEPTH * thread->depth));
    if (thread->ticks < 4 && period_us < 2 * thread->period_us && thread->period_us < 2 * period_us)
        return (profiler_wish_t){.tid = thread->tid};
    double fraction = fmod(clock_now_s() * 1e6, 64) / 64;
    thread->period_us = (uint32_t)fmin(period_us * (1 + fraction / 4), UINT32_MAX);
    return (profiler_wish_t){thread->tid, thread->period_us};
}

static size_t count_candidates(const mpiwait_t *watch)
{
    size_t count = 0;
    for (size_t i = 0; i < watch->rank_count; i++)
        count += rank_candidates(watch->ranks[i]);
    return count;
}

static void ask(mpiwait_t *watch, double now_s)
{
    static profiler_request_t request = {.version = PROFILER_VERSION};
    double interval_s = watch->asked_s ? now_s - watch->asked_s : 0;
    double turn_s = (double)watch->rank_count / SAMPLES_PER_SECOND;
    request.depth = PROFILER_MOST_DEPTH;
    while (request.depth > 1 && request.depth * (watch->rank_count + count_candidates(watch)) > ALL_DEPTHS)
        request.depth /= 2;
    watch->asked_s = now_s;
    size_t count = 0;
    for (size_t place = 0; place <= RANK_CANDIDATES; place++)
        for (size_t i = 0; i < watch->rank_count; i++) {
            thread_t *thread = &watch->ranks[i]->threads[place];
            if (!thread->tid || thread->has_ended)
                continue;
            if (now_s < thread->rest_until_s) {
                thread->is_released = true;
                thread->period_us = 0;
            } else {
                request.wishes[count++] = wish_for(thread, fmax(LEAST_PERIOD_S, turn_s), request.depth);
            }
        }
    if (count == 0 && !watch->is_watching)
        return;
    request.most_switches =
        count ? (uint32_t)fmin(PROFILER_MOST_SAMPLES, LEAST_SWITCHES + interval_s / turn_s) : 0;
    size_t bytes = offsetof(profiler_request_t, wishes) + count * sizeof *request.wishes;
    watch->is_watching = count > 0;
    watch->is_awaiting = true;
    if (send(watch->profiler, &request, bytes, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
        hang_up(watch);
}

static thread_t *find_thread(const mpiwait_t *watch, pid_t tid, rank_t **rank)
{
    for (size_t place = 0; place <= RANK_CANDIDATES; place++)
        for (size_t i = 0; i < watch->rank_count; i++) {
            *rank = watch->ranks[i];
            if ((*rank)->threads[place].tid == tid && !(*rank)->threads[place].has_ended)
                return &(*rank)->threads[place];
        }
    return NULL;
}

static void take(mpiwait_t *watch, const profiler_record_t *record)
{
    if (record->kind == PROFILER_DONE) {
        watch->is_awaiting = false;
        return;
    }
    rank_t *rank;
    thread_t *thread = find_thread(watch, record->tid, &rank);
    if (record->kind != PROFILER_TICK && record->kind != PROFILER_SWITCH) {
        tally_t added =
            thread ? rank_add(rank, thread, watch->points, watch->point_count, record) : (tally_t){0};
        if (thread && rank_is_real(rank))
            tally_add(&watch->growth, added);
        watch->point_count = 0;
    } else if (thread && watch->point_count < sizeof watch->points / sizeof *watch->points) {
        watch->points[watch->point_count++] =
            (point_t){(double)record->time_ns / 1e9, (double)record->cpu_ns / 1e9, record->switches,
                      space_locate(&rank->space, watch->modules, record)};
    }
}

// What has not come by the deadline is taken at the next call.
static void receive(mpiwait_t *watch, double deadline_s)
{
    static profiler_record_t record;
    while (watch->is_awaiting) {
        ssize_t bytes = recv(watch->profiler, &record, sizeof record, MSG_DONTWAIT);
        if (bytes < 0 && errno == EAGAIN) {
            double left_s = deadline_s - clock_now_s();
            if (left_s <= 0)
                return;
            poll(&(struct pollfd){.fd = watch->profiler, .events = POLLIN}, 1, (int)ceil(left_s * 1e3));
        } else if (bytes == (ssize_t)(offsetof(profiler_record_t, stack) + record.stack_bytes)) {
            take(watch, &record);
        } else {
            hang_up(watch);
        }
    }
}

// Returns whether there are new threads to watch.
static bool search_threads(mpiwait_t *watch, double now_s)
{
    size_t used = count_candidates(watch);
    bool has_new = false;
    for (size_t i = 0; i < watch->rank_count; i++) {
        rank_t *rank = watch->ranks[i];
        used -= rank_candidates(rank);
        rank_search(rank, now_s, is_gone(watch, rank) ? 0 : MOST_CANDIDATES - used);
        used += rank_candidates(rank);
        has_new |= rank->threads[1].tid && !rank->threads[1].period_us;
    }
    return has_new;
}

static void end_run(mpiwait_t *watch)
{
    summary_add(&watch->earlier_runs, watch->ended, watch->ended_count);
    watch->ended_count = 0;
}

static void retire(mpiwait_t *watch, rank_t *rank)
{
    if (watch->ended_count == MOST_RANKS)
        end_run(watch);
    if (rank_is_real(rank))
        watch->ended[watch->ended_count++] = rank_tally(rank);
    rank_destroy(rank);
}

// A run is over when none of its ranks is left, even if the next has begun.
static void review_ranks(mpiwait_t *watch, double now_s)
{
    size_t kept = 0;
    uint32_t real = 0;
    bool goes_on = false;
    for (size_t i = 0; i < watch->rank_count; i++) {
        rank_t *rank = watch->ranks[i];
        bool is_here = !is_gone(watch, rank);
        watch->startup_s = fmax(watch->startup_s, rank->startup_s);
        real += is_here && rank_is_real(rank);
        if (!is_here && !watch->is_awaiting) {
            retire(watch, rank);
            continue;
        }
        if (rank->seen_s && (rank->is_refused || watch->profiler < 0))
            rank->earlier.unknown_s += now_s - rank->seen_s;
        goes_on |= rank->seen_s > 0;
        rank->seen_s = now_s;
        watch->ranks[kept++] = rank;
    }
    watch->rank_count = kept;
    if (real > watch->most_ranks)
        watch->most_ranks = real;
    if (!goes_on)
        end_run(watch);
    if (kept == 0) {
        modules_destroy(watch->modules);
        watch->modules = NULL;
    }
}

void mpiwait_sample(mpiwait_t *watch, const pid_t *pids, size_t count)
{
    if (!watch)
        return;
    double now_s = clock_now_s(), patience_s = ANSWER_S;
    list_processes(watch, pids, count, now_s);
    for (size_t i = 0; i < watch->process_count; i++)
        look_at(watch, &watch->processes[i], now_s);
    for (size_t i = 0; i < watch->rank_count; i++)
        if (is_gone(watch, watch->ranks[i]))
            patience_s = LAST_ANSWER_S;
    double deadline_s = clock_now_s() + patience_s;

    receive(watch, deadline_s);
    if (watch->profiler >= 0 && !watch->is_awaiting) {
        if (watch->is_late)
            search_threads(watch, now_s);
        ask(watch, now_s);
        receive(watch, deadline_s);
    }
    watch->is_late = watch->is_awaiting;
    bool has_new = watch->profiler >= 0 && !watch->is_awaiting && search_threads(watch, now_s);
    review_ranks(watch, now_s);
    if (has_new)
        ask(watch, now_s);
}

mpiwait_totals_t mpiwait_totals(const mpiwait_t *watch)
{
    static tally_t tallies[2 * MOST_RANKS];
    if (!watch)
        return (mpiwait_totals_t){.share = NAN, .least = NAN, .startup_s = NAN};
    size_t count = watch->ended_count;
    memcpy(tallies, watch->ended, count * sizeof *tallies);
    for (size_t i = 0; i < watch->rank_count; i++)
        if (rank_is_real(watch->ranks[i]))
            tallies[count++] = rank_tally(watch->ranks[i]);
    mpiwait_summary_t summary = watch->earlier_runs;
    summary_add(&summary, tallies, count);
    return (mpiwait_totals_t){.ranks = watch->most_ranks,
                              .share = summary_share(&summary),
                              .least = summary_least(&summary),
                              .startup_s = watch->startup_s,
                              .summary = summary,
                              .wait_s = watch->growth.wait_s,
                              .measured_s = watch->growth.measured_s};
}

bool mpiwait_is_rank(const mpiwait_t *watch, pid_t pid)
{
    const process_t *process = watch ? find_process(watch, pid) : NULL;
    return process && process->rank && rank_is_real(process->rank);
}

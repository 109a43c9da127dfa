// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiwait/rank.h"

#include <dirent.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    PATH_BYTES = 48,
    BUSY_SAMPLES = 10,
    FORKED_WITHOUT_EXEC = 0x40, // among a process's flags
};

static const double TRIAL_S = 0.3;
// Events make each of a thread's context switches about 2 us longer, which at this rate is 0.5% of its time.
static const double MOST_SWITCHES_PER_S = 2500;
static const double LONGEST_REST = 20; // times the stretch before it

static bool has_rank_variable(pid_t pid)
{
    char path[PATH_BYTES], *entry = NULL;
    snprintf(path, sizeof path, "/proc/%d/environ", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool has = false;
    for (size_t capacity = 0; !has && getdelim(&entry, &capacity, '\0', file) > 0;)
        has = fnmatch("PMI?(X)_RANK=*", entry, FNM_EXTMATCH) == 0;
    free(entry);
    fclose(file);
    return has;
}

static void read_origin(rank_t *rank, double now_s)
{
    char path[PATH_BYTES], line[1024];
    snprintf(path, sizeof path, "/proc/%d/stat", rank->pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    line[fread(line, 1, sizeof line - 1, file)] = '\0';
    fclose(file);
    const char *fields = strrchr(line, ')');
    unsigned flags;
    double start_ticks;
    struct timespec uptime;
    // NOLINTNEXTLINE(cert-err34-c): the numbers are the kernel's
    if (!fields ||
        sscanf(fields, ") %*s %*s %*s %*s %*s %*s %u %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %lf",
               &flags, &start_ticks) != 2)
        return;
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    rank->born_s = now_s - ((double)uptime.tv_sec + (double)uptime.tv_nsec / 1e9) +
                   start_ticks / (double)sysconf(_SC_CLK_TCK);
    rank->was_launched = !(flags & FORKED_WITHOUT_EXEC) && has_rank_variable(rank->pid);
}

rank_t *rank_create(pid_t pid, double now_s)
{
    rank_t *rank = malloc(sizeof *rank);
    if (!rank)
        return NULL;
    *rank = (rank_t){.pid = pid,
                     .born_s = now_s,
                     .threads = {{.tid = pid}},
                     .startup_s = NAN,
                     .next_trial_s = now_s + TRIAL_S,
                     .pause_s = TRIAL_S / 2};
    read_origin(rank, now_s);
    return rank;
}

void rank_destroy(rank_t *rank)
{
    if (rank)
        space_free(&rank->space);
    free(rank);
}

bool rank_is_real(const rank_t *rank)
{
    return rank->was_launched || rank->has_mpi;
}

tally_t rank_tally(const rank_t *rank)
{
    tally_t tally = rank->earlier;
    tally_add(&tally, rank->threads[0].timesheet.tally);
    return tally;
}

size_t rank_candidates(const rank_t *rank)
{
    size_t count = 0;
    for (size_t i = 1; i <= RANK_CANDIDATES; i++)
        count += rank->threads[i].tid != 0;
    return count;
}

// Takes the threads that follow the last one tried. Returns whether any are left after those.
static bool pick_candidates(rank_t *rank, size_t most)
{
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "/proc/%d/task", rank->pid);
    struct dirent **entries;
    int count = scandir(path, &entries, NULL, versionsort);
    size_t picked = 0;
    bool has_more = false;
    for (int i = 0; i < count; i++) {
        pid_t tid = (pid_t)strtol(entries[i]->d_name, NULL, 10);
        free(entries[i]);
        if (tid <= rank->last_tried || (tid == rank->threads[0].tid && !rank->threads[0].has_ended))
            continue;
        if (picked < most)
            rank->threads[++picked].tid = rank->last_tried = tid;
        else
            has_more = true;
    }
    if (count >= 0)
        free(entries);
    return has_more;
}

// MPI's own threads make no calls from the program.
static thread_t *best_caller(rank_t *rank)
{
    thread_t *best = NULL;
    double most_s = rank->threads[0].timesheet.tally.wait_s - rank->last_wait_s;
    for (thread_t *thread = rank->threads + 1; thread <= rank->threads + RANK_CANDIDATES; thread++)
        if (thread->timesheet.has_calls && thread->timesheet.tally.wait_s > most_s) {
            best = thread;
            most_s = thread->timesheet.tally.wait_s;
        }
    return best;
}

// A rank that never waits shows no calls, so a thread at work replaces one that has made none and
// sleeps. After an exec, the main thread has to be watched anew.
static thread_t *stand_in(rank_t *rank)
{
    const thread_t *current = rank->threads;
    bool is_idle =
        !current->timesheet.has_calls && current->timesheet.last.time_s < rank->trial_end_s - TRIAL_S;
    for (thread_t *thread = rank->threads + 1; thread <= rank->threads + RANK_CANDIDATES; thread++)
        if ((current->has_ended && thread->tid == rank->pid) ||
            (is_idle && thread->timesheet.tally.samples >= BUSY_SAMPLES))
            return thread;
    return NULL;
}

static void end_trial(rank_t *rank)
{
    thread_t *current = rank->threads, *best = best_caller(rank);
    if (!best)
        best = stand_in(rank);
    if (best) {
        if (current->timesheet.has_calls)
            tally_add(&rank->earlier, current->timesheet.tally);
        *current = *best;
        rank->is_refused &= current->has_ended;
        rank->has_mpi |= current->timesheet.has_mpi;
    }
    memset(current + 1, 0, RANK_CANDIDATES * sizeof *current);
    rank->trial_end_s = 0;
}

// The rank that holds the others up makes hardly any calls either, so each fruitless search doubles the
// pause.
void rank_search(rank_t *rank, double now_s, size_t most)
{
    const timesheet_t *timesheet = &rank->threads[0].timesheet;
    if (rank->trial_end_s && now_s >= rank->trial_end_s)
        end_trial(rank);
    if (rank->trial_end_s || now_s < rank->next_trial_s || most == 0 || rank->threads[0].is_released ||
        timesheet->has_finalized)
        return;
    bool is_starting = timesheet->has_mpi && !timesheet->is_running && timesheet->last.place >= PLACE_MPI;
    bool is_calling = timesheet->tally.wait_s > rank->last_wait_s;
    rank->last_wait_s = timesheet->tally.wait_s;
    if (!rank->threads[0].has_ended && (is_starting || is_calling)) {
        rank->next_trial_s = now_s + TRIAL_S;
        return;
    }
    rank->trial_end_s = now_s + TRIAL_S;
    if (!pick_candidates(rank, most < RANK_CANDIDATES ? most : RANK_CANDIDATES)) {
        rank->last_tried = 0;
        rank->pause_s *= 2;
        rank->next_trial_s = rank->trial_end_s + rank->pause_s;
    }
}

// A thread that switches too often in its own work is watched only part of the time.
static void plan_rest(thread_t *thread, double now_s)
{
    double length_s = now_s - thread->answered_s;
    double rest_s =
        fmin(thread->timesheet.work_switches / MOST_SWITCHES_PER_S - length_s, LONGEST_REST * length_s);
    thread->rest_until_s = rest_s > 0 && thread->timesheet.is_running ? now_s + rest_s : 0;
}

tally_t rank_add(rank_t *rank, thread_t *thread, point_t *points, size_t count,
                 const profiler_record_t *state)
{
    thread->has_ended = state->kind != PROFILER_WATCHED;
    thread->ticks = 0;
    if (thread->is_released) {
        timesheet_skip(&thread->timesheet, fmax(0, (double)state->time_ns / 1e9 - thread->answered_s));
        thread->is_released = false;
    }
    for (size_t i = 0; i < count; i++)
        thread->ticks += !points[i].switches;
    // Nobody knows when a thread ended, so its time stops at its last sample.
    double time_s = thread->has_ended ? 0 : (double)state->time_ns / 1e9;
    double cpu_s = (double)state->cpu_ns / 1e9;
    tally_t added = timesheet_add(&thread->timesheet, points, count, time_s, cpu_s);
    thread->recent_cpu_s = fmax(cpu_s - thread->cpu_s, thread->recent_cpu_s * 3 / 4);
    thread->cpu_s = cpu_s;
    plan_rest(thread, time_s);
    thread->answered_s = time_s;
    if (thread != rank->threads)
        return (tally_t){0};
    rank->is_refused = state->kind == PROFILER_REFUSED;
    rank->has_mpi |= thread->timesheet.has_mpi;
    if (thread->timesheet.ready_s)
        rank->startup_s = thread->timesheet.ready_s - rank->born_s;
    return added;
}

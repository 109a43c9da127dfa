// SPDX-License-Identifier: GPL-2.0-or-later
// What a run's dispatcher tells the job's root of its commands, and what `sdwm status` asks there.
#ifndef DWM_SERVICES_STATUS_MESSAGES_H
#define DWM_SERVICES_STATUS_MESSAGES_H

#include <math.h>

#include "common/message.h"

enum {
    STATUS_QUEUE = 0, // in place of a run's number
    STATUS_TAIL_BYTES = 1024,
    STATUS_MOST_RUNNING = 10000,
    STATUS_MOST_ENDED = 1000, // in each list
    STATUS_MOST_RUNS = 100,   // of those that are over
};

typedef enum {
    STATUS_RUNNING,
    STATUS_DONE,
    STATUS_FAILED,
    STATUS_SKIPPED, // since something that it comes after has not succeeded
    STATUS_CANCELLED,
    STATUS_RESULTS,
} status_result_t;

typedef struct {
    uint32_t run; // from 1, which the root fills in
    uint64_t id;
    status_result_t result;
    const char *node, *command; // the second as report_brief cuts it
    double elapsed_s;
    uint64_t peak_bytes; // 0 if it is unknown
    // Of one that has not succeeded.
    int exit_status, signal;
    const char *reason; // such as "exit status 3 on n2"
    const char *error_tail;
} status_command_t;
MESSAGE(status_command, 215, run, id, result, node, command, elapsed_s, peak_bytes, exit_status, signal,
        reason, error_tail);

typedef enum {
    WORK_OPEN,
    WORK_READING, // its list goes on, so more will wait
    WORK_FINISHED,
    WORK_STOPPED, // with commands that are not done
    WORK_KILLED,  // its dispatcher has gone without a word
    WORK_STATES,
} work_state_t;

// A run, the queue, or all of the job's work.
typedef struct {
    uint32_t run;
    work_state_t state;
    const char *title;
    uint64_t waiting, unfinished; // the second, of runs that are over
    uint64_t counts[STATUS_RESULTS];
    double elapsed_s;
    double rate, left_s; // in commands a second; either may be NAN
    double silent_s;     // unless it is 0, its dispatcher has not answered, and its figures are so old
} status_work_t;
MESSAGE(status_work, 216, run, state, title, waiting, unfinished, counts[0], counts[1], counts[2], counts[3],
        counts[4], elapsed_s, rate, left_s, silent_s);

static inline bool status_work_is_over(const status_work_t *work)
{
    return work->state >= WORK_FINISHED;
}

static inline double status_work_rate(const status_work_t *work)
{
    uint64_t ended = work->counts[STATUS_DONE] + work->counts[STATUS_FAILED];
    return ended > 0 && work->elapsed_s > 0 ? ended / work->elapsed_s : NAN;
}

// Dispatcher to root: commands that have ended since the last of these.
typedef struct {
    bytes_t commands;
} status_ends_t;
MESSAGE(status_ends, 217, commands);

// Likewise: at its start and its end, a few times a second while anything changes, and when it is polled. So
// the root has an answer even while the dispatcher is stopped.
typedef struct {
    work_state_t state;
    const char *title;
    uint64_t waiting, running;
    double left_s;
    bytes_t commands; // that run
} status_news_t;
MESSAGE(status_news, 218, state, title, waiting, running, left_s, commands);

MESSAGE_WITHOUT_FIELDS(status_poll, 219);

// From `sdwm status`, one at a time.
typedef struct {
    uint32_t most; // in each list of commands
} status_ask_t;
MESSAGE(status_ask, 220, most);

typedef struct {
    bytes_t works;    // the job's as a whole, and then the newest first
    uint64_t runs;    // ever
    bytes_t running;  // the longest first
    bytes_t failures; // the latest first, as in the next two
    bytes_t skips;
    bytes_t ended;   // of those that have run
    bytes_t largest; // by their peak memory
    double mean_peak_bytes;
} status_answer_t;
MESSAGE(status_answer, 221, works, runs, running, failures, skips, ended, largest, mean_peak_bytes);

#endif

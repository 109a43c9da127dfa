// SPDX-License-Identifier: MIT
// A watchdog is a process beside the root of a job's queue, which outlives that root. It sees to it that a
// script does not pass for a success if it leaves work undone, and it remembers that a queue has been lost.
//
// It listens on an abstract socket. A caller sends one int32_t, and the watchdog hangs up when it is through.
#ifndef DWM_WIRE_WATCHDOG_H
#define DWM_WIRE_WATCHDOG_H

#include <inttypes.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

// From whoever starts the brokers to their root: the script's process or 0, a watchdog_scope_t, and the
// watchdog's name.
#define WATCHDOG_ENV "DWM_WATCHDOG"
#define WATCHDOG_ENV_FORMAT "%d:%d:%s"

typedef enum {
    WATCHDOG_OF_SESSION, // outside Slurm; the script is the leader of the login session
    WATCHDOG_OF_JOB,
    WATCHDOG_OF_BATCH_SCRIPT,
} watchdog_scope_t;

#define WATCHDOG_LOSS                                                                                        \
    "the root broker has ended, and the submitted commands were lost with it; some may not have run"

// For a count, and "s" or "".
#define WATCHDOG_LEFT_IN_SALLOC                                                                              \
    "the job has ended with %" PRIu64                                                                        \
    " submitted command%s unfinished or failed; call sdwm wait before you "                                  \
    "leave salloc"

enum {
    // Any user can take an abstract name, and a later root has a watchdog of its own. So each takes the first
    // of so many names that is free, and callers try them all.
    WATCHDOG_NAMES = 8,
    WATCHDOG_NAME_BYTES = 80,
    // A caller's word. The answer is one byte: whether commands have been submitted to that watchdog's root.
    // Any other word is the batch script's wait status from slurmstepd, or salloc's own once it has ended its
    // job. The answer, if there is one, is a line for the job's output, and tells salloc to fail.
    WATCHDOG_QUESTION = -1,
    // The longest that it takes over either.
    WATCHDOG_PATIENCE_S = 15,
};

// Its descriptors. Standard output and standard error are the batch script's, if those are files.
enum {
    WATCHDOG_LISTENER_FD = 3,
    WATCHDOG_LIFELINE_FD = 4,
};

// From the root, on the lifeline: at the first submitted command, whenever `is_settled` changes after that,
// and for each byte that the watchdog sends. That is 0 to say that it is ready, and 1 to ask. Under salloc,
// the root answers unasked as it ends.
typedef struct {
    bool is_answer, has_submitted;
    bool is_last;            // the root leaves, and has nothing that anybody will ask for
    bool is_settled;         // no command and no result would be lost with the root
    bool has_submitted_left; // or else all that is unfinished is attached
    uint64_t unfinished, unseen, unseen_failures;
} watchdog_news_t;

static inline const char *watchdog_name_of_job(char name[WATCHDOG_NAME_BYTES], uid_t user, uint32_t job)
{
    snprintf(name, WATCHDOG_NAME_BYTES, "dwm-watchdog.%u.%u", user, job);
    return name;
}

// Returns a close-on-exec socket, or -1 and errno.
int watchdog_listen(const char *name);
// Sends the word to each of that user's watchdogs, and waits for them, for WATCHDOG_PATIENCE_S in all. Gives
// each answer to `take`, which gets NULL for one that has not come in time.
void watchdog_call(const char *name, uid_t user, int32_t word, void (*take)(void *taker, const char *answer),
                   void *taker);
// For a process that has found no root, or is a new one: whether an earlier root had submitted commands.
bool watchdog_knows_of_loss(const char *name);

#endif

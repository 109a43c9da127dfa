// SPDX-License-Identifier: GPL-2.0-or-later
// The relay is a step of one task on a job's first node, which passes bytes between its standard streams and
// the job's brokers. Slurm starts it only for the job's user. It overlaps the job's other steps, and so takes
// nothing from them.
//
// Slurm does not close a task's input when its srun is killed or loses its host. So a keeper stands between
// the caller and srun, and adds a heartbeat, which goes on while the caller is stopped. Each piece of the
// relay's input is a byte with its size, and that many bytes; an empty piece is a beat.
#ifndef DWM_SDWM_CLIENT_RELAY_H
#define DWM_SDWM_CLIENT_RELAY_H

#include "sdwm/client/jobs.h"

// A task prolog may print anything first. So the relay's news is this mark, and one letter.
#define RELAY_MARK "\n\001dwm-relay:"

#define RELAY_KEEPER "--keeper"

enum {
    RELAY_MISSED_BEATS = 8 // after which the relay ends
};

typedef enum {
    RELAY_SILENT = 0,   // so far
    RELAY_OPEN = 'o',   // all that follows is the brokers'
    RELAY_ABSENT = 'a', // there are none; it goes on looking
    RELAY_YOURS = 'y',  // there are none, and nobody else will start any while the relay lasts
    RELAY_LOST = 'l',   // there are none, and an earlier root had submitted commands
    RELAY_GONE = 'g',   // it has ended, or has never begun
} relay_news_t;

typedef struct {
    int socket; // non-blocking; the relay ends when it is closed
    int log;    // srun's messages
    size_t matched;
} relay_t;

// With `would_start`, its news is never RELAY_ABSENT, and otherwise never RELAY_YOURS.
relay_t relay_start(const job_facts_t *job, bool would_start);
// Waits for the next news, until that time or a signal.
relay_news_t relay_await(relay_t *relay, double until_s);
// Returns the socket, which the caller takes over.
int relay_finish(relay_t *relay);

// The keeper's whole life. Its standard input and output are the caller's socket.
int relay_keep(const char *const *srun_words, unsigned beat_s);

#endif

// SPDX-License-Identifier: GPL-2.0-or-later
// What the dispatcher and a worker say to each other. A mail is a run of items, each a u8 kind and its
// fields. A worker runs its commands in the order in which they came.
#ifndef DWM_SDWM_RUN_MAIL_H
#define DWM_SDWM_RUN_MAIL_H

#include "common/codec.h"

enum {
    STREAM_OUT,
    STREAM_ERR,
    STREAMS,
};

typedef enum {
    // To a worker.
    MAIL_RUN,  // u64 number, u32 slot, double seconds after which it is handed back if not started, string
               // command
    MAIL_KILL, // u64 number: hand it back, unless it has ended by itself
    MAIL_STOP, // end the running command, which gets time to save its state, and quit
    MAIL_LOOK, // say what the running command is doing

    // From it.
    MAIL_OUTPUT, // of the running command: u8 stream, bytes
    MAIL_ENDED,  // an ending_t
    MAIL_BACK,   // u64 number
    MAIL_QUIT,   // u8 the signal that made it, or 0. It runs nothing now, and will start nothing
    MAIL_SEEN,   // u8 activity_t
} mail_kind_t;

enum {
    MAIL_TIMED_OUT = -1 // as an exit status
};

typedef enum {
    ACTIVITY_WAITS, // for time to pass, a disk, the network or a GPU
    ACTIVITY_COMPUTES,
} activity_t;

// As in the log.
typedef struct {
    double started_s; // since 1970
    double run_s;
    int exit_status, signal;
    double cpu_s; // of the command and all that it waited for; not in the log
    int cut_by;   // the signal to the job that cut it short, or 0
} ending_t;

static inline void mail_put_ending(wire_writer_t *mail, const ending_t *ending)
{
    wire_put_double(mail, ending->started_s);
    wire_put_double(mail, ending->run_s);
    wire_put_u32(mail, ending->exit_status);
    wire_put_u32(mail, ending->signal);
    wire_put_double(mail, ending->cpu_s);
    wire_put_u8(mail, ending->cut_by);
}

static inline ending_t mail_get_ending(wire_reader_t *mail)
{
    ending_t ending = {.started_s = wire_get_double(mail)};
    ending.run_s = wire_get_double(mail);
    ending.exit_status = wire_get_u32(mail);
    ending.signal = wire_get_u32(mail);
    ending.cpu_s = wire_get_double(mail);
    ending.cut_by = wire_get_u8(mail);
    return ending;
}

#endif

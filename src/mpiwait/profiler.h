// SPDX-License-Identifier: GPL-2.0-or-later
// The privileged half, dwm-profiler, and what it says over its SOCK_SEQPACKET socket. It keeps the perf
// events and their buffers to itself, and gives out only times, registers and stacks of the user's own
// threads.
#ifndef DWM_MPIWAIT_PROFILER_H
#define DWM_MPIWAIT_PROFILER_H

#include <stdint.h>
#include <sys/types.h>

// As ps shows it.
#define PROFILER_NAME "dwm-profiler"

enum {
    PROFILER_VERSION = 1,
    PROFILER_MOST_THREADS = 1024,
    PROFILER_DEPTH_SAMPLES = 30, // of each kind, that a thread's buffers keep for each unit of depth
    PROFILER_MOST_DEPTH = 4,
    PROFILER_MOST_SAMPLES = PROFILER_DEPTH_SAMPLES * PROFILER_MOST_DEPTH,
    PROFILER_STACK_BYTES = 8192,
    PROFILER_LEAST_PERIOD_US = 2000,
};

typedef struct {
    int32_t tid;
    uint32_t period_us; // of CPU time between ticks; 0 leaves it as it is
} profiler_wish_t;

// The threads to watch from now on. It is sent without the unused wishes.
typedef struct {
    uint32_t version;
    uint32_t most_switches; // for each thread
    uint32_t depth;         // for threads that are new: 1, 2 or 4
    profiler_wish_t wishes[PROFILER_MOST_THREADS];
} profiler_request_t;

// The answer has each thread's latest samples and then its state, and ends with PROFILER_DONE.
typedef enum {
    PROFILER_TICK,   // a sample: the thread has run for another period
    PROFILER_SWITCH, // a sample: it is leaving its CPU
    PROFILER_WATCHED,
    PROFILER_ENDED, // or has executed another program
    PROFILER_REFUSED,
    PROFILER_DONE,
} profiler_kind_t;

// It is sent without the unused part of the stack.
typedef struct {
    uint32_t kind;
    int32_t tid;
    uint64_t time_ns, cpu_ns; // the monotonic clock, and the thread's time on a CPU while watched
    uint64_t switches;        // so far; only in PROFILER_SWITCH
    uint64_t bp, sp, ip;      // in user mode
    uint64_t stack_bytes;
    unsigned char stack[PROFILER_STACK_BYTES];
} profiler_record_t;

// Starts dwm-profiler for that user, as a child of the caller's parent, and returns a socket to it; or -1 and
// errno. It ends when the socket is closed. The caller must be root, and have one thread.
int profiler_spawn(uid_t uid, gid_t gid);

#endif

// SPDX-License-Identifier: GPL-2.0-or-later
// Simulated processes, which take turns on a simulated clock. This stands in for overlay/reactor.c and
// common/clock.c: each process is one reactor.
#ifndef DWM_TESTS_FAULTS_PROCESS_H
#define DWM_TESTS_FAULTS_PROCESS_H

#include <stdint.h>

#include "overlay/reactor.h"

typedef struct reactor process_t;

// All of it is optional.
typedef struct {
    // After each turn. Returns false to exit.
    bool (*tend)(void *owner);
    // It has exited or been killed, and its sockets are closed.
    void (*on_end)(void *owner);
} process_handler_t;

// Sets the clock back, and forgets all processes. Each reacts within `lag_s`.
void processes_begin(double lag_s);
// Gives the next process its turn. Returns false if none has anything to do before `limit_s`.
bool processes_step(double limit_s);

// `main` runs as the process after `delay_s`.
process_t *process_start(uint32_t host, double delay_s, watch_f *main, const process_handler_t *handler,
                         void *owner);
// Its memory is left as it is, as a broker that exits leaves it. Safe in its own turn, and if it has ended.
void process_end(process_t *process);
// As SIGSTOP, and SIGCONT after `duration_s`, which may be INFINITY.
void process_stop(process_t *process, double duration_s);
// Something has happened to one of its sockets. Takes NULL.
void process_poke(process_t *process);

process_t *process_current(void);
uint32_t process_host(const process_t *process);
bool process_is_alive(const process_t *process);

#endif

// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/start/orphans.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/clock.h"
#include "sdwm/client/interrupts.h"
#include "sdwm/client/line.h"

// Commands get 3 s. A worker that is still there after this is stuck.
static const double PATIENCE_S = 20, LOOK_S = 0.05;

// Where each kind's locks begin.
enum {
    PIDS = 1 << 22, // the kernel's limit
    OF_WORKERS = PIDS,
    OF_DISPATCHERS = 2 * PIDS,
};

// The descriptor stays open. Where the folder cannot be read or locked, runs go on without.
static int lock_folder(off_t place)
{
    int folder = open(".", O_RDONLY | O_CLOEXEC);
    if (folder >= 0)
        fcntl(folder, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK, .l_start = place, .l_len = 1});
    return folder;
}

// Returns the place of any such lock from `first` to before `end`, or 0.
static off_t find_lock(int folder, off_t first, off_t end)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = first, .l_len = end - first};
    bool is_found = first < end && fcntl(folder, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    return is_found && lock.l_len == 1 ? lock.l_start : 0;
}

static bool has_orphans(int folder, off_t first, off_t end)
{
    off_t workers = find_lock(folder, first, end), dispatcher = workers - OF_WORKERS + OF_DISPATCHERS;
    return workers && (!find_lock(folder, dispatcher, dispatcher + 1) ||
                       has_orphans(folder, first, workers) || has_orphans(folder, workers + 1, end));
}

void orphans_await(void)
{
    int folder = lock_folder(OF_DISPATCHERS + getpid());
    for (double end_s = clock_now_s() + PATIENCE_S; folder >= 0 &&
                                                    has_orphans(folder, OF_WORKERS, OF_WORKERS + PIDS) &&
                                                    !interrupts_take() && clock_now_s() < end_s;)
        line_wait(clock_now_s() + LOOK_S, -1);
}

void orphans_enlist(void)
{
    lock_folder(OF_WORKERS + getppid());
}

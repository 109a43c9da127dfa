// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/worker/leftovers.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#include "common/spawn.h"
#include "overlay/need.h"
#include "sdwm/run/worker/guard.h"
#include "wire/orders.h"

enum {
    MOST_PIPES = 256, // a worker needs descriptors for its next command too
    MOST_GROUPS = 256,
};

typedef struct kept {
    int fd;
    watch_t *watch;
    TAILQ_ENTRY(kept) entry;
} kept_t;

static TAILQ_HEAD(, kept) pipes = TAILQ_HEAD_INITIALIZER(pipes);
static unsigned count;

static void let_go(kept_t *kept)
{
    TAILQ_REMOVE(&pipes, kept, entry);
    count--;
    watch_free(kept->watch);
    close(kept->fd);
    free(kept);
}

static bool has_ended(int fd)
{
    char dropped[64 << 10];
    return read(fd, dropped, sizeof dropped) == 0;
}

static void on_readable(void *kept)
{
    if (has_ended(((kept_t *)kept)->fd))
        let_go(kept);
}

void leftovers_keep_pipe(reactor_t *reactor, int fd)
{
    if (fcntl(fd, F_SETFL, O_NONBLOCK) != 0 || has_ended(fd)) {
        close(fd);
        return;
    }
    if (count == MOST_PIPES)
        let_go(TAILQ_FIRST(&pipes));
    kept_t *kept = NEW(kept_t, .fd = fd);
    kept->watch = watch_input(reactor, fd, on_readable, kept);
    watch_start(kept->watch);
    TAILQ_INSERT_TAIL(&pipes, kept, entry);
    count++;
}

// The latest that still live.
static struct {
    uint32_t run;
    pid_t id;
} groups[MOST_GROUPS];
static unsigned group_count;

static bool has_some_of(uint32_t run)
{
    for (unsigned i = 0; i < group_count; i++)
        if (groups[i].run == run)
            return true;
    return false;
}

static void forget_group(link_t *link, unsigned index)
{
    uint32_t run = groups[index].run;
    memmove(groups + index, groups + index + 1, (--group_count - index) * sizeof *groups);
    if (!has_some_of(run))
        link_send(link, MSG(run_leftovers, run, false));
}

bool leftovers_have_group(pid_t group)
{
    for (unsigned i = 0; i < group_count; i++)
        if (groups[i].id == group)
            return true;
    return false;
}

static void add_group(link_t *link, uint32_t run, pid_t group)
{
    if (group <= 0 || group_count == MOST_GROUPS || leftovers_have_group(group))
        return;
    if (!has_some_of(run))
        link_send(link, MSG(run_leftovers, run, true));
    groups[group_count].run = run;
    groups[group_count++].id = group;
}

// Whatever is left descends from a child of the worker, which adopts orphans.
static void add_children(link_t *link, uint32_t run, leftovers_test_f *is_left, const void *context)
{
    pid_t children[GUARD_MAX_CHILDREN];
    for (size_t all = guard_list_children(children), i = 0; i < all; i++)
        if (!is_left || is_left(children[i], context))
            add_group(link, run, getpgid(children[i]));
}

void leftovers_note(link_t *link, uint32_t run, pid_t group)
{
    if (group_count == MOST_GROUPS)
        forget_group(link, 0);
    if (group > 0 && kill(-group, 0) == 0)
        add_group(link, run, group);
    add_children(link, run, NULL, NULL);
}

// A group also ends when its last process moves to another, as under setsid.
void leftovers_review(link_t *link, leftovers_test_f *is_left, const void *context)
{
    for (unsigned i = group_count; i-- > 0;) {
        if (kill(-groups[i].id, 0) == 0)
            continue;
        add_children(link, groups[i].run, is_left, context);
        forget_group(link, i);
    }
}

static bool is_kept(int fd)
{
    for (const kept_t *kept = TAILQ_FIRST(&pipes); kept; kept = TAILQ_NEXT(kept, entry))
        if (kept->fd == fd)
            return true;
    return false;
}

// The reader must hold nothing for whose end anybody waits.
void leftovers_leave_reader(reactor_t *reactor)
{
    if (count == 0 || fork() != 0)
        return;
    int last = 0;
    for (const kept_t *kept = TAILQ_FIRST(&pipes); kept; kept = TAILQ_NEXT(kept, entry))
        last = kept->fd > last ? kept->fd : last;
    for (int fd = 0; fd < last; fd++)
        if (!is_kept(fd))
            close(fd);
    spawn_close_from(last + 1);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    while (count > 0 && chdir("/") == 0)
        reactor_step(reactor);
    _exit(EXIT_SUCCESS);
}

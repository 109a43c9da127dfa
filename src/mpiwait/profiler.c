// SPDX-License-Identifier: GPL-2.0-or-later
// dwm-profiler is a copy of its caller and executes no file, since another plugin may have moved the caller
// into the user's container. Its real user stays root, so the user can neither signal nor trace it. Its
// effective user is the job's, with no capabilities, except while it opens an event.
#include "mpiwait/profiler.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#include "common/process.h"
#include "common/spawn.h"
#include "mpiwait/events.h"

enum {
    SOCKET_FD = 0,
    // The buffers count against root's perf_event_mlock_kb, which all steps share, and then against this. The
    // user's own allowance stays whole for perf.
    LOCKED_BYTES = 16 << 20,
    SEND_BYTES = 2 << 20,
    REST_PER_WORK = 10, // so that no stream of requests gets more than a tenth of a CPU
};

typedef struct {
    pid_t tid; // 0 if the entry is free
    events_t events;
} thread_t;

static thread_t threads[PROFILER_MOST_THREADS];
static uid_t user;
static int proc;

static void act_as(uid_t uid)
{
    if (syscall(SYS_setresuid, -1, uid, -1) != 0)
        _exit(1);
}

// Where the user controls the mounts, one over a part of /proc could pass another's thread off as their own.
// Before Linux 5.6 nothing forbids that.
static int open_in_proc(int folder, const char *name)
{
    struct open_how how = {.flags = O_PATH | O_NOFOLLOW, .resolve = RESOLVE_NO_XDEV};
    int fd = (int)syscall(SYS_openat2, folder, name, &how, sizeof how);
    return fd < 0 && errno == ENOSYS ? openat(folder, name, (int)how.flags) : fd;
}

// To read this link takes the same right as to open an event without privileges. Other users' processes and
// set-uid ones fail.
static bool is_users(int folder)
{
    char first;
    int link = open_in_proc(folder, "exe");
    bool is_readable = link >= 0 && readlinkat(link, "", &first, 1) == 1;
    if (link >= 0)
        close(link);
    return is_readable;
}

// The folder stands for one thread, even if its id is used again. The second check is for a thread that has
// executed a set-uid program since the first; if it does so later, the kernel removes the events.
static bool watch(thread_t *thread, pid_t tid, uint32_t depth)
{
    char name[16];
    snprintf(name, sizeof name, "%d", tid);
    int folder = open_in_proc(proc, name);
    if (folder < 0)
        return false;
    if (is_users(folder)) {
        act_as(0);
        bool is_open = events_open(&thread->events, tid);
        act_as(user);
        if (is_open && is_users(folder) && events_start(&thread->events, depth))
            thread->tid = tid;
        else
            events_close(&thread->events);
    }
    close(folder);
    return thread->tid != 0;
}

static void forget(thread_t *thread)
{
    events_close(&thread->events);
    thread->tid = 0;
}

static thread_t *find(pid_t tid)
{
    for (size_t i = 0; i < PROFILER_MOST_THREADS; i++)
        if (threads[i].tid == tid)
            return &threads[i];
    return NULL;
}

static void forget_others(const profiler_wish_t *wishes, size_t count)
{
    for (thread_t *thread = threads; thread < threads + PROFILER_MOST_THREADS; thread++) {
        bool stays = !thread->tid;
        for (size_t i = 0; i < count && !stays; i++)
            stays = wishes[i].tid == thread->tid;
        if (!stays)
            forget(thread);
    }
}

static void say(profiler_record_t *record, pid_t tid)
{
    record->tid = tid;
    if (send(SOCKET_FD, record, offsetof(profiler_record_t, stack) + record->stack_bytes, MSG_NOSIGNAL) < 0)
        _exit(0);
}

static void answer(profiler_wish_t wish, const profiler_request_t *request)
{
    static profiler_record_t samples[2 * PROFILER_MOST_SAMPLES], state;
    thread_t *thread = wish.tid > 0 ? find(wish.tid) : NULL, *spare = thread ? NULL : find(0);
    if (wish.tid > 0 && spare && watch(spare, wish.tid, request->depth))
        thread = spare;
    if (!thread) {
        say(&(profiler_record_t){.kind = PROFILER_REFUSED}, wish.tid);
        return;
    }
    events_state(&thread->events, &state);
    size_t count = events_read(&thread->events, PROFILER_SWITCH, samples, request->most_switches);
    count += events_read(&thread->events, PROFILER_TICK, samples + count, PROFILER_MOST_SAMPLES);
    if (state.kind == PROFILER_ENDED)
        forget(thread);
    else if (wish.period_us)
        events_set_period(&thread->events, wish.period_us);
    for (size_t i = 0; i < count; i++)
        say(&samples[i], wish.tid);
    say(&state, wish.tid);
}

static void rest(void)
{
    static int64_t before_ns;
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    int64_t used_ns = used.tv_sec * 1000000000 + used.tv_nsec,
            rest_ns = (used_ns - before_ns) * REST_PER_WORK;
    before_ns = used_ns;
    nanosleep(&(struct timespec){rest_ns / 1000000000, rest_ns % 1000000000}, NULL);
}

// Slurm may not track this process, and the user could pass the socket's other end out of the job. So it also
// ends with its parent, slurmstepd.
static ssize_t receive(int parent, profiler_request_t *request)
{
    struct pollfd events[] = {{.fd = SOCKET_FD, .events = POLLIN}, {.fd = parent, .events = POLLIN}};
    if (TEMP_FAILURE_RETRY(poll(events, 2, -1)) < 0 || events[1].revents)
        return -1;
    return recv(SOCKET_FD, request, sizeof *request, 0);
}

static void serve(void)
{
    int parent = process_open(getppid());
    static profiler_request_t request;
    const ssize_t head_bytes = offsetof(profiler_request_t, wishes);
    for (ssize_t bytes; (bytes = receive(parent, &request)) >= head_bytes; rest()) {
        if (request.version != PROFILER_VERSION || request.most_switches > PROFILER_MOST_SAMPLES ||
            request.depth > PROFILER_MOST_DEPTH)
            return;
        size_t count = (size_t)(bytes - head_bytes) / sizeof *request.wishes;
        forget_others(request.wishes, count);
        for (size_t i = 0; i < count; i++)
            answer(request.wishes[i], &request);
        say(&(profiler_record_t){.kind = PROFILER_DONE}, 0);
    }
}

// A thread's id must mean the same in /proc as to perf_event_open.
static bool open_proc(void)
{
    struct statfs system;
    char self[16] = "";
    proc = open("/proc", O_RDONLY | O_DIRECTORY);
    return proc >= 0 && fstatfs(proc, &system) == 0 && system.f_type == PROC_SUPER_MAGIC &&
           readlinkat(proc, "self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid();
}

static bool settle(int socket, gid_t gid)
{
    setsid();
    prctl(PR_SET_NAME, PROFILER_NAME);
    if (dup2(socket, SOCKET_FD) < 0)
        return false;
    spawn_close_from(SOCKET_FD + 1);
    setsockopt(SOCKET_FD, SOL_SOCKET, SO_SNDBUFFORCE, &(int){SEND_BYTES}, sizeof(int));
    rlim_t files = 2 * PROFILER_MOST_THREADS + 8;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files, files});
    // If this fails, the limit is already lower.
    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){LOCKED_BYTES, LOCKED_BYTES});
    // With SECBIT_NO_SETUID_FIXUP, acting as the user would keep root's capabilities.
    return prctl(PR_GET_SECUREBITS) == 0 && open_proc() && fchdir(proc) == 0 &&
           syscall(SYS_setresgid, -1, gid, -1) == 0 && syscall(SYS_setresuid, 0, user, 0) == 0;
}

int profiler_spawn(uid_t uid, gid_t gid)
{
    int ends[2];
    errno = ENOTSUP;
    if (!events_suit_processor() || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    // They stay blocked there: the caller's handlers must not run, and the job's signals are not meant for
    // it.
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    // A child would be the program's, which may wait for all of its own.
    long pid = syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
    if (pid == 0) {
        user = uid;
        if (settle(ends[1], gid))
            serve();
        _exit(0);
    }
    int error = errno;
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(ends[1]);
    if (pid < 0)
        close(ends[0]);
    errno = error;
    return pid < 0 ? -1 : ends[0];
}

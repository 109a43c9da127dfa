// SPDX-License-Identifier: GPL-2.0-or-later
#include "probe/child.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <math.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probe/quota.h"
#include "probe/text.h"

enum {
    OVERFLOW_ID = 65534, // nobody, where the user database has no such name
    EXIT_WAIT_MS = 2000,
};

static bool drop_root(const gid_t *groups, size_t count)
{
    if (geteuid() != 0)
        return true;
    const struct passwd *nobody = getpwnam("nobody");
    return setgroups(count, groups) == 0 && setgid(nobody ? nobody->pw_gid : OVERFLOW_ID) == 0 &&
           setuid(nobody ? nobody->pw_uid : OVERFLOW_ID) == 0;
}

bool probe_child_confine(const gid_t *groups, size_t count)
{
    if (!freopen("/dev/null", "r", stdin) || !drop_root(groups, count) || chdir("/"))
        return false;
    closefrom(STDERR_FILENO + 1);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    return true;
}

static int run_program(const char *program)
{
    if (!probe_child_confine(NULL, 0))
        return 1;
    return execle(program, program, NULL, (char *[]){"PATH=/usr/local/bin:/usr/bin:/bin", NULL});
}

// Returns 0, or an errno value.
static int run_bench(const probe_layout_t *layout, bool is_short)
{
    // Should memory run out all the same, the kernel must take this process rather than a job's.
    probe_write("/proc/self", "oom_score_adj", "1000");
    probe_plan_t plan = {.is_short = is_short,
                         .quota = probe_cpu_quota(""),
                         .free_bytes = is_short ? probe_free_memory_bytes("") : INFINITY};
    probe_result_t result = {0};
    int error = probe_child_confine(NULL, 0) ? probe_bench(layout, &plan, &result) : errno;
    if (!error && write(STDOUT_FILENO, &result, sizeof result) != sizeof result)
        error = EIO;
    return error;
}

pid_t probe_child_fork(probe_child_t *child)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    pid_t pid = fork();
    if (pid == 0) {
        setpgid(0, 0);
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        if (dup2(ends[1], STDOUT_FILENO) < 0)
            _exit(1);
        return 0;
    }
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return -1;
    }
    setpgid(pid, pid);
    *child = (probe_child_t){.pid = pid, .output = ends[0]};
    return pid;
}

bool probe_child_start_bench(probe_child_t *child, const probe_layout_t *layout, bool is_short)
{
    pid_t pid = probe_child_fork(child);
    if (pid == 0)
        _exit(run_bench(layout, is_short));
    return pid > 0;
}

bool probe_child_start_program(probe_child_t *child, const char *program)
{
    pid_t pid = probe_child_fork(child);
    if (pid == 0)
        _exit(run_program(program));
    return pid > 0;
}

static bool has_exited(const probe_child_t *child)
{
    siginfo_t ended = {0};
    return waitid(P_PID, child->pid, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid;
}

bool probe_child_is_done(const probe_child_t *child)
{
    return has_exited(child) && poll(&(struct pollfd){.fd = child->output, .events = POLLIN}, 1, 0) == 0;
}

bool probe_child_read(probe_child_t *child)
{
    size_t room = sizeof child->text - 1 - child->length;
    ssize_t got = TEMP_FAILURE_RETRY(read(child->output, child->text + child->length, room));
    child->length += got > 0 ? got : 0;
    // Its output ends a moment before it does.
    for (int waited_ms = 0; got == 0 && room && !has_exited(child) && waited_ms < EXIT_WAIT_MS;
         waited_ms += 10)
        usleep(10000);
    return got > 0;
}

int probe_child_end(probe_child_t *child)
{
    int status = SIGKILL;
    kill(-child->pid, SIGKILL);
    for (int waited_ms = 0; !has_exited(child) && waited_ms < EXIT_WAIT_MS; waited_ms++)
        usleep(1000);
    child->stuck = waitpid(child->pid, &status, WNOHANG) == 0 ? child->pid : 0;
    close(child->output);
    child->pid = 0;
    return status;
}

bool probe_child_is_stuck(probe_child_t *child)
{
    if (child->stuck && waitpid(child->stuck, NULL, WNOHANG) != 0)
        child->stuck = 0;
    return child->stuck;
}

int probe_child_finish_bench(probe_child_t *child, probe_result_t *result)
{
    int status = probe_child_end(child);
    if (child->length != sizeof *result)
        return WIFEXITED(status) && WEXITSTATUS(status) ? WEXITSTATUS(status) : EINTR;
    memcpy(result, child->text, sizeof *result);
    for (wire_profile_t profile = 0; profile < WIRE_PROFILE_COUNT; profile++)
        if (!wire_score_is_valid(result->speed[profile]))
            return ERANGE;
    return 0;
}

bool probe_child_finish_program(probe_child_t *child, double speed[WIRE_PROFILE_COUNT])
{
    return probe_child_end(child) == 0 && probe_parse_scores(child->text, speed);
}

static bool parse_score(const char *word, size_t length, double speed[WIRE_PROFILE_COUNT])
{
    const char *equals = memchr(word, '=', length);
    for (wire_profile_t profile = 0; profile < WIRE_PROFILE_COUNT; profile++) {
        const char *name = wire_profile_name(profile);
        if (equals &&
            (strlen(name) != (size_t)(equals - word) || strncasecmp(word, name, equals - word) != 0))
            continue;
        char *end;
        bool first = isnan(speed[profile]);
        speed[profile] = strtod(equals ? equals + 1 : word, &end);
        return first && end == word + length && wire_score_is_valid(speed[profile]);
    }
    return false;
}

bool probe_parse_scores(const char *text, double speed[WIRE_PROFILE_COUNT])
{
    static const char SPACE[] = " \t\r\n";
    double parsed[WIRE_PROFILE_COUNT];
    for (int i = 0; i < WIRE_PROFILE_COUNT; i++)
        parsed[i] = NAN;
    for (size_t length; (length = strcspn(text += strspn(text, SPACE), SPACE)); text += length)
        if (!parse_score(text, length, parsed))
            return false;
    if (isnan(parsed[WIRE_PROFILE_MIXED]))
        probe_mix(parsed);
    if (isnan(parsed[WIRE_PROFILE_MIXED]))
        return false;
    for (int i = 0; i < WIRE_PROFILE_COUNT; i++)
        speed[i] = isnan(parsed[i]) ? parsed[WIRE_PROFILE_MIXED] : parsed[i];
    return true;
}

// SPDX-License-Identifier: GPL-2.0-or-later
// dwm-watchdog, which wire/watchdog.h describes. The root gives it a role and the script's process:
//
//     listen    slurmstepd will call when the batch script has ended, and wait
//     race      it will not, since the plugin is missing; the watchdog must be quicker
//     salloc    the script is salloc, which with the plugin will call when it has ended the job
//     remember  the script is neither
//
// All signals stay blocked, as they are when it starts.
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/process.h"
#include "libdwm/launcher.h"
#include "sdwm/client/common.h"
#include "sdwm/queue/collect.h"
#include "sdwm/queue/connection.h"
#include "sdwm/watchdog/job.h"
#include "wire/watchdog.h"

// From the script's end: for the root's answer, and for the commands' output and the report. The rest of
// slurmstepd's patience is for slurmctld.
static const double ANSWER_S = 8, COLLECT_S = 10;
// A script may kill a background `sdwm exec` as its last act, and that command gets so long to end.
static const double GRACE_S = 3;
// Between the script's end and slurmstepd's call come the task epilogs.
static const double CALL_S = 60;
// Before Linux 5.3, a process's end has to be looked for.
static const double LOOK_S = 0.1;

enum {
    NO_STATUS = -1,
};

static struct {
    bool is_batch, races, is_sallocs;
    uint32_t job;
    pid_t script;
    int script_end, lifeline; // -1 if there is none, or no longer
    double ended_s;           // when the script was seen to have ended, or 0
    watchdog_news_t news;
    bool has_answer;
} watchdog = {.lifeline = WATCHDOG_LIFELINE_FD};

static void take_news(void)
{
    while (watchdog.lifeline >= 0) {
        ssize_t size = recv(watchdog.lifeline, &watchdog.news, sizeof watchdog.news, MSG_DONTWAIT);
        if (size < 0 && errno == EAGAIN)
            return;
        // A reset is reported before the last messages.
        if (size < 0 && errno == ECONNRESET)
            continue;
        if (size <= 0)
            watchdog.lifeline = -1;
        else if (watchdog.news.is_last)
            exit(EXIT_SUCCESS);
        watchdog.has_answer |= watchdog.news.is_answer;
    }
}

static void ask_root(double until_s)
{
    watchdog.has_answer = false;
    send(watchdog.lifeline, &(char){1}, 1, MSG_NOSIGNAL);
    while (watchdog.lifeline >= 0 && !watchdog.has_answer && clock_now_s() < until_s) {
        poll(&(struct pollfd){.fd = watchdog.lifeline, .events = POLLIN}, 1, sdwm_wait_ms(until_s));
        take_news();
    }
}

static void let_attached_commands_end(double began_s)
{
    while (watchdog.has_answer && watchdog.news.unfinished > 0 && !watchdog.news.has_submitted_left &&
           clock_now_s() < began_s + GRACE_S) {
        poll(NULL, 0, (int)(1000 * LOOK_S));
        ask_root(began_s + ANSWER_S);
    }
}

// Slurm sends it when it ends the job, and the brokers then go too.
static bool is_terminated(void)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, SIGTERM) > 0;
}

static bool has_work_at_stake(void)
{
    return watchdog.news.has_submitted && !watchdog.news.is_settled;
}

// Returns the job's exit status by the queue's account, as `sdwm wait` would give it.
static int judge(bool is_killed, char reason[WIRE_TEXT_BYTES])
{
    const watchdog_news_t *news = &watchdog.news;
    uint64_t left = news->unfinished, failures = news->unseen_failures;
    *reason = '\0';
    if (!watchdog.has_answer) {
        if (has_work_at_stake() && !is_terminated())
            snprintf(reason, WIRE_TEXT_BYTES, "%s",
                     watchdog.lifeline < 0 ? WATCHDOG_LOSS
                                           : "the root broker does not answer; commands may not have run");
        return has_work_at_stake() ? SDWM_EXIT_ERROR : 0;
    }
    if (left > 0 && is_killed) {
        snprintf(reason, WIRE_TEXT_BYTES,
                 "the script was killed with %" PRIu64 " command%s still queued or running", left,
                 left == 1 ? "" : "s");
        return SDWM_EXIT_ERROR;
    }
    if (left > 0) {
        snprintf(reason, WIRE_TEXT_BYTES,
                 "the script has ended with %" PRIu64 " command%s still queued or running; end it with %s",
                 left, left == 1 ? "" : "s", news->has_submitted_left ? "sdwm wait" : "the shell's wait");
        return SDWM_EXIT_ERROR;
    }
    if (failures > 0)
        snprintf(reason, WIRE_TEXT_BYTES,
                 "%" PRIu64
                 " submitted command%s did not succeed, and the script has not waited for %s; end it "
                 "with sdwm wait",
                 failures, failures == 1 ? "" : "s", failures == 1 ? "it" : "them");
    return queue_exit_status(&(queue_waited_t){.refusal = "", .failed = failures});
}

static void explain(const char *reason, int stepd)
{
    struct stat output;
    if (!*reason)
        return;
    if (stepd >= 0 && (fstat(STDERR_FILENO, &output) != 0 || !S_ISREG(output.st_mode)))
        send(stepd, reason, strlen(reason), MSG_NOSIGNAL);
    else
        sdwm_say("%s", reason);
}

// A root that takes no more clients is about to end, and then prints the rest itself.
static bool await_roots_end(double until_s)
{
    while (watchdog.lifeline >= 0 && clock_now_s() < until_s) {
        poll(&(struct pollfd){.fd = watchdog.lifeline, .events = POLLIN}, 1, sdwm_wait_ms(until_s));
        take_news();
    }
    return watchdog.lifeline < 0;
}

// In a child, so that neither an error nor a hung file can hold up the verdict. Returns whether all is
// printed.
static bool print_the_rest(double until_s)
{
    if (watchdog.lifeline < 0)
        return true;
    pid_t child = fork();
    if (child == 0) {
        if (!connection_open_to_own_root())
            exit(await_roots_end(until_s) ? EXIT_SUCCESS : EXIT_FAILURE);
        collect(&(queue_wait_t){.is_last = true});
        exit(EXIT_SUCCESS);
    }
    sigset_t end;
    sigemptyset(&end);
    sigaddset(&end, SIGCHLD);
    int status = child > 0 ? 0 : NO_STATUS;
    while (child > 0 && waitpid(child, &status, WNOHANG) == 0) {
        if (clock_now_s() >= until_s) {
            kill(child, SIGKILL);
            return false;
        }
        sigtimedwait(&end, NULL, &(struct timespec){.tv_nsec = (long)(1e9 * LOOK_S)});
    }
    return status == 0;
}

// A shell may see its command die of Slurm's SIGTERM before it gets its own.
static bool was_killed(int status)
{
    return status > 0 && (WIFSIGNALED(status) || WEXITSTATUS(status) == 128 + SIGTERM);
}

// To fail the job also ends the brokers, so it comes last if slurmstepd waits. A script that has failed by
// itself keeps its own status.
static _Noreturn void finish(int stepd, int script_status)
{
    char reason[WIRE_TEXT_BYTES];
    double began_s = clock_now_s();
    ask_root(began_s + ANSWER_S);
    let_attached_commands_end(began_s);
    int status = judge(was_killed(script_status), reason);
    bool may_fail = script_status <= 0;
    explain(reason, stepd);
    if (may_fail && !watchdog.is_batch)
        job_prepare_to_fail();
    if (status != 0 && may_fail && stepd < 0) {
        job_fail(watchdog.job, status);
        may_fail = false;
    }
    if (!print_the_rest(began_s + COLLECT_S) && watchdog.news.unseen > 0 && status == 0) {
        explain("cannot print the output that no wait has taken; end the script with sdwm wait", stepd);
        status = SDWM_EXIT_ERROR;
    }
    if (status != 0 && may_fail)
        job_fail(watchdog.job, status);
    exit(EXIT_SUCCESS);
}

// salloc has ended the job, and so the root is about to print the rest and leave. To wait for that also keeps
// its output ahead of the user's next prompt.
static _Noreturn void answer_salloc(int salloc)
{
    char reason[WIRE_TEXT_BYTES] = "";
    if (has_work_at_stake())
        await_roots_end(clock_now_s() + COLLECT_S);
    uint64_t left = watchdog.news.unseen_failures;
    if (watchdog.has_answer && left > 0)
        snprintf(reason, sizeof reason, WATCHDOG_LEFT_IN_SALLOC, left, left == 1 ? "" : "s");
    else if (!watchdog.has_answer)
        judge(false, reason);
    send(salloc, reason, strlen(reason), MSG_NOSIGNAL);
    exit(EXIT_SUCCESS);
}

static void serve(int caller)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    int32_t word;
    if (getsockopt(caller, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
        (peer.uid != getuid() && peer.uid != 0) ||
        poll(&(struct pollfd){.fd = caller, .events = POLLIN}, 1, 1000 * WATCHDOG_PATIENCE_S) <= 0 ||
        recv(caller, &word, sizeof word, MSG_DONTWAIT) != sizeof word)
        return;
    take_news();
    if (word == WATCHDOG_QUESTION)
        send(caller, &watchdog.news.has_submitted, 1, MSG_NOSIGNAL);
    // Another cluster on this host may have a job of the same number.
    else if (watchdog.is_sallocs && peer.pid == watchdog.script)
        answer_salloc(caller);
    else if (watchdog.job && !watchdog.is_sallocs && (watchdog.ended_s || !watchdog.is_batch))
        finish(caller, word);
}

static void await_event(void)
{
    struct pollfd files[] = {{.fd = WATCHDOG_LISTENER_FD, .events = POLLIN},
                             {.fd = watchdog.lifeline, .events = POLLIN},
                             {.fd = watchdog.ended_s ? -1 : watchdog.script_end, .events = POLLIN}};
    double until_s = INFINITY;
    if (watchdog.ended_s && watchdog.is_batch)
        until_s = watchdog.ended_s + CALL_S;
    else if (!watchdog.ended_s && watchdog.script_end < 0)
        until_s = clock_now_s() + LOOK_S;
    poll(files, sizeof files / sizeof *files, sdwm_wait_ms(until_s));
    take_news();
    if (!watchdog.ended_s &&
        (files[2].revents || (watchdog.script_end < 0 && !process_lives(watchdog.script))))
        watchdog.ended_s = clock_now_s();
    int caller = files[0].revents ? accept4(WATCHDOG_LISTENER_FD, NULL, NULL, SOCK_CLOEXEC) : -1;
    if (caller >= 0) {
        serve(caller);
        close(caller);
    }
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        sdwm_say("only the root broker starts dwm-watchdog");
        return SDWM_EXIT_ERROR;
    }
    watchdog.races = strcmp(argv[1], "race") == 0;
    watchdog.is_batch = watchdog.races || strcmp(argv[1], "listen") == 0;
    watchdog.is_sallocs = strcmp(argv[1], "salloc") == 0;
    watchdog.job = launcher_number("SLURM_JOB_ID");
    watchdog.script = (pid_t)strtol(argv[2], NULL, 10);
    watchdog.script_end = process_open(watchdog.script);
    if (watchdog.is_batch)
        job_prepare_to_fail();
    send(WATCHDOG_LIFELINE_FD, &(char){0}, 1, MSG_NOSIGNAL);
    for (;;) {
        await_event();
        bool is_alone = watchdog.lifeline < 0;
        if (is_alone && (!watchdog.news.has_submitted || (watchdog.ended_s && !watchdog.is_batch)))
            return EXIT_SUCCESS;
        // Without the plugin, this process is in the workers' step, and so may soon be killed with the root.
        if (watchdog.races
                ? (is_alone && has_work_at_stake()) || watchdog.ended_s
                : watchdog.is_batch && watchdog.ended_s && clock_now_s() >= watchdog.ended_s + CALL_S)
            finish(-1, NO_STATUS);
    }
}

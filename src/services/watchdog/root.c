// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/process.h"
#include "common/spawn.h"
#include "overlay/need.h"
#include "services/watchdog/session.h"
#include "services/watchdog/watchdog.h"
#include "wire/watchdog.h"

#define PROGRAM DWM_LIBEXECDIR "/dwm-watchdog"

enum {
    MOST_STARTS = 4,
    READY_MS = 2000,
};

typedef struct {
    root_t *root;
    workers_t *workers;
    queue_t *queue;
    pid_t script;
    bool is_batch, is_salloc, has_had_work;
    int sallocs_errors; // or -1
    const char *name;
    uint32_t starts;
    pid_t pid; // 0 while there is no watchdog
    int lifeline;
    watch_t *input;
    watchdog_news_t told;
} watchdog_t;

static bool is_settled(const queue_counts_t *counts)
{
    return counts->waiting + counts->running + counts->unseen == 0;
}

static void tell(watchdog_t *watchdog, watchdog_news_t news)
{
    queue_counts_t counts = queue_counts(watchdog->queue);
    news.has_submitted = counts.submitted > 0;
    news.has_submitted_left = counts.submitted_left > 0;
    news.unfinished = counts.unfinished;
    news.unseen = counts.unseen;
    news.unseen_failures = counts.unseen_failures;
    if (!watchdog->pid)
        return;
    // Only while there is room for the news that will take it back.
    news.is_settled =
        is_settled(&counts) && poll(&(struct pollfd){.fd = watchdog->lifeline, .events = POLLOUT}, 1, 0) > 0;
    send(watchdog->lifeline, &news, sizeof news, MSG_DONTWAIT | MSG_NOSIGNAL);
    watchdog->told = news;
}

// To hold a batch script's pipe open would keep its reader from ending, for which the script may wait. The
// descriptor that stands in for it fails each write, so that no output is lost unnoticed.
static int open_output(const watchdog_t *watchdog, int stream)
{
    char path[48];
    struct stat file;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", watchdog->script, stream);
    if (!watchdog->is_batch || (stat(path, &file) == 0 && S_ISCHR(file.st_mode)))
        return SPAWN_NULL;
    int fd =
        stat(path, &file) == 0 && S_ISREG(file.st_mode) ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    return fd >= 0 ? fd : open("/dev/null", O_RDONLY | O_CLOEXEC);
}

// salloc has its own streams until the job ends, so to hold a pipe of its delays nobody for long.
static int open_sallocs(const watchdog_t *watchdog, int stream)
{
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", watchdog->script, stream);
    int fd = open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd >= 0)
        fcntl(fd, F_SETFL, O_APPEND);
    return fd;
}

static bool has_plugin(const watchdog_t *watchdog)
{
    return root_launch(watchdog->root)->starter == LAUNCH_BY_PLUGIN;
}

// The root is on the host of whoever has started it, also without the plugin.
static void give_last_files(watchdog_t *watchdog)
{
    process_t script;
    watchdog->is_salloc =
        !watchdog->is_batch && process_read(watchdog->script, &script) && strcmp(script.name, "salloc") == 0;
    if (watchdog->is_salloc && !has_plugin(watchdog))
        watchdog->sallocs_errors = open_sallocs(watchdog, STDERR_FILENO);
    if (watchdog->is_batch)
        queue_set_last_files(watchdog->queue, open_output(watchdog, STDOUT_FILENO),
                             open_output(watchdog, STDERR_FILENO));
    else if (watchdog->is_salloc)
        queue_set_last_files(watchdog->queue, open_sallocs(watchdog, STDOUT_FILENO),
                             open_sallocs(watchdog, STDERR_FILENO));
}

// The script may end at any moment from now on, so the watchdog gets its socket and its files from here.
static pid_t spawn_watchdog(const watchdog_t *watchdog, int lifeline)
{
    char script[16];
    snprintf(script, sizeof script, "%d", watchdog->script);
    char *role = watchdog->is_salloc ? "salloc" : "remember";
    if (watchdog->is_batch)
        role = has_plugin(watchdog) ? "listen" : "race";
    spawn_t spawn = {.program = PROGRAM,
                     .words = (char *[]){"dwm-watchdog", role, script, NULL},
                     .files = {SPAWN_NULL, open_output(watchdog, STDOUT_FILENO),
                               open_output(watchdog, STDERR_FILENO), watchdog_listen(watchdog->name),
                               lifeline, SPAWN_NULL},
                     .has_own_session = true};
    pid_t pid = spawn.files[WATCHDOG_LISTENER_FD] < 0 ? -1 : spawn_program(&spawn);
    int error = errno;
    for (int fd = STDOUT_FILENO; fd <= WATCHDOG_LIFELINE_FD; fd++)
        if (spawn.files[fd] >= 0)
            close(spawn.files[fd]);
    errno = error;
    return pid;
}

static void on_lifeline(void *owner);

static void start(watchdog_t *watchdog)
{
    int ends[2] = {-1, -1};
    pid_t pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0
                    ? spawn_watchdog(watchdog, ends[1])
                    : -1;
    watchdog->starts++;
    if (pid < 0) {
        static char reason[WIRE_TEXT_BYTES];
        snprintf(reason, sizeof reason, "cannot start " PROGRAM ": %m");
        queue_refuse_submitted(watchdog->queue, reason);
        if (ends[0] >= 0)
            close(ends[0]);
        return;
    }
    watchdog->pid = pid;
    watchdog->lifeline = ends[0];
    watchdog->input = watch_input(root_reactor(watchdog->root), watchdog->lifeline, on_lifeline, watchdog);
    watch_start(watchdog->input);
    tell(watchdog, (watchdog_news_t){0});
}

static void on_lifeline(void *owner)
{
    watchdog_t *watchdog = owner;
    char word;
    ssize_t size = recv(watchdog->lifeline, &word, sizeof word, MSG_DONTWAIT);
    if (size > 0)
        tell(watchdog, (watchdog_news_t){.is_answer = word});
    if (size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR)))
        return;
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(watchdog->pid, &status, 0));
    watch_free(watchdog->input);
    close(watchdog->lifeline);
    watchdog->pid = 0;
    if (WIFSIGNALED(status) && watchdog->starts < MOST_STARTS)
        start(watchdog);
}

static void tell_changes(watchdog_t *watchdog)
{
    queue_counts_t counts = queue_counts(watchdog->queue);
    if (counts.submitted > 0 &&
        (!watchdog->told.has_submitted || watchdog->told.is_settled != is_settled(&counts)))
        tell(watchdog, (watchdog_news_t){0});
}

// It may have been a wait that has taken the last results.
static void on_client_close(void *watchdog, uint32_t client)
{
    tell_changes(watchdog);
}

static void on_change(void *owner)
{
    watchdog_t *watchdog = owner;
    bool has_submitted = queue_counts(watchdog->queue).submitted > 0;
    if (!watchdog->has_had_work)
        give_last_files(watchdog);
    watchdog->has_had_work = true;
    // In a job, it also prints the report of attached commands.
    if (watchdog->starts == 0 && (has_submitted || watchdog->is_batch)) {
        start(watchdog);
        // Without the plugin, nothing would wait for one that is still starting when the script ends.
        if (has_submitted && watchdog->is_batch && watchdog->pid && !has_plugin(watchdog))
            poll(&(struct pollfd){.fd = watchdog->lifeline, .events = POLLIN}, 1, READY_MS);
    }
    tell_changes(watchdog);
}

// The queue has just given up its commands, and printed what no wait had taken. With the plugin, salloc asks
// the watchdog for the verdict.
static bool on_end(void *owner)
{
    watchdog_t *watchdog = owner;
    uint64_t left = queue_counts(watchdog->queue).unseen_failures;
    if (watchdog->is_salloc)
        tell(watchdog, (watchdog_news_t){.is_answer = true});
    if (watchdog->sallocs_errors >= 0 && left > 0)
        dprintf(watchdog->sallocs_errors, "sdwm: " WATCHDOG_LEFT_IN_SALLOC "\n", left, left == 1 ? "" : "s");
    return false;
}

static void on_idle(void *owner)
{
    watchdog_t *watchdog = owner;
    tell(watchdog, (watchdog_news_t){.is_last = true});
    workers_dismiss(watchdog->workers);
}

void watchdog_serve_root(root_t *root, workers_t *workers, queue_t *queue)
{
    static const root_service_t service = {.on_client_close = on_client_close, .on_end = on_end};
    char *text = getenv(WATCHDOG_ENV);
    if (!text)
        return;
    pid_t script = (pid_t)strtol(text, &text, 10);
    long scope = *text == ':' ? strtol(text + 1, &text, 10) : 0;
    if (*text != ':')
        return;
    watchdog_t *watchdog = NEW(watchdog_t, root, workers, queue, script, scope == WATCHDOG_OF_BATCH_SCRIPT,
                               .sallocs_errors = -1, .name = text + 1);
    if (watchdog_knows_of_loss(watchdog->name))
        queue_refuse_submitted(queue, WATCHDOG_LOSS);
    queue_listen(queue, on_change, watchdog);
    root_add_service(root, &service, watchdog);
    if (scope == WATCHDOG_OF_SESSION)
        session_watch(root, queue, script, on_idle, watchdog);
}

// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm exec.
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sdwm/client/common.h"
#include "sdwm/client/interrupts.h"
#include "sdwm/client/line.h"
#include "sdwm/client/needs.h"
#include "sdwm/queue/connection.h"
#include "sdwm/queue/feed.h"
#include "sdwm/queue/forward.h"
#include "sdwm/queue/usage.h"
#include "sdwm/run/start/caller.h"
#include "sdwm/sdwm.h"

// A file that the command makes, and that the caller is about to look at.
#define REFRESH_ENV "DWM_REFRESH"

static const char USAGE[] =
    "usage: sdwm exec [OPTION...] [--] COMMAND [ARGUMENT...]\n"
    "Runs one command on the job's fastest node that has room, and waits for it. The command gets your\n"
    "folder, variables, input and signals. Outside Slurm it runs on this machine.\n"
    "\n"
    "Example: align reads with 8 CPUs and 4 GiB of memory.\n"
    "  sdwm exec -c 8 --mem 4G ./align reads.fq >reads.sam\n"
    "\n"
    "Options (without any, the command gets one CPU):\n" NEEDS_USAGE "\n"
    "No shell reads the command. For a pipe, write: sdwm exec sh -c 'sort data | uniq'\n"
    "\n"
    "The output and the exit status are the command's, except for these:\n"
    "  124       the command ran past its --time\n"
    "  126, 127  its program could not be started, or was not found\n"
    "  255       the command was refused, cancelled or lost with its node; a message says which\n"
    "\n"
    "More: man sdwm, and pipelines.md in DWM's manual.\n";

// After a signal to stop, a reader that takes nothing for this long is given up.
static const double STUCK_S = 5;

enum {
    EXIT_TIMED_OUT = 124 // as with timeout(1)
};

static struct {
    bytes_t words;
    uint64_t id; // 0 until the root has given one
    bool has_started, has_ended;
    feed_t *input;
    uint64_t taken_bytes;
    int stop_signal; // the last of those that it has passed on
    int status, signal;
} command;

static needs_t read_options(int argc, char **argv)
{
    static const struct option options[] = {NEEDS_LONG_OPTIONS, {"help", no_argument, NULL, 'h'}, {0}};
    needs_t needs = {.cpus = 1};
    for (int option; (option = getopt_long(argc, argv, "+h" NEEDS_SHORT_OPTIONS, options, NULL)) != -1;)
        if (!needs_take_option(&needs, option, optarg))
            usage_exit(USAGE, option);
    return needs;
}

// Until the command has started, a signal acts on this process, whose end takes the command out of the queue.
static void pass_signals(void)
{
    for (int number; (number = forward_next());) {
        if (command.has_started)
            line_send(MSG(queue_signal, command.id, number));
        else if (number != SIGTSTP && number != SIGCONT)
            forward_die_of(number);
        if (number == SIGTSTP)
            forward_suspend();
        if (interrupts_is_stop(number))
            command.stop_signal = number;
    }
}

static bool take_added(void *unused, sender_t sender, const void *fields)
{
    const queue_added_t *added = fields;
    if (!added->id)
        usage_die_of_refusal(added->refusal, command.words);
    command.id = added->id;
    return true;
}

static bool take_started(void *unused, sender_t sender, const void *started)
{
    command.has_started = true;
    return true;
}

// Returns how much it has written, which is nothing if a signal has come.
static size_t write_some(int fd, const uint8_t *data, size_t size)
{
    int ready = poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1,
                     command.stop_signal ? (int)(1000 * STUCK_S) : -1);
    if (ready == 0)
        forward_die_of(command.stop_signal);
    // A pipe that has room takes so much without blocking.
    if (command.stop_signal && size > PIPE_BUF)
        size = PIPE_BUF;
    ssize_t written = ready < 0 ? -1 : write(fd, data, size);
    if (written < 0 && errno == EPIPE)
        forward_die_of(SIGPIPE);
    if (written < 0 && errno != EINTR && errno != EAGAIN)
        sdwm_die("cannot write the command's output: %m");
    return written < 0 ? 0 : written;
}

static bool take_output(void *unused, sender_t sender, const void *fields)
{
    const queue_output_t *output = fields;
    for (size_t done = 0; done < output->data.size;) {
        pass_signals();
        done += write_some(STDOUT_FILENO + !!output->stream, (const uint8_t *)output->data.data + done,
                           output->data.size - done);
    }
    command.taken_bytes += queue_output_bytes(output);
    return true;
}

static bool take_read(void *unused, sender_t sender, const void *read)
{
    if (command.input)
        feed_note_read(command.input, ((const queue_read_t *)read)->bytes);
    return true;
}

static bool take_ended(void *unused, sender_t sender, const void *fields)
{
    const queue_ended_t *ended = fields;
    command.has_ended = true;
    if (ended->result == QUEUE_SUCCEEDED || ended->result == QUEUE_FAILED) {
        command.signal = ended->signal;
        command.status = ended->exit_status;
        if (ended->result == QUEUE_SUCCEEDED || ended->signal || ended->exit_status > 0)
            return true;
    }
    sdwm_say("%s: %s", ended->reason, ended->command);
    command.status = ended->result == QUEUE_TIMED_OUT ? EXIT_TIMED_OUT : SDWM_EXIT_ERROR;
    return true;
}

static void see_through(int events)
{
    static const route_t routes[] = {{&queue_added_type, take_added},   {&queue_started_type, take_started},
                                     {&queue_output_type, take_output}, {&queue_read_type, take_read},
                                     {&queue_ended_type, take_ended},   {0}};
    for (;;) {
        bool is_open = connection_deliver(routes, NULL);
        if (command.has_ended)
            return;
        forward_clear();
        pass_signals();
        if (!is_open)
            connection_die("the command has not finished");
        for (bytes_t data; command.has_started && command.input && feed_next(command.input, &data);)
            line_send(MSG(queue_input, command.id, data));
        if (command.taken_bytes > 0)
            line_send(MSG(queue_taken, command.taken_bytes));
        command.taken_bytes = 0;
        if (line_is_open())
            line_wait(INFINITY, events);
    }
}

// NFS lets a host go by what it last knew of a file, or of its absence, until the file or its folder is
// opened.
static void refresh(const char *path)
{
    char *copy = sdwm_need(strdup(path));
    for (const char *const *each = (const char *[]){dirname(copy), path, NULL}; *each; each++) {
        int fd = open(*each, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
        if (fd >= 0)
            close(fd);
    }
    free(copy);
}

// 0 unless it is a pipe whose other end is open. ksh joins its stages with sockets.
static uint32_t pipe_number(int fd)
{
    struct stat file;
    bool is_pipe = fstat(fd, &file) == 0 && (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode));
    return is_pipe && poll(&(struct pollfd){.fd = fd}, 1, 0) == 0 ? file.st_ino : 0;
}

static bool streams_are_one_file(void)
{
    struct stat out, err;
    return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 && out.st_dev == err.st_dev &&
           out.st_ino == err.st_ino && (fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

int sdwm_exec(int argc, char **argv)
{
    usage_begin(argv);
    queue_add_t add = {.is_attached = true, .is_argv = true, .needs = read_options(argc, argv)};
    add.command = command.words = usage_command(argc, argv);
    bytes_t caller = caller_describe();
    if (!connection_open(CONNECTION_TO_RUN, add.needs))
        forward_die_of(interrupts_take());
    command.input = feed_from(STDIN_FILENO);
    add.has_input = command.input;
    add.joins_streams = streams_are_one_file();
    add.input_pipe = pipe_number(STDIN_FILENO);
    add.output_pipe = pipe_number(STDOUT_FILENO);
    int events = forward_begin(command.input ? STDIN_FILENO : -1);
    if (interrupts_take())
        forward_die_of(interrupts_take());

    line_send(MSG(queue_caller, caller));
    line_send((message_t){&queue_add_type, &add});
    see_through(events);
    feed_close(command.input);
    const char *made = getenv(REFRESH_ENV);
    if (made && *made)
        refresh(made);
    if (command.signal)
        forward_die_of(command.signal);
    return command.status;
}

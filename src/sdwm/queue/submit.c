// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm submit.
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sdwm/client/common.h"
#include "sdwm/client/interrupts.h"
#include "sdwm/client/line.h"
#include "sdwm/client/needs.h"
#include "sdwm/queue/connection.h"
#include "sdwm/queue/usage.h"
#include "sdwm/run/input/lines.h"
#include "sdwm/run/start/caller.h"
#include "sdwm/sdwm.h"

static const char USAGE[] =
    "usage: sdwm submit [OPTION...] [--] COMMAND [ARGUMENT...]\n"
    "       sdwm submit [OPTION...] --file FILE\n"
    "Queues a command for the job's nodes, and prints its id. End the script with sdwm wait.\n" NEEDS_USAGE
    "      --after ID,...     it runs once those commands have succeeded, and otherwise not at all\n"
    "  -o, --output FILE      its output goes there, and not to sdwm wait; %i is its id\n"
    "  -e, --error FILE       its standard error goes there, apart from the rest\n"
    "      --file FILE        queues each line as a command for the shell; - is standard input\n"
    "      --after-each FILE  line N has more ids for command N to come after, or - for none\n";

enum {
    OPTION_AFTER = 256,
    OPTION_AFTER_EACH,
    OPTION_FILE,
    // That are on their way to the root at once.
    MOST_UNANSWERED = 2048,
};

static struct {
    const char *file, *after_each;
    queue_add_t common;
    wire_writer_t after;
    wire_writer_t list; // for each command: its line's number, its text and its own ids
    wire_reader_t unanswered;
    uint64_t count, sent, answered;
    bool is_refused;
} submission = {.common.needs.cpus = 1};

static void read_options(int argc, char **argv)
{
    static const struct option options[] = {NEEDS_LONG_OPTIONS,
                                            {"after", required_argument, NULL, OPTION_AFTER},
                                            {"after-each", required_argument, NULL, OPTION_AFTER_EACH},
                                            {"error", required_argument, NULL, 'e'},
                                            {"file", required_argument, NULL, OPTION_FILE},
                                            {"help", no_argument, NULL, 'h'},
                                            {"output", required_argument, NULL, 'o'},
                                            {0}};
    for (int option; (option = getopt_long(argc, argv, "+he:o:" NEEDS_SHORT_OPTIONS, options, NULL)) != -1;) {
        if (option == OPTION_AFTER)
            usage_ids(&submission.after, "--after", optarg);
        else if (option == OPTION_AFTER_EACH)
            submission.after_each = optarg;
        else if (option == OPTION_FILE)
            submission.file = optarg;
        else if ((option == 'o' || option == 'e') && !*optarg)
            sdwm_die("-%c needs a file's name", option);
        else if (option == 'o')
            submission.common.output_file = optarg;
        else if (option == 'e')
            submission.common.error_file = optarg;
        else if (!needs_take_option(&submission.common.needs, option, optarg))
            usage_exit(USAGE, option);
    }
    if (submission.file && optind < argc)
        sdwm_die("give either --file or a command, and not both");
    if (submission.after_each && !submission.file)
        sdwm_die("--after-each needs --file; for one command, use --after");
    if (submission.after_each && !strcmp(submission.after_each, "-") && !strcmp(submission.file, "-"))
        sdwm_die("only one of --file and --after-each can be standard input");
}

// Returns the next line that is neither blank nor a comment, or NULL at the end.
static const char *next_line(lines_t *lines, uint64_t *number)
{
    for (const char *text;;) {
        rows_status_t status = lines_get(lines, *number + 1, &text);
        if (status == ROWS_ERROR)
            sdwm_abort();
        if (status == ROWS_END)
            return NULL;
        if (status == ROWS_WAIT) {
            poll(&(struct pollfd){.fd = lines_fd(lines), .events = POLLIN}, 1, -1);
            continue;
        }
        ++*number;
        char first = text[strspn(text, " \t")];
        if (first && first != '#')
            return text;
    }
}

static void add_to_list(uint64_t line, bytes_t command, const wire_writer_t *ids)
{
    wire_put_u64(&submission.list, line);
    wire_put_bytes(&submission.list, command.data, command.size);
    wire_put_bytes(&submission.list, ids->data, ids->size);
    submission.count++;
}

static void read_own_ids(lines_t *afters, uint64_t *number, wire_writer_t *ids)
{
    char place[WIRE_TEXT_BYTES];
    const char *text = next_line(afters, number);
    if (!text)
        sdwm_die("%s has fewer lines than there are commands; write - for a command that has no ids",
                 lines_name(afters));
    snprintf(place, sizeof place, "%s:%" PRIu64 ":", lines_name(afters), *number);
    if (strcmp(text, "-") != 0)
        usage_ids(ids, place, text);
}

// All of it is checked before the first command is queued.
static void read_list(void)
{
    lines_t *commands = lines_open(&(source_t){.path = submission.file}, -1);
    lines_t *afters =
        submission.after_each ? lines_open(&(source_t){.path = submission.after_each}, -1) : NULL;
    wire_writer_t ids = {0};
    uint64_t line = 0, after_line = 0;
    for (const char *text; (text = next_line(commands, &line)); ids.size = 0) {
        if (strlen(text) >= QUEUE_COMMAND_BYTES)
            sdwm_die("%s:%" PRIu64 ": line is over 1 MiB; put it in a script", lines_name(commands), line);
        if (afters)
            read_own_ids(afters, &after_line, &ids);
        add_to_list(line, (bytes_t){text, strlen(text) + 1}, &ids);
    }
    if (afters && next_line(afters, &after_line))
        sdwm_die("%s has more lines than there are commands", lines_name(afters));
    if (afters)
        lines_close(afters);
    lines_close(commands);
    wire_writer_free(&ids);
}

// Commands that share a file would each empty it, as they would with one of sbatch's patterns.
static void check_file_name(const char *name)
{
    bool has_id = false;
    for (const char *at = name; at && (at = strchr(at, '%')); at += 2) {
        if (at[1] != 'i' && at[1] != '%')
            sdwm_die("%s has %.2s, which is no pattern here; %%i stands for the id, and %%%% for %%", name,
                     at);
        has_id |= at[1] == 'i';
    }
    if (name && submission.count > 1 && !has_id && strcmp(name, "/dev/null") != 0)
        sdwm_die("all the commands would write to %s; put %%i in the name, which stands for the id", name);
}

// A file that the caller has too, as in a loop that reads it, is not meant for the command.
static void check_input(void)
{
    char path[48];
    struct stat own, callers;
    snprintf(path, sizeof path, "/proc/%d/fd/0", getppid());
    if (fstat(STDIN_FILENO, &own) == 0 && S_ISREG(own.st_mode) && own.st_size > 0 &&
        lseek(STDIN_FILENO, 0, SEEK_CUR) == 0 && stat(path, &callers) == 0 &&
        (own.st_dev != callers.st_dev || own.st_ino != callers.st_ino))
        sdwm_die("a submitted command reads no input; write sh -c 'COMMAND <FILE', or give </dev/null");
}

static uint64_t take_from_list(wire_reader_t *list, bytes_t *command, bytes_t *ids)
{
    uint64_t line = wire_get_u64(list);
    command->data = wire_get_bytes(list, &command->size);
    ids->data = wire_get_bytes(list, &ids->size);
    return line;
}

static void send_next(wire_reader_t *list)
{
    queue_add_t add = submission.common;
    bytes_t own;
    size_t common_bytes = submission.after.size;
    take_from_list(list, &add.command, &own);
    wire_put_raw(&submission.after, own.data, own.size);
    sdwm_need(submission.after.failed ? NULL : &submission.after);
    add.after = bytes_of(&submission.after);
    line_send((message_t){&queue_add_type, &add});
    submission.after.size = common_bytes;
    submission.sent++;
}

// A refused line gets a 0, so that each id stays on its command's line, and nothing can come after that one.
static bool take_added(void *unused, sender_t sender, const void *fields)
{
    const queue_added_t *added = fields;
    bytes_t command, ids;
    uint64_t line = take_from_list(&submission.unanswered, &command, &ids);
    submission.answered++;
    if (!added->id && !submission.file)
        usage_die_of_refusal(added->refusal, command);
    if (!added->id && !submission.is_refused)
        sdwm_say("%s:%" PRIu64 ": %s", strcmp(submission.file, "-") ? submission.file : "standard input",
                 line, added->refusal);
    submission.is_refused |= !added->id;
    printf("%" PRIu64 "\n", added->id);
    return true;
}

static void send_list(void)
{
    static const route_t routes[] = {{&queue_added_type, take_added}, {0}};
    wire_reader_t list = submission.unanswered = bytes_reader(bytes_of(&submission.list));
    for (;;) {
        bool is_open = connection_deliver(routes, NULL);
        while (submission.sent < submission.count && !submission.is_refused && !interrupts_take() &&
               submission.sent - submission.answered < MOST_UNANSWERED)
            send_next(&list);
        if (submission.answered == submission.sent)
            return;
        if (!is_open)
            connection_die("the queue is lost with it");
        line_wait(INFINITY, -1);
    }
}

int sdwm_submit(int argc, char **argv)
{
    usage_begin(argv);
    read_options(argc, argv);
    submission.common.is_argv = !submission.file;
    if (!submission.file)
        check_input();
    if (submission.file)
        read_list();
    else
        add_to_list(0, usage_command(argc, argv), &(wire_writer_t){0});
    sdwm_need(submission.list.failed ? NULL : &submission.list);
    check_file_name(submission.common.output_file);
    check_file_name(submission.common.error_file);
    if (submission.count == 0)
        return EXIT_SUCCESS;

    bytes_t caller = caller_describe();
    if (connection_open(CONNECTION_TO_SUBMIT, submission.common.needs)) {
        line_send(MSG(queue_caller, caller));
        send_list();
    }
    if (fflush(stdout) != 0 || ferror(stdout))
        sdwm_die("cannot write the ids: %m");
    if (submission.answered < submission.count)
        sdwm_die("stopped before the last %" PRIu64 " of %" PRIu64 " commands",
                 submission.count - submission.answered, submission.count);
    return submission.is_refused ? SDWM_EXIT_ERROR : EXIT_SUCCESS;
}

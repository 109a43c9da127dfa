// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm submit.
#include <inttypes.h>
#include <math.h>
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
#include "sdwm/queue/list.h"
#include "sdwm/queue/usage.h"
#include "sdwm/run/start/caller.h"
#include "sdwm/sdwm.h"

static const char USAGE[] =
    "usage: sdwm submit [OPTION...] [--] COMMAND [ARGUMENT...]\n"
    "       sdwm submit [OPTION...] --file FILE\n"
    "Adds a command to the job's command queue, prints its id, and returns at once. The command runs when\n"
    "a node has room for it. End the script with sdwm wait, or the job ends before its commands have run.\n"
    "\n"
    "Example: align two samples once their index is built.\n"
    "  index=$(sdwm submit -c 16 ./index genome.fa)\n"
    "  sdwm submit --after \"$index\" -c 4 ./align a.fq\n"
    "  sdwm submit --after \"$index\" -c 4 ./align b.fq\n"
    "  sdwm wait\n"
    "\n"
    "Options (without any, the command gets one CPU):\n" NEEDS_USAGE
    "      --after ID,...     run it once these commands have succeeded, and never if one of them fails\n"
    "  -o, --output FILE      write its output to FILE, in whose name %i stands for the command's id\n"
    "  -e, --error FILE       write its standard error to a FILE of its own\n"
    "      --file FILE        submit each line of FILE as a shell command; a FILE of - is standard input\n"
    "      --after-each FILE  with --file: the Nth command also comes after the Nth line of ids in FILE;\n"
    "                         write - for a command that has none\n"
    "\n"
    "The id is for --after, sdwm wait and sdwm cancel. With --file, each id is on the same line as its\n"
    "command in the file. The command reads no input, and without -o its output is printed by sdwm wait.\n"
    "The exit status is 0 if the command is queued, and 255 if it is refused.\n"
    "\n"
    "More: man sdwm, and pipelines.md in DWM's manual.\n";

enum {
    OPTION_AFTER = 256,
    OPTION_AFTER_EACH,
    OPTION_FILE,
    // That are on their way to the root at once.
    MOST_UNANSWERED = 2048,
    // Of each word of a wrong call, and of them all, for the message that names the call.
    MISTAKE_BYTES = 256,
};

static struct {
    char **words;
    const char *file, *after_each;
    queue_add_t common;
    wire_writer_t after;
    list_t list;
    wire_reader_t unanswered;
    uint64_t sent, answered, printed_lines;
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

// Commands that share a file would each empty it, as they would with one of sbatch's patterns.
static void check_file_name(const char *name)
{
    bool has_id = false;
    for (const char *at = name; at && (at = strchr(at, '%')); at += 2) {
        if (at[1] != 'i' && at[1] != '%')
            sdwm_die("cannot fill in %.2s in the file name %s; write %%i for the command's id, or %%%% for a "
                     "plain %%",
                     at, name);
        has_id |= at[1] == 'i';
    }
    if (name && submission.list.count > 1 && !has_id && strcmp(name, "/dev/null") != 0)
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

static void send_next(wire_reader_t *list)
{
    queue_add_t add = submission.common;
    bytes_t own;
    size_t common_bytes = submission.after.size;
    list_take(list, &add.command, &own);
    wire_put_raw(&submission.after, own.data, own.size);
    sdwm_need(submission.after.failed ? NULL : &submission.after);
    add.after = bytes_of(&submission.after);
    line_send((message_t){&queue_add_type, &add});
    submission.after.size = common_bytes;
    submission.sent++;
}

// A line of the file that has no command gets an empty line, by which --after-each knows of it.
static void print_gap(uint64_t last_line)
{
    for (; submission.printed_lines < last_line; submission.printed_lines++)
        putchar('\n');
}

// A refused line gets a 0, so that each id stays on its command's line, and nothing can come after that one.
static bool take_added(void *unused, sender_t sender, const void *fields)
{
    const queue_added_t *added = fields;
    bytes_t command, ids;
    uint64_t line = list_take(&submission.unanswered, &command, &ids);
    submission.answered++;
    if (!added->id && !submission.file)
        usage_die_of_refusal(added->refusal, command);
    if (!added->id && !submission.is_refused)
        sdwm_say("%s:%" PRIu64 ": %s", strcmp(submission.file, "-") ? submission.file : "standard input",
                 line, added->refusal);
    submission.is_refused |= !added->id;
    print_gap(line - 1);
    printf("%" PRIu64 "\n", added->id);
    submission.printed_lines++;
    return true;
}

static void send_list(void)
{
    static const route_t routes[] = {{&queue_added_type, take_added}, {0}};
    wire_reader_t list = submission.unanswered = bytes_reader(bytes_of(&submission.list.entries));
    for (;;) {
        bool is_open = connection_deliver(routes, NULL);
        while (submission.sent < submission.list.count && !submission.is_refused && !interrupts_take() &&
               submission.sent - submission.answered < MOST_UNANSWERED)
            send_next(&list);
        if (submission.answered == submission.sent)
            return;
        if (!is_open)
            connection_die("the queue is lost with it");
        line_wait(INFINITY, -1);
    }
}

// A shell with job control gives each command that is typed the terminal.
static bool is_typed(void)
{
    return tcgetpgrp(STDERR_FILENO) == getpid();
}

// A script may overlook that this call has failed, so the queue counts it as a command that has not run.
static void record_mistake(void)
{
    wire_writer_t words = {0};
    wire_put_raw(&words, "sdwm\0submit", sizeof "sdwm\0submit");
    for (char **word = submission.words; *word && words.size < MISTAKE_BYTES; word++) {
        wire_put_raw(&words, *word, strnlen(*word, MISTAKE_BYTES));
        wire_put_u8(&words, '\0');
    }
    sdwm_need(words.failed ? NULL : &words);
    bytes_t caller = caller_describe();
    if (connection_open(CONNECTION_TO_SUBMIT, (needs_t){.cpus = 1})) {
        line_send(MSG(queue_caller, caller));
        line_send(MSG(queue_add, .is_argv = true, .command = bytes_of(&words), .is_mistake = true));
        parcel_drop(line_await(&queue_added_type, INFINITY));
    }
    wire_writer_free(&words);
}

int sdwm_submit(int argc, char **argv)
{
    usage_begin(argv);
    submission.words = argv + 1;
    if (!is_typed())
        sdwm_on_death(record_mistake);
    read_options(argc, argv);
    submission.common.is_argv = !submission.file;
    if (!submission.file)
        check_input();
    if (submission.file)
        list_read(&submission.list, submission.file, submission.after_each);
    else
        list_add(&submission.list, 1, usage_command(argc, argv), (bytes_t){0});
    check_file_name(submission.common.output_file);
    check_file_name(submission.common.error_file);
    sdwm_on_death(NULL);
    if (submission.list.count == 0)
        return EXIT_SUCCESS;

    bytes_t caller = caller_describe();
    if (connection_open(CONNECTION_TO_SUBMIT, submission.common.needs)) {
        line_send(MSG(queue_caller, caller));
        send_list();
    }
    if (submission.answered == submission.list.count)
        print_gap(submission.list.lines);
    if (fflush(stdout) != 0 || ferror(stdout))
        sdwm_die("cannot write the ids: %m");
    if (submission.answered < submission.list.count)
        sdwm_die("stopped before the last %" PRIu64 " of %" PRIu64 " commands",
                 submission.list.count - submission.answered, submission.list.count);
    return submission.is_refused ? SDWM_EXIT_ERROR : EXIT_SUCCESS;
}

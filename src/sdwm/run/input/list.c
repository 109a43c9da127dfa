// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/input/list.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sdwm/client/common.h"
#include "sdwm/run/ledger/history.h"
#include "sdwm/run/worker/words.h"

// Neither a terminal nor /dev/null, which a batch script has.
static bool input_is_fed(void)
{
    struct stat input;
    return fstat(STDIN_FILENO, &input) == 0 && !S_ISCHR(input.st_mode);
}

// `sdwm run WORD` runs a list, but `ls | sdwm run gzip` a command.
static bool names_a_list(const options_t *options, bool input_is_sruns)
{
    const char *word = *options->command;
    struct stat file;
    if (options->command_words > 1 && access(word, F_OK) == 0 && access(word, X_OK) != 0 &&
        !words_is_command(word))
        sdwm_die("%s follows the list %s; put options before the list, and give only one list",
                 options->command[1], word);
    if (options->command_words != 1 || strstr(word, options->replace))
        return false;
    if (stat(word, &file) != 0 || (S_ISDIR(file.st_mode) && words_is_command(word)))
        return !strcmp(word, "-") || !(strpbrk(word, " {") || words_is_command(word));
    if (input_is_fed() && !input_is_sruns && S_ISREG(file.st_mode) &&
        (access(word, X_OK) == 0 || words_is_command(word)))
        sdwm_die("%s could be the list or the command: write \"%s {}\" to run it on standard input's lines, "
                 "or \":::: %s\" to run the commands in that file",
                 word, word, word);
    return true;
}

// As in GNU parallel, a script may give both a list and --retry-failed, and the list is for its first run.
static bool log_is_the_list(const options_t *options)
{
    struct stat log;
    bool has_list = options->command_words + options->source_count > 0;
    bool exists = stat(options->joblog, &log) == 0;
    if (!exists && !has_list)
        sdwm_die("cannot read %s, which has the commands for --retry-failed: %m", options->joblog);
    if (!strcmp(options->joblog, "-") || (exists && !S_ISREG(log.st_mode)))
        sdwm_die("--retry-failed reads the joblog and adds to it, so %s must be a file", options->joblog);
    if (has_list && (!exists || log.st_size <= (off_t)sizeof JOBLOG_HEADER))
        return false;
    if (has_list)
        sdwm_say(
            "--retry-failed takes its commands from %s alone; to finish the list too, use --resume-failed",
            options->joblog);
    return true;
}

void list_settle(options_t *options, bool input_is_sruns)
{
    if (options->retry_failed)
        options->retry_failed = log_is_the_list(options);
    if (options->source_count > 0 || options->retry_failed)
        return;
    bool is_list = names_a_list(options, input_is_sruns);
    if (!is_list && !input_is_fed())
        sdwm_die(
            "nothing to run: give a FILE of commands, or COMMAND ::: ARG..., or pipe a list in; see sdwm run "
            "--help");
    options->sources[options->source_count++] = (source_t){.path = is_list ? *options->command : "-"};
    options->command_words -= is_list;
}

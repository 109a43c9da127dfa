// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/options.h"

#include <getopt.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sdwm/client/common.h"
#include "sdwm/run/worker/words.h"

static const char USAGE[] =
    "Usage: sdwm run [OPTION...] FILE                      each line is a command; - is standard input\n"
    "       sdwm run [OPTION...] COMMAND ::: ARG...        once for each ARG\n"
    "       sdwm run [OPTION...] COMMAND :::: FILE...      once for each line\n"
    "       ... | sdwm run [OPTION...] COMMAND\n"
    "Runs the commands on the tasks of the Slurm allocation, or else on this machine. Several ::: or ::::\n"
    "give every combination. COMMAND may hold {} {.} {/} {//} {/.} {#} {%} {1} {name}.\n"
    "\n"
    "  -j, --jobs N           run at most N at once\n"
    "  -a, --arg-file FILE    as :::: FILE\n"
    "  -C, --colsep REGEX     split lines into {1}, {2} ...\n"
    "      --csv              read CSV\n"
    "      --header :         the first line names the columns\n"
    "  -0, --null             arguments end with NUL\n"
    "  -d, --delimiter CHAR   arguments end with CHAR\n"
    "  -I TEXT                use TEXT in place of {}\n"
    "  -q, --quote            the shell interprets nothing in COMMAND\n"
    "      --dry-run          print the commands, and run none\n"
    "\n"
    "  -k, --keep-order       print output in the order of the list\n"
    "      --tag              start each line with the arguments\n"
    "      --tagstring TEXT   start each line with TEXT, which may hold {}\n"
    "      --results DIR      put output in DIR/1/ARG/stdout and stderr\n"
    "      --progress         tell of progress, also where there is no terminal\n"
    "\n"
    "      --joblog FILE      log each finished command; +FILE appends\n"
    "      --resume           skip the commands in the log\n"
    "      --resume-failed    skip those that succeeded\n"
    "      --retries N        try a command N times in all, on other nodes if possible\n"
    "      --timeout TIME     kill a command after TIME: 90, 1.5m, 2h\n"
    "      --halt WHEN,WHY=N  stop early: now or soon; fail, success or done; N or N%\n"
    "      --longest-first LOG  order the list by the run times in an earlier log\n"
    "      --speculate        run a second copy of stragglers; commands must be safe to repeat\n"
    "\n"
    "Exit status: 0 if all succeeded; else how many failed, or 101 for over 100; 255 if the run is "
    "incomplete.\n";

enum {
    MAX_SLOTS = 1000000,
    MAX_TRIES = 1000000,
};

enum {
    CSV = 256,
    HEADER,
    DRY_RUN,
    TAG,
    TAGSTRING,
    RESULTS,
    PROGRESS,
    JOBLOG,
    RESUME,
    RESUME_FAILED,
    RETRIES,
    TIMEOUT,
    HALT,
    LONGEST_FIRST,
    SPECULATE,
    DISPATCHER,
    ALWAYS_SO,
};

static const struct option LONG_OPTIONS[] = {
    {"arg-file", required_argument, NULL, 'a'},
    {"bar", no_argument, NULL, PROGRESS},
    {"colsep", required_argument, NULL, 'C'},
    {"col-sep", required_argument, NULL, 'C'},
    {"csv", no_argument, NULL, CSV},
    {"delimiter", required_argument, NULL, 'd'},
    {"dry-run", no_argument, NULL, DRY_RUN},
    {"dryrun", no_argument, NULL, DRY_RUN},
    {"eta", no_argument, NULL, PROGRESS},
    {"group", no_argument, NULL, ALWAYS_SO},
    {"halt", required_argument, NULL, HALT},
    {"halt-on-error", required_argument, NULL, HALT},
    {"header", required_argument, NULL, HEADER},
    {"help", no_argument, NULL, 'h'},
    {"joblog", required_argument, NULL, JOBLOG},
    {"jobs", required_argument, NULL, 'j'},
    {"keep-order", no_argument, NULL, 'k'},
    {"longest-first", required_argument, NULL, LONGEST_FIRST},
    {"max-procs", required_argument, NULL, 'j'},
    {"no-notice", no_argument, NULL, ALWAYS_SO},
    {"no-run-if-empty", no_argument, NULL, 'r'},
    {"null", no_argument, NULL, '0'},
    {"progress", no_argument, NULL, PROGRESS},
    {"quote", no_argument, NULL, 'q'},
    {"results", required_argument, NULL, RESULTS},
    {"resume", no_argument, NULL, RESUME},
    {"resume-failed", no_argument, NULL, RESUME_FAILED},
    {"retries", required_argument, NULL, RETRIES},
    {"speculate", no_argument, NULL, SPECULATE},
    {"tag", no_argument, NULL, TAG},
    {"tagstring", required_argument, NULL, TAGSTRING},
    {"tag-string", required_argument, NULL, TAGSTRING},
    {"timeout", required_argument, NULL, TIMEOUT},
    {"will-cite", no_argument, NULL, ALWAYS_SO},
    {"worker-of", required_argument, NULL, DISPATCHER},
    {0},
};

uint32_t options_cpus(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : sysconf(_SC_NPROCESSORS_ONLN);
}

static uint32_t read_slots(const char *text)
{
    double count = options_cpus();
    char *end;
    text += strspn(text, " \t\n\v\f\r");
    double slots = strtol(text, &end, 10);
    if (end == text || (*end && strcmp(end, "%") != 0) || fabs(slots) > MAX_SLOTS)
        sdwm_die("-j takes a number of commands, or +N, -N or N%% of the CPUs, not \"%s\"", text);
    if ((*end || strchr("+-", *text)) && getenv("SLURM_JOB_ID"))
        sdwm_die("in a job, -j takes a plain number; leave it out to use every task");
    if (*text == '+' || *text == '-')
        return fmax(1, count + slots);
    return *end ? fmax(1, count * slots / 100) : slots;
}

static uint32_t read_tries(const char *text)
{
    char *end;
    long tries = strtol(text, &end, 10);
    if (*end || tries < 1 || tries > MAX_TRIES)
        sdwm_die("--retries takes the number of tries in all, from 1 to %d, not \"%s\"", MAX_TRIES, text);
    return tries;
}

static double read_duration_s(const char *text)
{
    static const char UNITS[] = "smhdSMHD";
    static const double UNIT_S[] = {1, 60, 3600, 86400};
    double total_s = 0;
    for (char *at = (char *)text; *at;) {
        double amount = strchr("0123456789.", *at) ? strtod(at, &at) : NAN;
        const char *unit = strchr(UNITS, *at ? *at++ : 's');
        total_s += unit ? amount * UNIT_S[(unit - UNITS) % 4] : NAN;
    }
    if (!(total_s > 0 && isfinite(total_s)))
        sdwm_die("--timeout takes a time such as 90, 1.5m or 1h30m, not \"%s\"", text);
    return total_s;
}

static int read_delimiter(const char *text)
{
    static const char LETTERS[] = "0nrt", MEANINGS[] = "\0\n\r\t";
    if (strlen(text) == 2 && *text == '\\' && strchr(LETTERS, text[1]))
        return MEANINGS[strchr(LETTERS, text[1]) - LETTERS];
    if (strlen(text) != 1)
        sdwm_die("--delimiter takes one character, or \\0, \\n, \\r or \\t, not \"%s\"", text);
    return (uint8_t)*text;
}

static const char *read_results(const char *text)
{
    const char *ending = strrchr(text, '.');
    if (!*text || strchr(text, '{') || strcmp(text, "-") == 0 ||
        (ending &&
         (!strcasecmp(ending, ".csv") || !strcasecmp(ending, ".tsv") || !strcasecmp(ending, ".json"))))
        sdwm_die("--results takes a folder; tables and replacement strings, as in \"%s\", are not supported",
                 text);
    return text;
}

static void take_input_option(options_t *options, int option)
{
    if (option == 'a')
        options->sources[options->source_count++] = (source_t){.path = optarg};
    else if (option == 'C')
        options->colsep = optarg;
    else if (option == '0' || option == 'd')
        options->delimiter = option == 'd' ? read_delimiter(optarg) : '\0';
    else if (option == 'I')
        options->replace = optarg;
    else if (option == HEADER && strcmp(optarg, ":") != 0)
        sdwm_die("only \"--header :\" is supported, which takes names from the first line");
    options->header |= option == HEADER;
    options->csv |= option == CSV;
    options->quote |= option == 'q';
}

static void take_running_option(options_t *options, int option)
{
    if (option == 'j' || option == 'P')
        options->slots = read_slots(optarg);
    else if (option == TAG || option == TAGSTRING)
        options->tagstring = option == TAG ? "{}" : optarg;
    else if (option == RESULTS)
        options->results = read_results(optarg);
    else if (option == JOBLOG)
        options->joblog = optarg + (options->appends = *optarg == '+');
    else if (option == RETRIES)
        options->tries = read_tries(optarg);
    else if (option == TIMEOUT)
        options->timeout_s = read_duration_s(optarg);
    else if (option == HALT)
        options->halt = halt_read(optarg);
    else if (option == LONGEST_FIRST)
        options->longest_first = optarg;
    else if (option == DISPATCHER)
        options->dispatcher = optarg;
    options->has_slots |= option == 'j' || option == 'P';
    options->keep_order |= option == 'k';
    options->dry_run |= option == DRY_RUN;
    options->progress |= option == PROGRESS;
    options->resume |= option == RESUME || option == RESUME_FAILED;
    options->resume_failed |= option == RESUME_FAILED;
    options->speculate |= option == SPECULATE;
}

static void read_sources(options_t *options, char **word)
{
    for (options->command = word; *word && strncmp(*word, ":::", 3) != 0; word++)
        options->command_words++;
    for (bool are_files = false; *word; word++) {
        if (!strcmp(*word, ":::+") || !strcmp(*word, "::::+"))
            sdwm_die("%s is not supported; put the pairs in a file, and use --colsep", *word);
        else if (!strcmp(*word, "::::"))
            are_files = true;
        else if (!strcmp(*word, ":::"))
            are_files = false, options->sources[options->source_count++] = (source_t){.words = word + 1};
        else if (are_files)
            options->sources[options->source_count++] = (source_t){.path = *word};
        else if (word == options->command + options->command_words)
            sdwm_die("\"%s\" is neither ::: nor ::::; each needs a space after it", *word);
        else
            options->sources[options->source_count - 1].count++;
    }
}

options_t options_read(int argc, char **argv)
{
    options_t options = {.replace = "{}", .delimiter = -1, .tries = 1};
    options.sources = sdwm_need(calloc(argc + 1, sizeof *options.sources));
    for (int option, at = 1;
         (option = getopt_long(argc, argv, "+:0a:C:d:hI:j:kP:qr", LONG_OPTIONS, NULL)) != -1; at = optind) {
        if (option == 'h')
            exit(fputs(USAGE, stdout) < 0);
        if (option == ':')
            sdwm_die("%s needs a value", argv[at]);
        if (option == '?')
            sdwm_die("the option %s is not supported; see sdwm run --help", argv[at]);
        take_input_option(&options, option);
        take_running_option(&options, option);
    }
    read_sources(&options, argv + optind);
    if (options.joblog && !strcmp(options.joblog, "/dev/stdout"))
        options.joblog = "-";
    if (options.resume && !options.joblog)
        sdwm_die("--resume and --resume-failed need --joblog FILE");
    if (!*options.replace || (options.colsep && !*options.colsep) || (options.joblog && !*options.joblog))
        sdwm_die("-I, --colsep and --joblog cannot be empty");
    return options;
}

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
        sdwm_die("%s follows the list %s; options go before a list, and there can be only one",
                 options->command[1], word);
    if (options->command_words != 1 || strstr(word, options->replace))
        return false;
    if (stat(word, &file) != 0 || (S_ISDIR(file.st_mode) && words_is_command(word)))
        return !strcmp(word, "-") || !(strpbrk(word, " {") || words_is_command(word));
    if (input_is_fed() && !input_is_sruns && S_ISREG(file.st_mode) &&
        (access(word, X_OK) == 0 || words_is_command(word)))
        sdwm_die(
            "%s could be the list or the command: write \"%s {}\" to run it on standard input's lines, or "
            "\":::: %s\" to run its own",
            word, word, word);
    return true;
}

void options_settle_sources(options_t *options, bool input_is_sruns)
{
    if (options->source_count > 0)
        return;
    bool is_list = names_a_list(options, input_is_sruns);
    if (!is_list && !input_is_fed())
        sdwm_die(
            "nothing to run: give a FILE of commands, or COMMAND ::: ARG..., or pipe a list in; see sdwm run "
            "--help");
    options->sources[options->source_count++] = (source_t){.path = is_list ? *options->command : "-"};
    options->command_words -= is_list;
}

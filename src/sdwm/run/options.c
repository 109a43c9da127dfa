// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/options.h"

#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sdwm/client/common.h"
#include "sdwm/client/here.h"
#include "sdwm/client/needs.h"
#include "sdwm/run/defaults.h"
#include "sdwm/run/help.h"

enum {
    MAX_SLOTS = 1000000,
    MAX_TRIES = 1000000,
    MAX_BATCH_ROWS = 1000000,
};

enum {
    CSV = 256,
    HEADER,
    LINK,
    DRY_RUN,
    GROUP,
    LINE_BUFFER,
    TMPDIR,
    TAG,
    TAGSTRING,
    RESULTS,
    PROGRESS,
    JOBLOG,
    RESUME,
    RESUME_FAILED,
    RETRY_FAILED,
    WORKDIR,
    DELAY,
    PLAIN,
    ENV,
    RETRIES,
    TIMEOUT,
    HALT,
    LONGEST_FIRST,
    SHRINK,
    SPECULATE,
    DISPATCHER,
    ALWAYS_SO,
};

static const char SHORT_OPTIONS[] = "+:0a:C:d:hI:j:kn:N:P:qrS:uv" NEEDS_SHORT_OPTIONS;

static const struct option LONG_OPTIONS[] = {
    {"arg-file", required_argument, NULL, 'a'},
    {"bar", no_argument, NULL, PROGRESS},
    {"colsep", required_argument, NULL, 'C'},
    {"col-sep", required_argument, NULL, 'C'},
    {"csv", no_argument, NULL, CSV},
    {"delay", required_argument, NULL, DELAY},
    {"delimiter", required_argument, NULL, 'd'},
    {"dry-run", no_argument, NULL, DRY_RUN},
    {"dryrun", no_argument, NULL, DRY_RUN},
    {"env", required_argument, NULL, ENV},
    {"eta", no_argument, NULL, PROGRESS},
    {"group", no_argument, NULL, GROUP},
    {"halt", required_argument, NULL, HALT},
    {"halt-on-error", required_argument, NULL, HALT},
    {"header", required_argument, NULL, HEADER},
    {"help", no_argument, NULL, 'h'},
    {"joblog", required_argument, NULL, JOBLOG},
    {"jobs", required_argument, NULL, 'j'},
    NEEDS_LONG_OPTIONS,
    {"keep-order", no_argument, NULL, 'k'},
    {"lb", no_argument, NULL, LINE_BUFFER},
    {"line-buffer", no_argument, NULL, LINE_BUFFER},
    {"line-buffered", no_argument, NULL, LINE_BUFFER},
    {"linebuffer", no_argument, NULL, LINE_BUFFER},
    {"link", no_argument, NULL, LINK},
    {"longest-first", required_argument, NULL, LONGEST_FIRST},
    {"max-args", required_argument, NULL, 'n'},
    {"max-procs", required_argument, NULL, 'j'},
    {"max-replace-args", required_argument, NULL, 'N'},
    {"no-notice", no_argument, NULL, ALWAYS_SO},
    {"no-run-if-empty", no_argument, NULL, 'r'},
    {"null", no_argument, NULL, '0'},
    {"plain", no_argument, NULL, PLAIN},
    {"progress", no_argument, NULL, PROGRESS},
    {"quote", no_argument, NULL, 'q'},
    {"results", required_argument, NULL, RESULTS},
    {"resume", no_argument, NULL, RESUME},
    {"resume-failed", no_argument, NULL, RESUME_FAILED},
    {"retries", required_argument, NULL, RETRIES},
    {"retry-failed", no_argument, NULL, RETRY_FAILED},
    {"slf", required_argument, NULL, 'S'},
    {"shrink", no_argument, NULL, SHRINK},
    {"speculate", no_argument, NULL, SPECULATE},
    {"sshlogin", required_argument, NULL, 'S'},
    {"sshloginfile", required_argument, NULL, 'S'},
    {"tag", no_argument, NULL, TAG},
    {"tagstring", required_argument, NULL, TAGSTRING},
    {"tag-string", required_argument, NULL, TAGSTRING},
    {"tempdir", required_argument, NULL, TMPDIR},
    {"timeout", required_argument, NULL, TIMEOUT},
    {"tmpdir", required_argument, NULL, TMPDIR},
    {"ungroup", no_argument, NULL, 'u'},
    {"wd", required_argument, NULL, WORKDIR},
    {"will-cite", no_argument, NULL, ALWAYS_SO},
    {"work-dir", required_argument, NULL, WORKDIR},
    {"workdir", required_argument, NULL, WORKDIR},
    {"worker-of", required_argument, NULL, DISPATCHER},
    {"xapply", no_argument, NULL, LINK},
    {0},
};

static uint32_t read_slots(const char *text)
{
    double count = here_cpus();
    char *end;
    text += strspn(text, " \t\n\v\f\r");
    double slots = strtol(text, &end, 10);
    if (end == text || (*end && strcmp(end, "%") != 0) || fabs(slots) > MAX_SLOTS)
        sdwm_die("-j takes a number of commands, or +N, -N or N%% of the CPUs, not \"%s\"", text);
    if ((*end || strchr("+-", *text)) && getenv("SLURM_JOB_ID") && !here_is_asked())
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

static uint32_t read_batch_rows(int option, const char *text)
{
    char *end;
    long rows = strtol(text, &end, 10);
    if (end == text || *end || rows < 0 || rows > MAX_BATCH_ROWS)
        sdwm_die("-%c takes a number of arguments from 0 to %d, not \"%s\"", option, MAX_BATCH_ROWS, text);
    return rows;
}

static double read_duration_s(const char *option, const char *text, bool may_be_zero)
{
    static const char UNITS[] = "smhdSMHD";
    static const double UNIT_S[] = {1, 60, 3600, 86400};
    double total_s = 0;
    for (char *at = (char *)text; *at;) {
        double amount = strchr("0123456789.", *at) ? strtod(at, &at) : NAN;
        const char *unit = strchr(UNITS, *at ? *at++ : 's');
        total_s += unit ? amount * UNIT_S[(unit - UNITS) % 4] : NAN;
    }
    if (!*text || !isfinite(total_s) || (total_s == 0 && !may_be_zero))
        sdwm_die("%s takes a time such as 90, 1.5m or 1h30m, not \"%s\"", option, text);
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
    if (!*text || strcmp(text, "-") == 0 ||
        (ending &&
         (!strcasecmp(ending, ".csv") || !strcasecmp(ending, ".tsv") || !strcasecmp(ending, ".json"))))
        sdwm_die(
            "--results takes a folder or a template such as out/{#}; a table, as in \"%s\", is not supported",
            text);
    return text;
}

static const char *read_workdir(const char *text)
{
    if (!*text || !strcmp(text, "..."))
        sdwm_die("--wd takes a folder, not \"%s\"; work/{#} gives each command one of its own", text);
    return strcmp(text, ".") ? text : NULL;
}

static void refuse_if_needless(int option, const char *word)
{
    if (option == 'S')
        sdwm_die(
            "drop %s and its value: in a job, sdwm run uses every node without ssh. Drop -j too, which here "
            "counts for all nodes together",
            word);
    if (option == ENV)
        sdwm_die("drop %s and its value: commands get every exported variable and function, on any node",
                 word);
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
        sdwm_die("only \"--header :\" is supported, which takes names from the table's header");
    if (option == 'N' || option == 'n') {
        options->is_batched = true;
        options->batch_rows = read_batch_rows(option, optarg);
        options->repeats_words = option == 'N';
    }
    options->link |= option == LINK;
    options->header |= option == HEADER;
    options->csv |= option == CSV;
    options->quote |= option == 'q';
}

static void take_output_option(options_t *options, int option)
{
    if (option == TAG || option == TAGSTRING)
        options->tagstring = option == TAG ? "{}" : optarg;
    else if (option == RESULTS)
        options->results = read_results(optarg);
    else if (option == TMPDIR)
        options->tmpdir = optarg;
    else if (option == GROUP)
        options->grouping = GROUP_COMMANDS;
    else if (option == LINE_BUFFER)
        options->grouping = GROUP_LINES;
    else if (option == 'u')
        options->grouping = GROUP_NOTHING;
    options->keep_order |= option == 'k';
    options->verbose |= option == 'v';
    options->dry_run |= option == DRY_RUN;
    options->progress |= option == PROGRESS;
}

static void take_running_option(options_t *options, int option)
{
    if (option == 'j' || option == 'P')
        options->slots = read_slots(optarg);
    else if (option == JOBLOG)
        options->joblog = optarg + (options->appends = *optarg == '+');
    else if (option == RETRIES)
        options->tries = read_tries(optarg);
    else if (option == TIMEOUT)
        options->timeout_s = read_duration_s("--timeout", optarg, false);
    else if (option == DELAY)
        options->delay_s = read_duration_s("--delay", optarg, true);
    else if (option == WORKDIR)
        options->workdir = read_workdir(optarg);
    else if (option == HALT)
        options->halt = halt_read(optarg);
    else if (option == LONGEST_FIRST)
        options->longest_first = optarg;
    else if (option == DISPATCHER)
        options->dispatcher = optarg;
    options->has_slots |= option == 'j' || option == 'P';
    options->resume |= option == RESUME || option == RESUME_FAILED || option == RETRY_FAILED;
    options->resume_failed |= option == RESUME_FAILED || option == RETRY_FAILED;
    options->retry_failed |= option == RETRY_FAILED;
    options->shrink |= option == SHRINK;
    options->speculate |= option == SPECULATE;
}

static bool is_sign(const char *word, const char *sign)
{
    size_t size = strlen(sign);
    return !strncmp(word, sign, size) && (!word[size] || !strcmp(word + size, "+"));
}

static void read_sources(options_t *options, char **word)
{
    for (options->command = word; *word && strncmp(*word, ":::", 3) != 0; word++)
        options->command_words++;
    for (bool are_files = false, are_linked = false; *word; word++) {
        source_t *next = &options->sources[options->source_count];
        if (is_sign(*word, ":::") || is_sign(*word, "::::")) {
            are_files = is_sign(*word, "::::");
            are_linked = strchr(*word, '+');
            *next = (source_t){.words = word + 1, .is_linked = are_linked};
            options->source_count += !are_files;
        } else if (are_files) {
            *next = (source_t){.path = *word, .is_linked = are_linked};
            options->source_count++;
        } else if (word == options->command + options->command_words) {
            sdwm_die("\"%s\" is neither ::: nor ::::; each needs a space after it", *word);
        } else {
            next[-1].count++;
        }
    }
}

static int next_option(int argc, char **argv)
{
    return getopt_long(argc, argv, SHORT_OPTIONS, LONG_OPTIONS, NULL);
}

// Returns the first word that is no option.
static char **read_options(options_t *options, int argc, char **argv)
{
    optind = 0;
    for (int option, at = 1; (option = next_option(argc, argv)) != -1; at = optind) {
        if (option == 'h')
            exit(fputs(RUN_HELP, stdout) < 0);
        if (option == ':' && optopt == 't')
            sdwm_die("-t takes %s" OPTIONS_NOT_VERBOSE, needs_expected(NEED_TIME));
        if (option == ':')
            sdwm_die("%s needs a value", argv[at]);
        if (option == '?')
            sdwm_die("the option %s is not supported; see sdwm run --help", argv[at]);
        refuse_if_needless(option, argv[at]);
        take_input_option(options, option);
        take_output_option(options, option);
        take_running_option(options, option);
        if (needs_of_option(option) < NEED_KINDS)
            options->need_templates[needs_of_option(option)] = optarg;
    }
    return argv + optind;
}

// A job's workers have the variables of its first run, but none of that run's options are theirs.
static bool heeds_defaults(int argc, char **argv)
{
    optind = 0;
    for (int option; (option = next_option(argc, argv)) != -1;)
        if (option == 'h' || option == PLAIN || option == DISPATCHER)
            return false;
    return true;
}

static void blame_defaults(void)
{
    sdwm_say("that mistake is in the variable PARALLEL; change it, or give --plain to ignore it");
}

static void read_defaults(options_t *options, const char *text)
{
    int count;
    sdwm_on_death(blame_defaults);
    options->defaults = defaults_split(text, &count);
    if (!options->defaults)
        sdwm_die("a quote is never closed");
    const char *rest = *read_options(options, count, options->defaults);
    if (rest)
        sdwm_die("\"%s\" is not an option", rest);
    sdwm_on_death(NULL);
}

// Only now is it known what stands for {}. A text that has a blank beside that is the command, after a -t
// that was meant as GNU parallel's.
static void settle_needs(options_t *options)
{
    for (need_kind_t kind = 0; kind < NEED_KINDS; kind++) {
        const char *text = options->need_templates[kind];
        if (!text)
            continue;
        if (kind != NEED_TIME && options->needs.cpus == 0)
            options->needs.cpus = 1;
        if (needs_read(&options->needs, kind, text))
            options->need_templates[kind] = NULL;
        else if ((!strchr(text, '{') && !strstr(text, options->replace)) ||
                 (kind == NEED_TIME && *text != '{' && strchr(text, ' ')))
            sdwm_die("%s takes %s, not \"%s\"%s", needs_option(kind), needs_expected(kind), text,
                     kind == NEED_TIME ? OPTIONS_NOT_VERBOSE : "");
    }
    if (options_vary_needs(options) && options->speculate)
        sdwm_die("--speculate needs commands that all have the same needs; drop it, or take no needs from "
                 "columns");
    if (options_vary_needs(options) && options->retry_failed)
        sdwm_die("a joblog has no columns to take needs from; give the list with --resume-failed in place of "
                 "--retry-failed");
}

static void check(const options_t *options)
{
    if (options->resume && !options->joblog)
        sdwm_die("--resume, --resume-failed and --retry-failed need --joblog FILE");
    if (!*options->replace || (options->colsep && !*options->colsep) ||
        (options->joblog && !*options->joblog))
        sdwm_die("-I, --colsep and --joblog cannot be empty");
    if (options->speculate && options_is_live(options))
        sdwm_die(
            "with --line-buffer or -u, --speculate would print the output of both copies; drop one of them");
    if (options->is_batched && options->batch_rows == 0 && options->command_words == 0 &&
        !options->retry_failed)
        sdwm_die("-N0 gives no arguments, so it needs a command");
}

options_t options_read(int argc, char **argv)
{
    options_t options = {.replace = "{}", .delimiter = -1, .tries = 1};
    const char *defaults = heeds_defaults(argc, argv) ? getenv("PARALLEL") : NULL;
    options.sources =
        sdwm_need(calloc(argc + 1 + (defaults ? strlen(defaults) : 0), sizeof *options.sources));
    if (defaults)
        read_defaults(&options, defaults);
    read_sources(&options, read_options(&options, argc, argv));
    if (options.joblog && !strcmp(options.joblog, "/dev/stdout"))
        options.joblog = "-";
    check(&options);
    settle_needs(&options);
    return options;
}

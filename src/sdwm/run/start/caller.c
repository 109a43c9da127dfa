// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/start/caller.h"

#include <inttypes.h>
#include <sched.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/process.h"
#include "libdwm/launcher.h"
#include "sdwm/client/common.h"
#include "sdwm/run/start/shell.h"
#include "sdwm/run/start/variables.h"

// Words of eight hex digits: a hash of each variable's entry and of its name, and of each soft limit.
#define DIGEST_ENV "DWM_STEP_DIGEST"

enum {
    WORD_BYTES = 16,
    MOST_DIGEST_BYTES = 120 << 10, // the kernel's limit for one variable is just above
};

static uint64_t bit_of(int signal)
{
    return 1ULL << (signal - 1);
}

static uint64_t ignored_signals(void)
{
    uint64_t ignored = 0;
    struct sigaction action;
    for (int number = 1; number < NSIG; number++)
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            ignored |= bit_of(number);
    return ignored;
}

// Those with which the job's script began, after the TaskProlog. None outside a task.
static wire_writer_t variables_at_task_start(void)
{
    char path[64], part[4096];
    wire_writer_t all = {0};
    snprintf(path, sizeof path, "/proc/%u/environ", launcher_number("SLURM_TASK_PID"));
    FILE *in = fopen(path, "re");
    if (!in)
        return all;
    for (size_t size; (size = fread(part, 1, sizeof part, in)) > 0;)
        wire_put_raw(&all, part, size);
    fclose(in);
    return all;
}

static void keep_entry(void *entry)
{
}

static int compare_entries(const void *left, const void *right)
{
    return strcmp(left, right);
}

// Whatever the task did not start with is the script's, unless that is unknown.
static void put_variables(wire_writer_t *variables)
{
    wire_writer_t at_start = variables_at_task_start();
    wire_put_u8(&at_start, '\0');
    if (at_start.failed)
        sdwm_die("out of memory");
    void *known = NULL;
    const char *text = (const char *)at_start.data;
    for (size_t at = 0; at < at_start.size; at += strlen(text + at) + 1)
        if (text[at] && !tsearch(text + at, &known, compare_entries))
            sdwm_die("out of memory");
    for (char **entry = environ; *entry; entry++)
        message_put(variables, MSG(run_variable, known && !tfind(*entry, &known, compare_entries), *entry));
    tdestroy(known, keep_entry);
    wire_writer_free(&at_start);
}

bytes_t caller_describe(void)
{
    static wire_writer_t description;
    wire_writer_t limits = {0}, variables = {0};
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        struct rlimit limit = {0};
        getrlimit(resource, &limit);
        message_put(&limits, MSG(run_limit, limit.rlim_cur, limit.rlim_max));
    }
    put_variables(&variables);

    char *folder = get_current_dir_name();
    // On a shared node DWM has itself lowered the priority, which is not to spread to other nodes.
    run_caller_t caller = {folder,
                           shell_find(),
                           umask(0),
                           sched_getscheduler(0) == SCHED_IDLE ? 0 : getpriority(PRIO_PROCESS, 0),
                           ignored_signals(),
                           .is_on_node = getenv("SLURMD_NODENAME"),
                           bytes_of(&limits),
                           bytes_of(&variables)};
    umask(caller.umask);
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < NSIG; number++)
        caller.blocked |= sigismember(&blocked, number) > 0 ? bit_of(number) : 0;
    message_put(&description, (message_t){&run_caller_type, &caller});
    if (description.failed || limits.failed || variables.failed)
        sdwm_die("out of memory");
    free(folder);
    wire_writer_free(&limits);
    wire_writer_free(&variables);
    return bytes_of(&description);
}

static const char *word_up_to(char end, const char *text, char word[WORD_BYTES])
{
    uint32_t hash = 0x811c9dc5;
    for (; *text && *text != end; text++)
        hash = (hash ^ (unsigned char)*text) * 0x01000193;
    snprintf(word, WORD_BYTES, "%08" PRIx32 ",", hash);
    return word;
}

static const char *word_of(const char *text, char word[WORD_BYTES])
{
    return word_up_to('\0', text, word);
}

static const char *word_of_name(const char *entry, char word[WORD_BYTES])
{
    return word_up_to('=', entry, word);
}

static const char *word_of_limit(int resource, uint64_t soft, char word[WORD_BYTES])
{
    char text[48];
    snprintf(text, sizeof text, "limit %d %" PRIu64, resource, soft);
    return word_of(text, word);
}

void caller_leave_digest(void)
{
    wire_writer_t digest = {0};
    char word[WORD_BYTES];
    struct rlimit limit;
    for (int resource = 0; resource < RLIM_NLIMITS && getrlimit(resource, &limit) == 0; resource++)
        wire_put_raw(&digest, word, strlen(word_of_limit(resource, limit.rlim_cur, word)));
    for (char **entry = environ; *entry; entry++) {
        wire_put_raw(&digest, word, strlen(word_of(*entry, word)));
        wire_put_raw(&digest, word, strlen(word_of_name(*entry, word)));
    }
    if (digest.size > MOST_DIGEST_BYTES)
        sdwm_die("there are over %d variables in the environment", MOST_DIGEST_BYTES / 18);
    setenv(DIGEST_ENV, sdwm_text(&digest), 1);
    wire_writer_free(&digest);
}

// Without a digest, the worker is a child of the caller on this machine, or is the caller.
static bool is_in_digest(const char *word)
{
    const char *digest = getenv(DIGEST_ENV);
    return digest && strstr(digest, word);
}

static bool is_nodes_to_decide(const char *entry)
{
    return getenv(DIGEST_ENV) && !variables_is_launchers(entry) && !variables_match(entry, "PWD OLDPWD _");
}

// The script may have made its TMPDIR on a disk that only its own node has.
static bool is_missing_tmpdir(const char *entry)
{
    return variables_match(entry, "TMPDIR") && access(variables_value(entry), F_OK) != 0;
}

// What the node has made of a variable counts if the step began with the same value, and the script has not
// set it.
static char *choose_entry(const run_variable_t *variable)
{
    char word[WORD_BYTES], *entry = (char *)variable->entry;
    if (!is_nodes_to_decide(entry))
        return entry;
    char *own = variables_find(environ, entry);
    if (is_missing_tmpdir(entry))
        return own && !is_in_digest(word_of(own, word)) ? own : NULL;
    return !variable->is_scripts && is_in_digest(word_of(entry, word)) ? own : entry;
}

static bool read_variables(bytes_t description, char ***variables)
{
    char word[WORD_BYTES];
    wire_reader_t list = bytes_reader(description);
    for (run_variable_t variable; message_next(&list, &run_variable_type, &variable);) {
        char *entry = choose_entry(&variable);
        if (entry)
            variables_add(variables, entry);
    }
    // Only what the node has added. What it has changed may hold the first run's value.
    for (char **entry = environ; *entry; entry++)
        if (is_nodes_to_decide(*entry) && !is_in_digest(word_of_name(*entry, word)) &&
            !variables_find(*variables, *entry))
            variables_add(variables, *entry);
    return !list.failed;
}

static bool has_shed_limits;
static rlim_t first_soft_limits[RLIM_NLIMITS];

void caller_shed_limits(void)
{
    struct rlimit limit;
    for (int resource = 0; resource < RLIM_NLIMITS && getrlimit(resource, &limit) == 0; resource++)
        first_soft_limits[resource] = limit.rlim_cur;
    has_shed_limits = true;
    process_lift_limits();
}

static void inherit_limit(inheritance_t *inheritance, int resource, run_limit_t limit, bool is_on_node)
{
    struct rlimit own;
    char word[WORD_BYTES];
    // Slurm sets the first to the step's memory, and DWM the others on a shared node.
    if (resource == RLIMIT_RSS || resource == RLIMIT_NICE || resource == RLIMIT_RTPRIO ||
        getrlimit(resource, &own) != 0)
        return;
    if (!is_on_node && is_in_digest(word_of_limit(resource, limit.soft, word)))
        limit.soft = has_shed_limits ? first_soft_limits[resource] : own.rlim_cur;
    struct rlimit *wanted = &inheritance->limits[resource];
    wanted->rlim_max = is_on_node && limit.hard < own.rlim_max ? limit.hard : own.rlim_max;
    wanted->rlim_cur = limit.soft < wanted->rlim_max ? limit.soft : wanted->rlim_max;
    if (wanted->rlim_cur != own.rlim_cur || wanted->rlim_max != own.rlim_max)
        inheritance->changed_limits |= 1U << resource;
}

// As under GNU parallel, a command can be stopped, and can use pipes and children, whatever the caller
// ignores.
static void inherit_signals(inheritance_t *inheritance, const run_caller_t *caller)
{
    uint64_t always_heeded =
        bit_of(SIGHUP) | bit_of(SIGINT) | bit_of(SIGTERM) | bit_of(SIGPIPE) | bit_of(SIGCHLD);
    uint64_t ignored = caller->ignored & ~always_heeded, own = ignored_signals();
    inheritance->ignores = ignored & ~own;
    inheritance->heeds = own & ~ignored;
    sigemptyset(&inheritance->blocked);
    for (int number = 1; number < NSIG; number++)
        if (caller->blocked & bit_of(number))
            sigaddset(&inheritance->blocked, number);
}

bool caller_read(bytes_t description, caller_t *caller)
{
    wire_reader_t frames = bytes_reader(description);
    run_caller_t told;
    *caller = (caller_t){0};
    if (!message_next(&frames, &run_caller_type, &told))
        return false;
    caller->folder = told.folder;
    caller->shell = told.shell;
    inheritance_t *inheritance = &caller->inheritance;
    inheritance->umask = told.umask;
    inheritance->nice = told.nice > 0 && told.nice > getpriority(PRIO_PROCESS, 0) ? told.nice : 0;
    inherit_signals(inheritance, &told);
    wire_reader_t limits = bytes_reader(told.limits);
    run_limit_t limit;
    for (int resource = 0; resource < RLIM_NLIMITS && message_next(&limits, &run_limit_type, &limit);
         resource++)
        inherit_limit(inheritance, resource, limit, told.is_on_node);
    return !limits.failed && read_variables(told.variables, &caller->variables);
}

void caller_imitate(const inheritance_t *inheritance)
{
    umask(inheritance->umask);
    if (inheritance->nice)
        setpriority(PRIO_PROCESS, 0, inheritance->nice);
    for (int number = 1; (inheritance->ignores | inheritance->heeds) && number < NSIG; number++)
        if ((inheritance->ignores | inheritance->heeds) & bit_of(number))
            signal(number, inheritance->ignores & bit_of(number) ? SIG_IGN : SIG_DFL);
    for (int resource = 0; inheritance->changed_limits >> resource; resource++)
        if (inheritance->changed_limits >> resource & 1)
            setrlimit(resource, &inheritance->limits[resource]);
    sigprocmask(SIG_SETMASK, &inheritance->blocked, NULL);
}

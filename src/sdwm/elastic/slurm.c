// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/elastic/slurm.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libdwm/launcher.h"
#include "sched/needs.h"
#include "sdwm/client/common.h"
#include "sdwm/client/interrupts.h"
#include "sdwm/client/jobs.h"

static char complaint[WIRE_TEXT_BYTES];

const char *slurm_complaint(void)
{
    return complaint;
}

// Without the job's variables, scontrol also leaves no slurm_job_ID_resize.sh in the current folder.
char *slurm_ask(const char *const *words)
{
    int input = open("/dev/null", O_RDONLY | O_CLOEXEC), answer = jobs_open_log(), log = jobs_open_log();
    int status = -1;
    if (interrupts_fd() < 0)
        signal(SIGCHLD, SIG_DFL);
    pid_t child = jobs_spawn(words, input, answer, log);
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    off_t size = lseek(answer, 0, SEEK_END);
    char *text = sdwm_need(calloc(1, size + 1));
    if (status != 0 || pread(answer, text, size, 0) != size) {
        if (!*jobs_complaint(log, complaint) && !*jobs_complaint(answer, complaint))
            snprintf(complaint, sizeof complaint, "%s has failed", words[0]);
        free(text);
        text = NULL;
    }
    close(input);
    close(answer);
    close(log);
    return text;
}

char *slurm_expand(const char *hostlist)
{
    char *lines = slurm_ask((const char *[]){"scontrol", "show", "hostnames", hostlist, NULL}), *list;
    if (!lines)
        return NULL;
    if (asprintf(&list, ",%s", lines) < 0)
        sdwm_die("out of memory");
    free(lines);
    for (char *end = list; (end = strchr(end, '\n'));)
        *end = ',';
    return list;
}

bool slurm_list_has(const char *list, const char *name)
{
    char word[WIRE_TEXT_BYTES + 2];
    snprintf(word, sizeof word, ",%s,", name);
    return strstr(list, word);
}

static char *ask_squeue(const char *job, const char *format, bool is_of_steps)
{
    char filter[64];
    snprintf(filter, sizeof filter, "--jobs=%s", job);
    return slurm_ask(
        (const char *[]){"squeue", "--noheader", filter, format, is_of_steps ? "--steps" : "--all", NULL});
}

// Slurm prints INVALID for a job that is past its limit.
static double read_time_left_s(const char *text)
{
    needs_t time = {0};
    if (!strcmp(text, "UNLIMITED") || !strcmp(text, "NOT_SET"))
        return INFINITY;
    return needs_read(&time, NEED_TIME, text) ? time.time_s : 0;
}

static bool read_job(char *line, own_job_t *job)
{
    char *fields[5];
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        if (!(fields[i] = strsep(&line, "|")))
            return false;
    if (strtoul(fields[0], NULL, 10) != job->id || !*fields[4])
        return false;
    snprintf(job->name, sizeof job->name, "%s", fields[1]);
    snprintf(job->batch_host, sizeof job->batch_host, "%s", fields[2]);
    job->left_s = read_time_left_s(fields[3]);
    job->hostlist = sdwm_need(strdup(fields[4]));
    return true;
}

// The plain number of an array's last task also means all the others, to squeue and to scontrol.
bool slurm_find_own_job(own_job_t *job)
{
    *job = (own_job_t){.id = launcher_number("SLURM_JOB_ID")};
    snprintf(job->name, sizeof job->name, "%u", job->id);
    char *answer = ask_squeue(job->name, "--format=%A|%i|%B|%L|%N", false), *rest = answer;
    bool is_found = false;
    for (char *line; !is_found && (line = strsep(&rest, "\n"));)
        is_found = read_job(line, job);
    if (answer && !is_found)
        snprintf(complaint, sizeof complaint, "squeue does not list job %u as running", job->id);
    free(answer);
    if (is_found && (job->nodes = slurm_expand(job->hostlist)))
        return true;
    slurm_free_job(job);
    return false;
}

void slurm_free_job(own_job_t *job)
{
    free(job->hostlist);
    free(job->nodes);
    job->hostlist = job->nodes = NULL;
}

char *slurm_nodes_with_steps(const own_job_t *job, uint32_t own_step)
{
    char *answer = ask_squeue(job->name, "--format=%i|%N", true), *rest = answer;
    if (!answer)
        return NULL;
    wire_writer_t hostlist = {0};
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *step = strchr(strsep(&line, "|"), '.');
        bool is_pending = step && !strcmp(++step, "TBD");
        if (!line || !step || !(is_pending || (isdigit(*step) && strtoul(step, NULL, 10) != own_step)))
            continue;
        const char *nodes = is_pending ? job->hostlist : line;
        wire_put_raw(&hostlist, ",", hostlist.size > 0);
        wire_put_raw(&hostlist, nodes, strlen(nodes));
    }
    char *list = hostlist.size > 0 ? slurm_expand(sdwm_text(&hostlist)) : sdwm_need(strdup(","));
    wire_writer_free(&hostlist);
    free(answer);
    return list;
}

// They come as "JOB_GRES=gpu:a100:2,gpu:t4:1,mps:100".
bool slurm_count_gpus(const own_job_t *job, uint32_t *gpus)
{
    static const char KEY[] = " JOB_GRES=";
    char *answer = slurm_ask((const char *[]){"scontrol", "--details", "show", "job", job->name, NULL});
    char *rest = answer ? strstr(answer, KEY) : NULL;
    *gpus = 0;
    if (rest) {
        rest += strlen(KEY);
        rest[strcspn(rest, " \n")] = '\0';
    }
    for (char *entry; (entry = strsep(&rest, ","));)
        if (!strncmp(entry, "gpu:", 4))
            *gpus += strtoul(strrchr(entry, ':') + 1, NULL, 10);
    bool has_answer = answer;
    free(answer);
    return has_answer;
}

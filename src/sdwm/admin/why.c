// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm why: why a job got its nodes, or why it waits.
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "conf/site.h"
#include "report/report.h"
#include "sdwm/admin/admin.h"
#include "sdwm/admin/ask.h"
#include "sdwm/admin/compat.h"

// As squeue shows it: 12, 12_3 or 12_[3-9] for tasks of an array, or 12+1 for a component of a heterogeneous
// job.
typedef struct {
    uint32_t job, part;
    char separator;
} job_name_t;

static bool parse_number(char **text, uint32_t *number)
{
    bool has_digit = isdigit((unsigned char)**text);
    unsigned long long value = strtoull(*text, text, 10);
    *number = value;
    return has_digit && value < NO_VAL;
}

static bool parse_name(char *text, job_name_t *name)
{
    if (!parse_number(&text, &name->job) || !name->job)
        return false;
    name->separator = *text;
    // Waiting tasks have one explanation, so the first stands for all.
    if (!strncmp(text, "_[", 2))
        return text += 2, parse_number(&text, &name->part);
    return !*text || ((*text == '_' || *text == '+') && (text++, parse_number(&text, &name->part)) && !*text);
}

// Counts the tasks from `least` to `most` in a list such as "1,3-5%2" or "1-9:2".
static uint32_t count_tasks(char *text, uint32_t least, uint32_t most)
{
    uint32_t count = 0;
    for (uint32_t first, last, step; text && parse_number(&text, &first); text += *text == ',') {
        last = first;
        step = 1;
        if (*text == '-' && (text++, !parse_number(&text, &last)))
            break;
        if (*text == ':' && (text++, !parse_number(&text, &step) || !step))
            break;
        for (uint64_t task = first; task <= last && task <= most; task += step)
            count += task >= least;
    }
    return count;
}

// Returns NULL if there is none. An array's waiting tasks are all in the record that has the array's id.
static const job_info_t *find_record(const job_name_t *name, const job_info_msg_t *jobs)
{
    const job_info_t *found = NULL;
    for (const job_info_t *job = jobs->job_array; job < jobs->job_array + jobs->record_count; job++) {
        if ((name->separator == '_' && job->array_task_id == name->part) ||
            (name->separator == '+' && job->het_job_id && job->het_job_offset == name->part))
            return job;
        if (job->job_id == name->job &&
            (!name->separator ||
             (name->separator == '_' && count_tasks(job->array_task_str, name->part, name->part))))
            found = job;
    }
    return found;
}

// In the order in which a user is likely to ask about them.
typedef enum {
    WAITING,
    RUNNING,
    SUSPENDED,
    ENDED,
    STAGE_COUNT,
} stage_t;

static stage_t stage_of(const job_info_t *job)
{
    uint32_t state = job->job_state & JOB_STATE_BASE;
    if (state == JOB_PENDING)
        return WAITING;
    if (state == JOB_RUNNING)
        return RUNNING;
    return state == JOB_SUSPENDED ? SUSPENDED : ENDED;
}

// Prints how many of the array's tasks are at each stage, and returns the record to describe.
static const job_info_t *sum_up_array(const job_info_t *array, const job_info_msg_t *jobs)
{
    // Slurm forgets a task some minutes after its end.
    static const char *const WORDS[STAGE_COUNT] = {"waiting", "running", "suspended", "recently ended"};
    uint32_t counts[STAGE_COUNT] = {0};
    const job_info_t *chosen = array;
    for (const job_info_t *job = jobs->job_array; job < jobs->job_array + jobs->record_count; job++) {
        counts[stage_of(job)] += job->array_task_str ? count_tasks(job->array_task_str, 0, UINT32_MAX) : 1;
        if (stage_of(job) < stage_of(chosen))
            chosen = job;
    }
    printf("job %u is an array (", array->job_id);
    const char *separator = "";
    for (stage_t stage = 0; stage < STAGE_COUNT; stage++) {
        if (counts[stage] == 0)
            continue;
        printf("%s%u %s", separator, counts[stage], WORDS[stage]);
        separator = ", ";
    }
    printf("); to ask about one task, type sdwm why %u_INDEX\n", array->job_id);
    return chosen;
}

// As squeue names the tasks of an array's record.
static void name_tasks(const job_info_t *job, char *text, size_t size)
{
    enum {
        SHOWN_BYTES = 40
    };
    if (job->array_task_str)
        snprintf(text, size, "%u_[%.*s%s]", job->array_job_id, SHOWN_BYTES, job->array_task_str,
                 strlen(job->array_task_str) > SHOWN_BYTES ? "..." : "");
    else if (job->array_task_id != NO_VAL)
        snprintf(text, size, "%u_%u", job->array_job_id, job->array_task_id);
}

// The controller may still have a placement for such a job: that of an earlier run, or of another task of its
// array.
static bool ended_while_waiting(const job_info_t *job)
{
    return stage_of(job) == ENDED && (!job->nodes || !*job->nodes);
}

static void print_groups(const wire_placement_t *placement, bool chosen, const char *title)
{
    for (const wire_placement_group_t *group = placement->groups;
         group < placement->groups + placement->group_count; group++) {
        if (group->chosen != chosen)
            continue;
        printf("  %-12s ", title);
        title = "";
        report_put_text(group->nodes, stdout);
        report_print_line(": ", group->reason, stdout);
    }
}

static void print_answer(const char *name, wire_reader_t *fields)
{
    const char *sentence = wire_get_string(fields);
    wire_placement_t placement;
    bool placed = wire_placement_decode(wire_get_string(fields), &placement);
    printf("job %s ", name);
    if (*sentence)
        report_print_line("waits: ", sentence, stdout);
    else if (placed)
        printf("was placed by \"%.16s\" on %u of %u nodes\n", placement.policy, placement.chosen_count,
               placement.candidate_count);
    else
        puts("was not placed by DWM: its policy is off, or DWM was not in use when it started");
    if (!placed)
        return;
    report_print_line("  ", placement.note, stdout);
    print_groups(&placement, true, "chosen");
    print_groups(&placement, false, *sentence ? "nodes" : "passed over");
    report_print_forecasts(&placement, "  ", stdout);
}

int sdwm_why(int argc, char **argv)
{
    int status = admin_parse_options(argc, argv, WHY_HELP, NULL, 1);
    if (status >= 0)
        return status;
    job_name_t name = {0};
    if (!parse_name(argv[optind], &name)) {
        fputs("sdwm: why needs a job id, such as 12, 12_3 or 12+1\n", stderr);
        return SDWM_EXIT_USAGE;
    }
    // Otherwise libslurm cuts a long list of an array's tasks short.
    setenv("SLURM_BITSTR_LEN", "0", 1);
    slurm_init(NULL);
    job_info_msg_t *jobs = NULL;
    bool loaded = admin_load_job(&jobs, name.job) == SLURM_SUCCESS;
    const job_info_t *job = loaded ? find_record(&name, jobs) : NULL;
    if (!job) {
        int error = loaded ? ESLURM_INVALID_JOB_ID : errno;
        fprintf(stderr, "sdwm: job %s: %s%s\n", argv[optind], slurm_strerror(error),
                error == ESLURM_INVALID_JOB_ID ? "; Slurm forgets a job some minutes after its end" : "");
        return 1;
    }
    char title[128];
    snprintf(title, sizeof title, "%s", argv[optind]);
    if (!name.separator && job->array_job_id == name.job)
        job = sum_up_array(job, jobs);
    if (!name.separator && job->array_job_id)
        name_tasks(job, title, sizeof title);
    uint32_t id = job->job_id;
    bool has_ended = ended_while_waiting(job);
    slurm_free_job_info_msg(jobs);
    if (has_ended) {
        printf("job %s ended while it was waiting, so it got no nodes\n", title);
        return 0;
    }
    answer_t answer;
    bool answered = ask(WIRE_QUERY_WHY, id, &answer);
    if (answered)
        print_answer(title, &answer.fields);
    else
        report_print_line("sdwm: ", answer.error, stderr);
    answer_free(&answer);
    return !answered;
}

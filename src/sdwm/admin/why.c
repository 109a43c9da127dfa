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

// The text is like "1,3-5%2" or "1-9:2", and ends in "..." if it is cut short.
static bool may_have_task(char *text, uint32_t task)
{
    for (uint32_t first, last, step; text && parse_number(&text, &first); text += *text == ',') {
        last = first;
        step = 1;
        if (*text == '-' && (text++, !parse_number(&text, &last)))
            break;
        if (*text == ':' && (text++, !parse_number(&text, &step) || !step))
            break;
        if (task >= first && task <= last && (task - first) % step == 0)
            return true;
    }
    return text && strstr(text, "...");
}

// Returns NULL if there is none. An array's waiting tasks share the record that has the array's id.
static const job_info_t *find_record(const job_name_t *name, const job_info_msg_t *jobs)
{
    const job_info_t *found = NULL;
    for (const job_info_t *job = jobs->job_array; job < jobs->job_array + jobs->record_count; job++) {
        if ((name->separator == '_' && job->array_task_id == name->part) ||
            (name->separator == '+' && job->het_job_id && job->het_job_offset == name->part))
            return job;
        if (job->job_id == name->job &&
            (!name->separator || (name->separator == '_' && may_have_task(job->array_task_str, name->part))))
            found = job;
    }
    return found;
}

// The controller may still have a placement for such a job: that of an earlier run, or of another task of its
// array.
static bool ended_while_waiting(const job_info_t *job)
{
    return (job->job_state & JOB_STATE_BASE) > JOB_SUSPENDED && (!job->nodes || !*job->nodes);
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
        puts("was not placed by DWM: its policy is off, or it started under another plugin");
    if (!placed)
        return;
    report_print_line("  ", placement.note, stdout);
    print_groups(&placement, true, "chosen");
    print_groups(&placement, false, *sentence ? "nodes" : "passed over");
    report_print_forecasts(&placement, "  ", stdout);
}

int sdwm_why(int argc, char **argv)
{
    int status = admin_parse_options(argc, argv, "sdwm why JOBID", NULL, 1);
    if (status >= 0)
        return status;
    job_name_t name = {0};
    if (!parse_name(argv[optind], &name)) {
        fputs("sdwm: why needs a job id, such as 12, 12_3 or 12+1\n", stderr);
        return SDWM_EXIT_USAGE;
    }
    slurm_init(NULL);
    job_info_msg_t *jobs = NULL;
    bool loaded = admin_load_job(&jobs, name.job) == SLURM_SUCCESS;
    const job_info_t *job = loaded ? find_record(&name, jobs) : NULL;
    if (!job) {
        fprintf(stderr, "sdwm: job %s: %s\n", argv[optind],
                slurm_strerror(loaded ? ESLURM_INVALID_JOB_ID : errno));
        return 1;
    }
    uint32_t id = job->job_id;
    bool has_ended = ended_while_waiting(job);
    slurm_free_job_info_msg(jobs);
    if (has_ended) {
        printf("job %s ended while it was waiting, so it got no nodes\n", argv[optind]);
        return 0;
    }
    answer_t answer;
    bool answered = ask(WIRE_QUERY_WHY, id, &answer);
    if (answered)
        print_answer(argv[optind], &answer.fields);
    else
        report_print_line("sdwm: ", answer.error, stderr);
    answer_free(&answer);
    return !answered;
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/admin/sacct.h"

#include <stdlib.h>
#include <time.h>

#include "sdwm/admin/sacct_values.h"
#include "unit.h"

#define NOON "2024-05-31T12:00:00"
static const double NOON_S = 1717156800;

static sacct_t history;

static bool read_bytes(const char *text, size_t size)
{
    sacct_free(&history);
    FILE *file = fmemopen((void *)text, size, "r");
    bool is_read = sacct_read(file, &history);
    fclose(file);
    return is_read;
}

static const sacct_job_t *read_jobs(const char *text, size_t count)
{
    if (!read_bytes(text, strlen(text)) || history.count != count)
        fail_msg("got %zu jobs and \"%s\" from:\n%s", history.count, history.error, text);
    return history.jobs;
}

static void assert_refused(const char *text, size_t line, const char *part)
{
    assert_false(read_bytes(text, strlen(text)));
    assert_contains(history.error, part);
    assert_int_equal(history.error_line, line);
}

static void use_zone(const char *zone)
{
    setenv("TZ", zone, 1);
    tzset();
}

static void each_way_to_print_or_save_a_job_gives_the_same(void **state)
{
    static const char *const FILES[] = {
        "JobID|Submit|Elapsed|Timelimit|NNodes|NCPUS\n7|" NOON "|01:00:30|1-00:00:00|2|8\n",
        "JobID|Submit|Elapsed|Timelimit|NNodes|NCPUS|\n7|" NOON "|01:00:30|1-00:00:00|2|8|",
        "JobID|Submit|Elapsed|Timelimit|NNodes|NCPUS\n7|" NOON "|01:00:30|1440|2|8\n",
        "AllocCPUS|AllocNodes|TimelimitRaw|ElapsedRaw|Submit|JobIDRaw\n8|2|1440|3.63e+03|1717156800|7\n",
        "JobID|Submit|Start|End|Suspended|Timelimit|ReqNodes|ReqCPUS\n7|" NOON
        "|2024-05-31T23:30:00|2024-06-01T00:31:30|00:01:00|1-00:00:00|2|8\n",
        "JobID|Submit|Eligible|Elapsed|Timelimit|AllocTRES|ReqTRES\n7|2024-05-01T00:00:00|" NOON
        "|01:00:30|1-00:00:00|billing=9,cpu=8,node=2|cpu=7,node=1\n",
        "\xef\xbb\xbfjob_id;submit;elapsed;timelimit;nnodes;ncpus\r\n\r\n;;;;;\r\n"
        "7;2024-05-31 12:00;1:00:30;24:00:00;2;8.0\r\n",
        "May, from the cluster\n$ sacct -P -o JobID,Submit,Elapsed\n\n"
        "JobID\tSubmit\tElapsed\tTimelimit\tNNodes\tNCPUS\r7\t" NOON "\t01:00:30\t1-00:00:00\t2\t8\r",
        "\"\",\"JobID\",\"JobName\",\"Submit\",\"Elapsed\",\"Timelimit\",\"AllocTRES\"\n"
        "1,7,\"two\nlines, \"\"quoted\"\"\",2024-05-31T14:00:00+02:00,01:00:30,1-00:00:00,\"cpu=8,node=2\"\n",
        "JobID|JobName|Submit|Elapsed|Timelimit|NNodes|NCPUS|Constraints|\n"
        "7|\"a|b|3|" NOON "|01:00:30|1-00:00:00|2|8|intel|amd|\n"
        "7.batch|batch|" NOON "|01:00:30||1|4||\n",
    };
    for (size_t i = 0; i < sizeof FILES / sizeof *FILES; i++) {
        const sacct_job_t *job = read_jobs(FILES[i], 1);
        if (job->submit_s != NOON_S || job->elapsed_s != 3630 || job->limit_s != 86400 || job->nodes != 2 ||
            job->cpus != 8 || strcmp(sacct_text(&history, job->id), "7") != 0)
            fail_msg("misread:\n%s", FILES[i]);
        for (sacct_reason_t reason = 0; reason < SACCT_REASONS; reason++)
            assert_int_equal(history.skipped[reason].count, 0);
    }
}

static void memory_and_gpus_are_totals_for_the_job(void **state)
{
    const sacct_job_t *jobs =
        read_jobs("Submit|Elapsed|NNodes|NCPUS|ReqMem|AllocTRES\n"                     //
                  NOON "|00:01:00|2|8|500Mc|\n"                                        //
                  NOON "|00:01:00|2|8|1.50Gn|gres/gpu:a100=2,gres/gpu:t4=1\n"          //
                  NOON "|00:01:00|2|8|4G|gres/gpu:a100=2,gres/gpu=2,gres/gpumem=80G\n" //
                  NOON "|00:01:00|1K|8K|0n|mem=2T\n",
                  4);
    const double memory_mib[] = {4000, 3072, 4096, 2 << 20}, gpus[] = {0, 3, 2, 0};
    for (int i = 0; i < 4; i++) {
        assert_near(jobs[i].memory_mib, memory_mib[i], 0);
        assert_int_equal(jobs[i].gpus, gpus[i]);
    }
    assert_int_equal(jobs[3].nodes, 1024);
}

static void jobs_that_did_not_run_to_an_end_are_skipped_by_name(void **state)
{
    const sacct_job_t *jobs = read_jobs("JobID|State|Submit|Elapsed|Timelimit|NCPUS|NodeList\n"
                                        "1_[3-9%2]|PENDING|" NOON "|00:00:00|UNLIMITED|1|None assigned\n"
                                        "1_1|TIMEOUT|" NOON "|00:10:00|Partition_Limit|1|n[1-2]\n"
                                        "1_1.0|CANCELLED|" NOON "|00:10:00||1|n1\n"
                                        "1_2|RUNNING|" NOON "|00:10:00|UNLIMITED|1|n1\n"
                                        "2|CANCELLED by 1000|" NOON "|00:00:00|UNLIMITED|0|None assigned\n"
                                        "3+0|COMPLETED|" NOON "|00:00:00|UNLIMITED|1|n1\n"
                                        "4|COMPLETED|2024-",
                                        2);
    assert_true(jobs[0].timed_out && jobs[0].limit_s == 0);
    assert_string_equal(sacct_text(&history, jobs[0].node_list), "n[1-2]");
    assert_near(jobs[1].elapsed_s, 1, 0);
    assert_int_equal(history.steps, 1);
    assert_int_equal(history.skipped[SACCT_NEVER_RAN].count, 2);
    assert_string_equal(history.skipped[SACCT_NEVER_RAN].examples[0], "1_[3-9%2]");
    assert_string_equal(history.skipped[SACCT_UNFINISHED].examples[0], "1_2");
    assert_string_equal(history.skipped[SACCT_MISSHAPEN].examples[0], "line 8");
}

static void joined_files_count_a_job_once_and_in_order(void **state)
{
    const sacct_job_t *jobs = read_jobs("JobID|Submit|Elapsed|NCPUS\n"
                                        "9|" NOON "|00:01:00|1\n"
                                        "10|" NOON "|00:01:00|2\n"
                                        "NCPUS|JobID|Submit|Elapsed\n"
                                        "1|9|" NOON "|00:01:00\n"
                                        "3|9|2024-05-31T11:00:00|00:01:00\n",
                                        3);
    assert_true(jobs[0].cpus == 3 && jobs[1].cpus == 1 && jobs[2].cpus == 2);
    assert_int_equal(history.skipped[SACCT_REPEATED].count, 1);
}

static void a_row_with_two_readings_is_skipped(void **state)
{
    read_jobs("Submit|Elapsed|JobName|NCPUS|Comment\n" NOON "|00:01:00|a|4|8|b\n", 0);
    assert_int_equal(history.skipped[SACCT_MISSHAPEN].count, 1);
}

static void times_are_local_across_a_change_of_the_clocks(void **state)
{
    use_zone("CET-1CEST,M3.5.0,M10.5.0/3");
    const sacct_job_t *job = read_jobs(
        "Submit|Start|End|NCPUS\n2023-03-26T01:00:00|2023-03-26T01:30:00|2023-03-26T03:30:00|1\n", 1);
    use_zone("UTC");
    assert_near(job->elapsed_s, 3600, 0);
}

static void a_mistake_names_its_cause(void **state)
{
    assert_refused("JobID|JobName|AllocCPUS|State\n", 1,
                   "no column Submit; make the file with: sacct -a -X -P");
    assert_refused("JobID|Submit|Start|NCPUS\n", 1, "no column Elapsed");
    assert_refused("JobID|Submit|Elapsed\n", 1, "no column NCPUS");
    assert_refused("7|" NOON "|00:01:00|1\n", 0, "no header");
    assert_refused("JobID     Submit   Elapsed\n-------- -------- -------\n", 0, "run sacct with -P");
    assert_refused("Submit|Elapsed|NCPUS\n\n01/02/2024 10:00|00:01:00|1\n", 3,
                   "Submit is \"01/02/2024 10:00\"");
    assert_refused("Submit|Elapsed|NCPUS\n" NOON "|\033[2J|1\n", 2, "Elapsed is \"?[2J\"");
    assert_refused("Submit,Elapsed,NCPUS\n\"" NOON ",00:01:00,1\n\n", 2, "never closed");
    assert_false(read_bytes("\xff\xfeJ\0o\0", 6));
    assert_contains(history.error, "UTF-8");
    size_t size = 2 << 20;
    char *endless = memset(malloc(size), 'x', size);
    assert_false(read_bytes(endless, size));
    free(endless);
    assert_contains(history.error, "over 1 MiB");
}

static void doubtful_values_are_refused(void **state)
{
    double value;
    static const char *const COUNTS[] = {"1.000", "1,024", "2.5", "-1", "1e3", "99999999999"};
    static const char *const TIMES[] = {"45443.5", "2024-02-30T00:00:00", "2024-05-31",
                                        "2024-05-31 1:00:00 PM"};
    static const char *const DURATIONS[] = {"90", "0.5", "00:61:00", "1:00:00 AM"};
    for (size_t i = 0; i < sizeof COUNTS / sizeof *COUNTS; i++)
        assert_false(sacct_parse_count(COUNTS[i], &value));
    for (size_t i = 0; i < sizeof TIMES / sizeof *TIMES; i++)
        assert_false(sacct_parse_time(TIMES[i], &value));
    for (size_t i = 0; i < sizeof DURATIONS / sizeof *DURATIONS; i++)
        assert_false(sacct_parse_duration(DURATIONS[i], &value));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_way_to_print_or_save_a_job_gives_the_same),
        cmocka_unit_test(memory_and_gpus_are_totals_for_the_job),
        cmocka_unit_test(jobs_that_did_not_run_to_an_end_are_skipped_by_name),
        cmocka_unit_test(joined_files_count_a_job_once_and_in_order),
        cmocka_unit_test(a_row_with_two_readings_is_skipped),
        cmocka_unit_test(times_are_local_across_a_change_of_the_clocks),
        cmocka_unit_test(a_mistake_names_its_cause),
        cmocka_unit_test(doubtful_values_are_refused),
    };
    use_zone("UTC");
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    sacct_free(&history);
    return failures;
}

// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm replay: what a past workload would have met on this cluster, with and without DWM.
#include "sdwm/admin/replay.h"

#include <errno.h>
#include <getopt.h>
#include <pthread.h>
#include <string.h>

#include "conf/conf.h"
#include "report/report.h"
#include "sdwm/admin/admin.h"

static bool complain(const char *path, size_t line, const char *message)
{
    fputs("sdwm: ", stderr);
    report_put_text(strcmp(path, "-") ? path : "standard input", stderr);
    if (line)
        fprintf(stderr, ":%zu", line);
    fprintf(stderr, ": %s\n", message);
    return false;
}

static bool read_history(const char *path, sacct_t *history)
{
    FILE *file = strcmp(path, "-") ? fopen(path, "re") : stdin;
    if (!file)
        return complain(path, 0, strerror(errno));
    bool is_read = sacct_read(file, history);
    if (file != stdin)
        fclose(file);
    return is_read || complain(path, history->error_line, history->error);
}

typedef struct {
    const replay_comparison_t *comparison;
    place_policy_t policy;
    replay_result_t *result;
    int error;
} run_t;

static void *run_replay(void *context)
{
    run_t *run = context;
    const replay_workload_t *workload = run->comparison->workload;
    if (!replay_run(&run->comparison->site->cluster, workload->jobs, workload->count, run->policy,
                    run->result, NULL))
        run->error = errno;
    return NULL;
}

static bool compare(const char *path, replay_comparison_t *comparison)
{
    if (comparison->workload->count == 0) {
        complain(
            path, 0,
            comparison->history->skipped[SACCT_MISSHAPEN].count
                ? "there is no job to replay, since lines do not match the header; make the file "
                  "with: " SACCT_COMMAND
                : "there is no job to replay; sacct needs -a for all users' jobs, and -S for earlier days'");
        replay_print_skipped(comparison, stderr);
        return false;
    }
    run_t stock = {comparison, PLACE_OFF, &comparison->stock, 0};
    run_t dwm = {comparison, comparison->policy, &comparison->dwm, 0};
    pthread_t thread;
    bool has_thread = pthread_create(&thread, NULL, run_replay, &stock) == 0;
    run_replay(&dwm);
    if (has_thread)
        pthread_join(thread, NULL);
    else
        run_replay(&stock);
    int error = stock.error ? stock.error : dwm.error;
    if (error)
        fprintf(stderr, "sdwm: cannot replay the jobs: %s\n", strerror(error));
    return !error;
}

// DWM's own default, since the site's is off while it is still deciding.
static place_policy_t default_policy(void)
{
    conf_t conf;
    conf_init(&conf, NULL);
    place_policy_t policy = conf.default_policy;
    conf_free(&conf);
    return policy;
}

static bool parse_policy(const char *name, place_policy_t *policy)
{
    for (*policy = 0; *policy < PLACE_POLICY_COUNT; ++*policy)
        if (!strcasecmp(name, place_policy_name(*policy)))
            return true;
    return false;
}

static int replay_file(const char *path, place_policy_t policy, bool json)
{
    sacct_t history = {0};
    replay_site_t site = {0};
    replay_workload_t workload = {0};
    replay_comparison_t comparison = {
        .history = &history, .site = &site, .workload = &workload, .policy = policy};
    bool is_done = read_history(path, &history) && replay_site_load(&site) &&
                   replay_workload_make(&history, &site, &workload) && compare(path, &comparison);
    if (is_done)
        (json ? replay_print_json : replay_print_text)(&comparison);
    replay_workload_free(&workload);
    replay_site_free(&site);
    sacct_free(&history);
    return !is_done;
}

int sdwm_replay(int argc, char **argv)
{
    static const struct option options[] = {{"json", no_argument, NULL, 'j'},
                                            {"policy", required_argument, NULL, 'p'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    bool json = false;
    place_policy_t policy = default_policy();
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        json |= option == 'j';
        if (option == 'h' || option == '?')
            return sdwm_print_help(REPLAY_HELP, option == 'h');
        if (option == 'p' && !parse_policy(optarg, &policy))
            return admin_refuse("--policy takes a value of DefaultPolicy, such as fast; not ", optarg);
    }
    if (!sdwm_has_operands(argc, argv, 1))
        return sdwm_print_help(REPLAY_HELP, false);
    return replay_file(argv[optind], policy, json);
}

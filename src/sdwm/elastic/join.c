// SPDX-License-Identifier: GPL-2.0-or-later
// `sdwm join`: lends this job's nodes to another. services/loans/messages.h says how.
#include <getopt.h>
#include <math.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "libdwm/launcher.h"
#include "sched/needs.h"
#include "sdwm/client/common.h"
#include "sdwm/client/interrupts.h"
#include "sdwm/client/jobs.h"
#include "sdwm/client/line.h"
#include "sdwm/client/reach.h"
#include "sdwm/client/subprocess.h"
#include "sdwm/elastic/slurm.h"
#include "sdwm/run/start/workers.h"
#include "sdwm/sdwm.h"
#include "services/loans/messages.h"

static const char USAGE[] =
    "usage: sdwm join [--wait TIME] JOBID\n"
    "Lends the nodes of the job that it runs in to another job of yours. That job's sdwm run, sdwm exec\n"
    "and sdwm submit then start commands on these nodes too. It returns when the other job has no more\n"
    "work for them, or 10 seconds before this job's time limit.\n"
    "\n"
    "Example: to help job 1234, give sbatch a script with this line.\n"
    "  sdwm join 1234\n"
    "\n"
    "Options:\n"
    "  --wait TIME  return only after this long without a command; TIME is as in Slurm: 10 (minutes),\n"
    "               0:45 or 1:30:00, and 0 means until either job ends. By default it waits 1 minute\n"
    "               for the first command, and 5 seconds for each later one.\n"
    "\n"
    "It says when it begins to lend, and why it stops. The commands' output goes to the other job.\n"
    "The exit status is 0 even if there was no work, and 255 if it cannot join.\n"
    "\n"
    "More: man sdwm, and elastic.md in DWM's manual.\n";

static const double FIRST_WAIT_S = 60, NEXT_WAIT_S = 5;
// Before the time limit: for commands to save their state, and the step and the script to end.
static const double MARGIN_S = 10;
// A run that is under way needs a moment to give new nodes work.
static const double LEAST_WAIT_S = 3;
// Between questions about a job that is pending.
static const double LOOK_S = 2;
static const double ANSWER_S = 30, WORKERS_S = 8;

enum {
    MOST_BREAKS = 5, // of loans in a row that have been short
    MOST_CALLS = 3,  // of a job that Slurm shows as running
};

typedef struct {
    const char *target;
    double first_wait_s, next_wait_s;
    double end_s, patience_end_s;
    uint8_t public_key[crypto_box_PUBLICKEYBYTES], private_key[crypto_box_SECRETKEYBYTES];
    unsigned loans, breaks;
} join_t;

// Sets the target, or else returns the status with which to exit.
static int read_options(int argc, char **argv, join_t *join)
{
    static const struct option options[] = {
        {"help", no_argument, NULL, 'h'}, {"wait", required_argument, NULL, 'w'}, {0}};
    int option;
    argv[0] = "sdwm"; // for getopt's messages
    for (needs_t wait = {0}; (option = getopt_long(argc, argv, "h", options, NULL)) == 'w';) {
        if (!needs_read(&wait, NEED_TIME, optarg)) {
            sdwm_say("--wait takes %s, not \"%s\"", needs_expected(NEED_TIME), optarg);
            return SDWM_EXIT_USAGE;
        }
        join->first_wait_s = join->next_wait_s = wait.time_s ? wait.time_s : INFINITY;
    }
    if (option != -1 || !sdwm_has_operands(argc, argv, 1))
        return sdwm_print_help(USAGE, option == 'h');
    join->target = argv[optind];
    return 0;
}

static void find_time_limit(join_t *join)
{
    own_job_t job;
    if (!launcher_number("SLURM_JOB_ID"))
        sdwm_die("sdwm join lends the nodes of the job that it runs in; try: sbatch --wrap 'sdwm join %s'",
                 join->target);
    if (launcher_number("SLURM_STEP_NUM_TASKS") > 1)
        sdwm_die("sdwm join lends the whole job, so run it once, without srun");
    if (!slurm_find_own_job(&job))
        sdwm_die("cannot find this job's time limit: %s", slurm_complaint());
    if (!strcmp(job.name, join->target) ||
        (!strchr(job.name, '_') && job.id == strtoul(join->target, NULL, 10)))
        sdwm_die("job %s cannot lend to itself; run sdwm join in a second job", join->target);
    join->end_s = clock_now_s() + job.left_s - MARGIN_S;
    slurm_free_job(&job);
}

static bool is_patient(void *owner)
{
    const join_t *join = owner;
    return clock_now_s() < fmin(join->patience_end_s, join->end_s) && !interrupts_take();
}

static void pause_for(double seconds)
{
    for (double until_s = clock_now_s() + seconds; clock_now_s() < until_s && !interrupts_take();)
        line_wait(until_s, -1);
}

// Slurm forgets a job some minutes after its end, and the last tasks of an array may start long after that.
static bool is_forgotten(const join_t *join)
{
    return strtoul(join->target, NULL, 10) < launcher_number("SLURM_JOB_ID") &&
           jobs_find(join->target).is_unknown;
}

// The steps of a job whose script has ended are killed before the controller knows of that end.
static reached_t call(join_t *join, const reach_t *reach)
{
    for (unsigned failures = 0;; pause_for(LOOK_S)) {
        reached_t reached = reach_call(reach);
        bool may_be_ending =
            reached.verdict == REACH_FAILED && reached.job && !*line_refusal() && !interrupts_take();
        line_close();
        if (may_be_ending ? ++failures == MOST_CALLS : reached.verdict != REACH_PENDING || !is_patient(join))
            return reached;
    }
}

// Returns NULL if there is no work to wait for, and has then said why.
static parcel_t *ask_for_terms(join_t *join)
{
    reach_t reach = {join->target, MSG(loan_ask, {join->public_key, sizeof join->public_key}),
                     .on_absence = is_patient, .owner = join, .patience_s = ANSWER_S};
    reached_t reached = call(join, &reach);
    if (reached.answer || interrupts_take())
        return reached.answer;
    if (reached.verdict == REACH_FAILED && !is_forgotten(join))
        sdwm_die("cannot join: %s", reached.why);
    if (reached.verdict == REACH_PENDING)
        sdwm_say("%s, so there is no work to do yet; submit a lender with --dependency=after:%s, so that it "
                 "starts later",
                 reached.why, join->target);
    else if (reached.verdict == REACH_NO_BROKERS)
        sdwm_say("job %s has no work for this job; to wait longer for some, use --wait", join->target);
    else
        sdwm_say("%s, so %s", reached.why, join->loans ? "this job stops lending" : "there is no work to do");
    return NULL;
}

static void open_secret(const join_t *join, loan_terms_t *terms, uint8_t secret[WIRE_SECRET_BYTES])
{
    if (terms->secret.size == 0)
        return;
    if (terms->secret.size != crypto_box_SEALBYTES + WIRE_SECRET_BYTES ||
        crypto_box_seal_open(secret, terms->secret.data, terms->secret.size, join->public_key,
                             join->private_key) != 0)
        sdwm_die("cannot join: the answer of job %s has been altered on its way", join->target);
    terms->secret = (bytes_t){secret, WIRE_SECRET_BYTES};
}

// Each loan has brokers of its own, which notice silence as soon as the borrower's do.
static parcel_t *start_lender(join_t *join, loan_terms_t terms)
{
    char name[WIRE_TEXT_BYTES], silence[32];
    snprintf(name, sizeof name, WORKERS_OF_LOAN "%u.%u.%d.%u", getuid(), launcher_number("SLURM_JOB_ID"),
             getpid(), join->loans++);
    snprintf(silence, sizeof silence, "%.0f", terms.silence_s);
    setenv("DWM_SILENCE_TIMEOUT", silence, 1);
    double now_s = clock_now_s();
    line_forget_refusal();
    return rendezvous_call(
        &(rendezvous_t){name, workers_of_job.start, workers_of_job.on_wait,
                        .request = MSG(loan_lend, terms, join->end_s - now_s,
                                       fmax(LEAST_WAIT_S, join->patience_end_s - now_s), join->next_wait_s)});
}

// Takes over `parcel`, the lender's first answer.
static loan_outcome_t follow_loan(parcel_t *parcel, char why[WIRE_TEXT_BYTES])
{
    loan_end_t end = {LOAN_BROKEN, "this job's brokers have ended"};
    for (; parcel || (line_is_open() && !interrupts_take()); parcel = line_next()) {
        frame_t frame = parcel ? parcel_frame(parcel) : (frame_t){0};
        if (message_get(&frame, &loan_end_type, &end))
            break;
        parcel_drop(parcel);
        line_wait(INFINITY, -1);
    }
    snprintf(why, WIRE_TEXT_BYTES, "%s", end.why);
    parcel_drop(parcel);
    return end.outcome;
}

// Returns whether to ask for terms again.
static bool judge(join_t *join, loan_outcome_t outcome, const char *why, double lasted_s)
{
    if (outcome == LOAN_UNUSED || outcome == LOAN_DONE) {
        sdwm_say("job %s has no %swork for this job", join->target, outcome == LOAN_DONE ? "more " : "");
        return false;
    }
    if (outcome == LOAN_EXPIRED)
        return true;
    join->breaks = lasted_s < FIRST_WAIT_S ? join->breaks + 1 : 1;
    if (join->breaks >= MOST_BREAKS || (outcome == LOAN_UNREACHABLE && join->breaks > 1))
        sdwm_die("cannot lend to job %s: %s", join->target, why);
    // The usual cause is that the other job has ended, which Slurm is about to know.
    pause_for(1);
    join->patience_end_s = fmax(join->patience_end_s, clock_now_s() + join->next_wait_s);
    return true;
}

static bool lend(join_t *join, const parcel_t *answer)
{
    loan_terms_t terms;
    uint8_t secret[WIRE_SECRET_BYTES];
    frame_t frame = parcel_frame(answer);
    if (!message_get(&frame, &loan_terms_type, &terms))
        sdwm_die("cannot join: job %s runs a version of DWM that cannot borrow nodes", join->target);
    open_secret(join, &terms, secret);
    double began_s = clock_now_s();
    parcel_t *first = start_lender(join, terms);
    sodium_memzero(secret, sizeof secret);
    workers_show_log();
    if (!first && !interrupts_take())
        sdwm_die("cannot start this job's workers%s%s", *line_refusal() ? ": " : "", line_refusal());
    if (first && first->type == loan_open_type.code)
        sdwm_say("lending %s to job %s", getenv("SLURM_JOB_NODELIST") ?: "this job's nodes", join->target);
    char why[WIRE_TEXT_BYTES];
    loan_outcome_t outcome = follow_loan(first, why);
    line_close();
    subprocess_await(WORKERS_S);
    workers_show_log();
    return !interrupts_take() && judge(join, outcome, why, clock_now_s() - began_s);
}

int sdwm_join(int argc, char **argv)
{
    join_t join = {.first_wait_s = FIRST_WAIT_S, .next_wait_s = NEXT_WAIT_S};
    int status = read_options(argc, argv, &join);
    if (!join.target)
        return status;
    interrupts_watch();
    find_time_limit(&join);
    if (sodium_init() < 0 || crypto_box_keypair(join.public_key, join.private_key) != 0)
        sdwm_die("cannot make a key to encrypt the link to the other job");
    join.patience_end_s = clock_now_s() + join.first_wait_s;
    for (bool goes_on = true; goes_on;) {
        if (clock_now_s() + LEAST_WAIT_S >= join.end_s) {
            sdwm_say("this job is near its time limit, so it stops lending to job %s", join.target);
            break;
        }
        parcel_t *answer = ask_for_terms(&join);
        goes_on = answer && lend(&join, answer);
        parcel_drop(answer);
    }
    return interrupts_take() ? 128 + interrupts_take() : 0;
}

// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm status: asks a job's root, once or again and again.
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/clock.h"
#include "libdwm/launcher.h"
#include "sdwm/client/common.h"
#include "sdwm/client/interrupts.h"
#include "sdwm/client/jobs.h"
#include "sdwm/client/line.h"
#include "sdwm/client/reach.h"
#include "sdwm/client/script.h"
#include "sdwm/sdwm.h"
#include "sdwm/status/view.h"

static const char USAGE[] =
    "usage: sdwm status [--json] [--watch] [JOBID]\n"
    "Shows how far a job's commands have come: those of sdwm run, sdwm exec and sdwm submit. Call it on\n"
    "the login node or inside the job. Without a JOBID it shows the job that you are in, or else your only\n"
    "running job.\n"
    "\n"
    "Example: follow job 4711 until it ends.\n"
    "  sdwm status --watch 4711\n"
    "\n"
    "Options:\n"
    "  --watch  keep the view up to date until the job ends, or until you press Ctrl-C\n"
    "  --json   print JSON, which has longer lists\n"
    "\n"
    "The first lines count the commands, and estimate the time left:\n"
    "  done        succeeded\n"
    "  failed      failed at their last try, or ran out of time or memory\n"
    "  skipped     were not run, as when a command that they come after failed\n"
    "  cancelled   were ended by sdwm cancel, or together with their sdwm exec\n"
    "  unfinished  had not ended when their run was stopped\n"
    "  running     run now\n"
    "  waiting     have not started yet\n"
    "Then come the running commands with their id, node, time and peak memory, the failed ones with\n"
    "their last errors, and those that used the most memory.\n"
    "\n"
    "More: man sdwm, and status.md in DWM's manual.\n";

static const double PATIENCE_S = 30, LOOK_S = 0.25;
// A watch asks the root this often, and Slurm about a pending job ever less often.
static const double REFRESH_S = 1, FIRST_PENDING_S = 1, LAST_PENDING_S = 30;

enum {
    PLAIN_ROWS = 50, // without a terminal
    MOST_ROWS = 300,
    // Slurm may refuse a step in a job that is ending before it calls the job ended.
    MOST_FAILURES = 3,
};

static struct {
    bool is_json, is_watching, has_terminal;
    bool is_chosen;      // the user has named no job
    char job[64];        // "" for this process's own
    const char *session; // or the name of this login session's own brokers
    view_t view;
    parcel_t *answer;    // that the view lies in
    struct winsize size; // at the last drawing
    bool has_drawn;
} status;

static message_t question(void)
{
    static status_ask_t ask;
    ask.most = status.is_json ? STATUS_MOST_RUNNING : MOST_ROWS;
    return (message_t){&status_ask_type, &ask};
}

static struct winsize terminal_size(void)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return (struct winsize){.ws_row = size.ws_row ? size.ws_row : 24,
                            .ws_col = size.ws_col ? size.ws_col : 80};
}

static bool is_live(void)
{
    return status.is_watching && status.has_terminal && !status.is_json;
}

// A live view changes no mode of the terminal, so Ctrl-Z or a kill leaves nothing to put right. Its first
// drawing scrolls what was there out of the way. The last row is left for the cursor, and the last column
// too, where erasing to the line's end would erase a character.
static void draw(void)
{
    screen_t screen = {PLAIN_ROWS, 0, is_live() ? "\033[K\n" : "\n", stdout};
    if (status.has_terminal) {
        status.size = terminal_size();
        screen.rows = fmin(MOST_ROWS, fmax(1, status.size.ws_row - 1));
        screen.columns = fmax(1, status.size.ws_col - is_live());
    }
    for (unsigned row = 0; is_live() && !status.has_drawn && row < screen.rows; row++)
        putchar('\n');
    if (status.is_json) {
        view_print_json(&status.view, status.is_watching, stdout);
    } else {
        fputs(is_live() ? "\033[H" : status.has_drawn ? "\n" : "", stdout);
        view_print(&status.view, screen);
        fputs(is_live() ? "\033[J" : "", stdout);
    }
    status.has_drawn = true;
    if (fflush(stdout) == 0 && !ferror(stdout))
        return;
    if (errno != EPIPE)
        sdwm_say("cannot write the output: %m");
    exit(EXIT_FAILURE);
}

static bool has_same_counts(const view_t *a, const view_t *b)
{
    return a->total.waiting == b->total.waiting && a->lists.runs == b->lists.runs &&
           a->total.unfinished == b->total.unfinished &&
           !memcmp(a->total.counts, b->total.counts, sizeof a->total.counts);
}

// Takes over `answer`, which is NULL for a job without brokers. A log gets only the changes.
static void show(uint32_t job, parcel_t *answer)
{
    view_t view = {.job = job, .name = *status.job ? status.job : NULL};
    frame_t frame = answer ? parcel_frame(answer) : (frame_t){0};
    if (answer && !view_read(&view, &frame))
        sdwm_die("cannot understand the job's answer; this host and the job need the same version of DWM");
    bool is_news = !status.has_drawn || !has_same_counts(&view, &status.view);
    parcel_drop(status.answer);
    status.answer = answer;
    status.view = view;
    if (is_news || is_live())
        draw();
}

static void follow_terminal(void)
{
    struct winsize size = terminal_size();
    if (is_live() && status.has_drawn &&
        (size.ws_row != status.size.ws_row || size.ws_col != status.size.ws_col))
        draw();
}

static void pause_for(double seconds)
{
    for (double end_s = clock_now_s() + seconds; !interrupts_take() && clock_now_s() < end_s;) {
        line_wait(fmin(end_s, clock_now_s() + LOOK_S), -1);
        for (parcel_t *stray; (stray = line_next());)
            parcel_drop(stray);
        follow_terminal();
    }
}

// The last figures of brokers that have ended stay on view.
static bool on_absence(void *unused)
{
    if (!status.has_drawn)
        show(*status.job ? jobs_find(status.job).id : launcher_number("SLURM_JOB_ID"), NULL);
    follow_terminal();
    return true;
}

static reached_t call(void)
{
    return reach_call(&(reach_t){*status.job ? status.job : NULL, question(),
                                 .on_absence = status.is_watching ? on_absence : NULL,
                                 .session = status.session, .patience_s = PATIENCE_S});
}

static bool choose_only_job(void)
{
    job_facts_t job = jobs_find_only();
    if (job.standing == JOB_RUNS)
        snprintf(status.job, sizeof status.job, "%u", job.id);
    else if (!interrupts_take())
        sdwm_say("%s", job.why);
    return job.standing == JOB_RUNS;
}

static int show_once(void)
{
    reached_t reached = call();
    // The user has not named it, so word of its end would be a riddle.
    if (reached.verdict == REACH_ENDED && status.is_chosen) {
        if (!choose_only_job())
            return EXIT_FAILURE;
        reached = call();
    }
    if (reached.verdict == REACH_ANSWERED || reached.verdict == REACH_NO_BROKERS) {
        show(reached.job, reached.answer);
        return EXIT_SUCCESS;
    }
    if (!interrupts_take())
        sdwm_say("%s", reached.why);
    return EXIT_FAILURE;
}

// Until the root hangs up. It may be stopped for long, as in a suspended job.
static void follow_root(uint32_t job, parcel_t *answer)
{
    while (answer) {
        show(job, answer);
        pause_for(REFRESH_S);
        answer = rendezvous_ask(question(), INFINITY);
    }
}

static int watch(void)
{
    double pending_s = FIRST_PENDING_S;
    bool has_begun = false;
    for (unsigned failures = 0;;) {
        reached_t reached = call();
        if (reached.verdict == REACH_ANSWERED) {
            failures = 0;
            follow_root(reached.job, reached.answer);
        }
        has_begun |= status.has_drawn;
        if (interrupts_take())
            return EXIT_FAILURE;
        if (reached.verdict == REACH_ENDED ||
            (reached.verdict == REACH_FAILED && (!has_begun || ++failures == MOST_FAILURES))) {
            sdwm_say("%s", reached.why);
            return has_begun && reached.verdict == REACH_ENDED ? EXIT_SUCCESS : EXIT_FAILURE;
        }
        if (reached.verdict != REACH_PENDING) {
            pause_for(failures ? REFRESH_S : 0);
            continue;
        }
        if (pending_s == FIRST_PENDING_S)
            sdwm_say("%s; waiting for it", reached.why);
        has_begun = true;
        pause_for(pending_s);
        pending_s = fmin(1.5 * pending_s, LAST_PENDING_S);
    }
}

// Returns an exit status, or -1 to go on.
static int read_options(int argc, char **argv)
{
    static const struct option OPTIONS[] = {{"json", no_argument, NULL, 'j'},
                                            {"watch", no_argument, NULL, 'w'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    int option;
    argv[0] = "sdwm"; // for getopt's messages
    while ((option = getopt_long(argc, argv, "h", OPTIONS, NULL)) == 'j' || option == 'w')
        *(option == 'j' ? &status.is_json : &status.is_watching) = true;
    if (option == -1 && sdwm_has_operands(argc, argv, optind < argc) && (optind == argc || *argv[optind])) {
        snprintf(status.job, sizeof status.job, "%s", optind < argc ? argv[optind] : "");
        return -1;
    }
    return sdwm_print_help(USAGE, option == 'h');
}

static bool choose_job(void)
{
    if (*status.job || reach_has_job())
        return true;
    int brokers = rendezvous_connect(script_session_name());
    if (brokers >= 0) {
        close(brokers);
        status.session = script_session_name();
        return true;
    }
    status.is_chosen = true;
    return choose_only_job();
}

int sdwm_status(int argc, char **argv)
{
    static char buffer[1 << 16];
    int exit_status = read_options(argc, argv);
    if (exit_status >= 0)
        return exit_status;
    const char *terminal = getenv("TERM");
    status.has_terminal = isatty(STDOUT_FILENO) && !(terminal && !strcmp(terminal, "dumb"));
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    interrupts_watch();
    exit_status = !choose_job() ? EXIT_FAILURE : status.is_watching ? watch() : show_once();
    line_close();
    // So that a shell's loop ends too.
    int stop = interrupts_take();
    if (stop && signal(stop, SIG_DFL) != SIG_ERR)
        raise(stop);
    return exit_status;
}

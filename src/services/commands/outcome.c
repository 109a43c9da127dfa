// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/commands/outcome.h"

// A run is over this soon after a signal has ended its first worker, so an earlier loss was a real one.
static const double SIGNAL_S = 5;

void outcome_note_loss(outcome_t *outcome, const char *text, double now_s)
{
    if (outcome->losses++ > 0)
        return;
    snprintf(outcome->first_loss, sizeof outcome->first_loss, "%s", text);
    outcome->first_loss_s = now_s;
}

static bool has_lost_all_workers(const outcome_t *outcome)
{
    return outcome->has_no_worker && !outcome->is_whole && !outcome->signal && outcome->losses > 0;
}

bool outcome_is_failure(const outcome_t *outcome)
{
    return !outcome->is_told || has_lost_all_workers(outcome);
}

static const char *describe_problem(outcome_t *outcome, bool was_killed)
{
    char *cause = stpcpy(outcome->problem, "the work is incomplete: ");
    size_t size = sizeof outcome->problem - (cause - outcome->problem);
    if (outcome->is_whole)
        return NULL;
    if (outcome->signal)
        snprintf(cause, size, "sdwm run was stopped by signal %d (%s)", outcome->signal,
                 strsignal(outcome->signal));
    else if (was_killed)
        snprintf(cause, size, "sdwm was ended from outside, as when its job is cancelled");
    else if (!outcome->is_told)
        snprintf(cause, size, "%s, which cut sdwm run off from its commands", outcome->first_loss);
    else if (has_lost_all_workers(outcome))
        snprintf(cause, size, "%s, and no task is left", outcome->first_loss);
    else
        snprintf(cause, size, "sdwm run stopped early");
    return outcome->problem;
}

static const char *describe_recovery(outcome_t *outcome)
{
    char what[2 * WIRE_TEXT_BYTES + 64];
    snprintf(what, sizeof what, "%s%s%s was set aside for failing every command", outcome->first_loss,
             outcome->losses ? ", and " : "", outcome->set_aside);
    if (*outcome->set_aside)
        report_describe_recovery(what, 1, !outcome->has_failures, outcome->recovered,
                                 sizeof outcome->recovered);
    else if (outcome->losses)
        report_describe_recovery(outcome->first_loss, outcome->losses, !outcome->has_failures,
                                 outcome->recovered, sizeof outcome->recovered);
    return *outcome->recovered ? outcome->recovered : NULL;
}

// Slurm kills a cancelled job's processes as soon as its batch shell has died, and a cancelled step's at
// once. What the root then sees first is chance. The loss of only some nodes is something else.
record_outcome_t outcome_describe(outcome_t *outcome, bool has_lost_some_nodes)
{
    bool was_killed = !outcome->is_told && !(has_lost_some_nodes && outcome->losses > 0);
    bool is_signals_doing = (outcome->signal || was_killed) &&
                            (!outcome->losses || outcome->first_loss_s > outcome->ended_s - SIGNAL_S);
    return (record_outcome_t){.problem = describe_problem(outcome, was_killed),
                              .recovered =
                                  outcome->is_whole && !is_signals_doing ? describe_recovery(outcome) : NULL,
                              .wireup = "root",
                              .tells_problem = outcome_is_failure(outcome),
                              .lacks_counts = !outcome->is_told,
                              .hides_losses = is_signals_doing};
}

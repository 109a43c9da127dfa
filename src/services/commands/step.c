// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/commands/step.h"

#include "overlay/need.h"
#include "services/commands/printer.h"
#include "services/commands/report.h"

struct step_runs {
    root_t *root;
    usage_t *usage;
    printer_t *printer; // NULL until a task's run needs it
    run_t *printing;    // the run that waits for it, or NULL
    outcome_t outcome;  // of the last run
    bool has_outcome, has_failed;
};

step_runs_t *step_runs_create(root_t *root, usage_t *usage)
{
    return NEW(step_runs_t, .root = root, .usage = usage);
}

static void on_printed(void *owner, int error)
{
    step_runs_t *step = owner;
    if (step->printing)
        run_tell(step->printing, MSG(run_printed, error));
    step->printing = NULL;
}

void step_runs_offer_streams(step_runs_t *step, const char *names[WIRE_STREAM_COUNT])
{
    const launch_t *launch = root_launch(step->root);
    report_t heading = usage_heading(launch);
    if (!step->printer)
        step->printer = printer_open(root_reactor(step->root), launch, &heading, on_printed, step);
    for (uint32_t id = 0; id < launch->step.nodes; id++) {
        const node_facts_t *facts = &root_member(step->root, id)->facts;
        // With --pty the task has one stream for both, which srun takes for standard output.
        for (int i = 0; facts->first_rank == 0 && i < WIRE_STREAM_COUNT; i++)
            if (printer_has(step->printer, i) &&
                (i == 0 || strcmp(facts->streams[0], facts->streams[i]) != 0))
                names[i] = facts->streams[i];
    }
}

bool step_runs_print(step_runs_t *step, run_t *run, const run_print_t *print)
{
    if (step->printing || !step->printer)
        return false;
    step->printing = run;
    return printer_print(step->printer, print);
}

void step_runs_forget(step_runs_t *step, const run_t *run)
{
    if (step->printing == run)
        step->printing = NULL;
}

static void record_outcome(step_runs_t *step)
{
    record_outcome_t outcome = outcome_describe(&step->outcome, run_root_has_lost_some_nodes(step->root));
    if (step->has_outcome)
        record_set_outcome(usage_step(step->usage), &outcome);
    step->has_outcome = false;
}

void step_runs_note_outcome(step_runs_t *step, const outcome_t *outcome)
{
    record_outcome(step);
    step->outcome = *outcome;
    step->has_outcome = true;
    step->has_failed |= outcome_is_failure(outcome);
}

bool step_runs_end(step_runs_t *step)
{
    record_outcome(step);
    if (step->printer)
        printer_end_lines(step->printer);
    return step->has_failed;
}

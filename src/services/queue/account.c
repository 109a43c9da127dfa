// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/queue/account.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "overlay/need.h"
#include "report/commands.h"
#include "wire/strip.h"

typedef struct {
    int cpus;
    double counted_s; // of the record's age
    uint64_t commands;
    double cpu_s, run_s, run_squares;
    double busy_s; // of the whole node
    wire_strip_t busy;
} tally_t;

// The work between two reports.
typedef struct {
    record_t *record;
    char *folder;
    tally_t *tallies; // by node
    uint32_t nodes;
    uint64_t failed, broken, skipped, cancelled;
    unsigned losses;
    char first_loss[WIRE_TEXT_BYTES];
    double ended_s;
    bool is_resting;
    bool has_only_interpreters;
} period_t;

struct account {
    root_t *root;
    usage_t *usage;
    executors_t *executors;
    period_t *open, *closed;
};

account_t *account_create(root_t *root, usage_t *usage, executors_t *executors)
{
    return NEW(account_t, root, usage, .executors = executors);
}

void account_begin_work(account_t *account, const char *program, const char *folder, double waited_s)
{
    if (!account->open) {
        account->open = NEW(period_t, usage_open(account->usage, waited_s), .folder = need(strdup(folder)));
        account->open->has_only_interpreters = !strcmp(program, REPORT_EXECUTOR);
        usage_note_queue(account->usage);
        record_note_ready(account->open->record);
        record_set_outcome(account->open->record, &(record_outcome_t){.command = program, .wireup = "root"});
    }
    if (account->open->is_resting)
        record_set_resting(account->open->record, account->open->is_resting = false);
    record_begin_work(account->open->record);
}

void account_end_work(account_t *account)
{
    record_close_work(account->open->record);
    account->open->ended_s = clock_now_s();
}

void account_rest(account_t *account)
{
    if (account->open && !account->open->is_resting)
        record_set_resting(account->open->record, account->open->is_resting = true);
}

// Lent nodes may come at any time.
static tally_t *tally_of(const account_t *account, uint32_t node)
{
    period_t *period = account->open;
    if (node >= period->nodes) {
        uint32_t count = executors_count(account->executors);
        period->tallies = need(reallocarray(period->tallies, count, sizeof *period->tallies));
        while (period->nodes < count)
            period->tallies[period->nodes++] = (tally_t){0};
    }
    return &period->tallies[node];
}

// A node whose quota pays for one CPU is full with one command.
static double share_of(const account_t *account, uint32_t id, int cpus)
{
    const executor_t *node = executors_node(account->executors, id);
    return fmin(1,
                cpus / fmax(1, node->quota_cpus ? fmin(node->quota_cpus, node->has.cpus) : node->has.cpus));
}

void account_note_cpus(account_t *account, uint32_t node, int cpus)
{
    tally_t *tally = tally_of(account, node);
    double age_s = record_age_s(account->open->record), share = share_of(account, node, tally->cpus);
    if (tally->cpus > 0)
        wire_strip_add(&tally->busy, tally->counted_s, age_s, share);
    tally->busy_s += share * (age_s - tally->counted_s);
    tally->counted_s = age_s;
    tally->cpus += cpus;
}

void account_note_end(account_t *account, const queue_ended_t *ended, uint32_t node, const ending_t *ending,
                      bool is_open_ended)
{
    period_t *period = account->open;
    period->failed += ended->result == QUEUE_FAILED || ended->result == QUEUE_TIMED_OUT;
    // A pool runs the calls of a lost interpreter again.
    period->broken += ended->result == QUEUE_BROKEN && !is_open_ended;
    period->cancelled += ended->result == QUEUE_CANCELLED && !is_open_ended;
    period->skipped += ended->result == QUEUE_SKIPPED;
    if (period->has_only_interpreters && !is_open_ended) {
        period->has_only_interpreters = false;
        record_set_outcome(period->record,
                           &(record_outcome_t){.command = REPORT_EXECUTOR " and other commands"});
    }
    if (!ending)
        return;
    if (!is_open_ended)
        record_add_commands(period->record, &(report_commands_t){.longest = {ended->id, ended->command,
                                                                             ended->node, ending->run_s}});
    record_add_peak(period->record,
                    &(report_peak_t){ended->id, ended->command, ended->node, .bytes = ending->peak_bytes});
    tally_t *tally = tally_of(account, node);
    tally->commands++;
    tally->cpu_s += ending->cpu_s;
    tally->run_s += ending->run_s;
    tally->run_squares += ending->run_s * ending->run_s;
}

void account_note_waste(account_t *account, uint32_t node, uint32_t cpus, double run_s, const char *loss)
{
    period_t *period = account->open;
    if (loss && period->losses++ == 0)
        snprintf(period->first_loss, sizeof period->first_loss, "%s", loss);
    uint32_t tasks =
        ceil(share_of(account, node, cpus) * executors_node(account->executors, node)->has.tasks);
    record_note_waste(period->record, node, run_s * tasks, tasks);
}

static void record_tallies(const account_t *account, const period_t *period)
{
    wire_writer_t busy = {0};
    for (uint32_t id = 0; id < period->nodes; id++) {
        const tally_t *tally = &period->tallies[id];
        busy.size = 0;
        wire_put_strip(&busy, &tally->busy);
        need_room(!busy.failed);
        record_add_items(period->record, id, tally->commands,
                         tally->busy_s * executors_node(account->executors, id)->has.tasks);
        record_add_times(
            period->record, id,
            &(record_times_t){tally->cpu_s, tally->run_s, tally->run_squares, .busy = bytes_of(&busy)});
    }
    wire_writer_free(&busy);
}

// "Incomplete" goes with the exit status 255. NULL if every command has run, or was not meant to.
static const char *describe_problem(const period_t *period, char text[WIRE_TEXT_BYTES])
{
    uint64_t unrun = period->broken + period->skipped + period->cancelled;
    if (period->broken) {
        snprintf(text, WIRE_TEXT_BYTES, "the work is incomplete: %" PRIu64 " %s not run to the end", unrun,
                 unrun == 1 ? "command has" : "commands have");
        return text;
    }
    int length = snprintf(text, WIRE_TEXT_BYTES, "%" PRIu64 " %s skipped", period->skipped,
                          period->skipped == 1 ? "command was" : "commands were");
    if (period->cancelled)
        snprintf(text + length, WIRE_TEXT_BYTES - length, ", and %" PRIu64 " cancelled", period->cancelled);
    return period->skipped ? text : NULL;
}

static void record_outcome(const period_t *period)
{
    char problem[WIRE_TEXT_BYTES], recovered[3 * WIRE_TEXT_BYTES];
    if (period->losses)
        report_describe_recovery(period->first_loss, period->losses, period->failed == 0, recovered,
                                 sizeof recovered);
    record_add_commands(period->record, &(report_commands_t){.failed = period->failed});
    record_set_outcome(period->record, &(record_outcome_t){.problem = describe_problem(period, problem),
                                                           .recovered = period->losses ? recovered : NULL});
}

double account_close(account_t *account)
{
    if (!account->closed && account->open) {
        account->closed = account->open;
        account->open = NULL;
        record_tallies(account, account->closed);
        record_outcome(account->closed);
        record_note_close(account->closed->record);
    }
    return account->closed ? record_settles_s(account->closed->record) : NAN;
}

const char *account_folder(const account_t *account)
{
    return account->closed->folder;
}

void account_report(account_t *account, usage_take_f *take, void *taker)
{
    period_t *period = account->closed;
    usage_wishes_t wishes = usage_wishes(root_launch(account->root));
    record_end_at(period->record, period->ended_s);
    if (wishes.is_printed || *wishes.pattern || (wishes.is_wanted && period->losses))
        record_report(period->record, take, taker);
    usage_close(period->record);
    free(period->tallies);
    free(period->folder);
    free(period);
    account->closed = NULL;
}

typedef struct {
    const account_t *account;
    FILE *log;
} delivery_t;

// The root is about to end, so it need not return to its own folder.
static void deliver(void *owner, const report_t *report)
{
    const delivery_t *delivery = owner;
    usage_wishes_t wishes = usage_wishes(root_launch(delivery->account->root));
    bool is_in_folder = chdir(delivery->account->closed->folder) == 0;
    report_deliver(report, wishes.is_printed, is_in_folder ? wishes.pattern : "", delivery->log);
}

void account_deliver(account_t *account, FILE *log)
{
    for (account_close(account); account->closed; account_close(account))
        account_report(account, deliver, &(delivery_t){account, log});
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/queue/collect.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/write.h"
#include "report/load.h"
#include "sdwm/client/common.h"
#include "sdwm/client/interrupts.h"
#include "sdwm/client/line.h"
#include "sdwm/queue/connection.h"

enum {
    // Of the commands that have failed, and as many of the others that have not succeeded.
    MOST_LINES = 20
};

typedef struct {
    bool is_cancel, is_last, is_over;
    int status;
    uint64_t taken_bytes, failure_lines, other_lines;
    wire_writer_t report;
} collector_t;

static bool take_output(void *owner, sender_t sender, const void *fields)
{
    const queue_output_t *output = fields;
    if ((errno = wire_write_all(STDOUT_FILENO + !!output->stream, output->data.data, output->data.size)))
        sdwm_die("cannot write the output of command %" PRIu64 ": %m", output->id);
    ((collector_t *)owner)->taken_bytes += queue_output_bytes(output);
    return true;
}

static bool take_ended(void *owner, sender_t sender, const void *fields)
{
    collector_t *collector = owner;
    const queue_ended_t *ended = fields;
    bool has_run = ended->result != QUEUE_SKIPPED && ended->result != QUEUE_CANCELLED;
    uint64_t *lines = has_run ? &collector->failure_lines : &collector->other_lines;
    if (ended->result != QUEUE_SUCCEEDED && ++*lines <= MOST_LINES)
        sdwm_say("command %" PRIu64 ": %s: %s", ended->id, ended->reason, ended->command);
    collector->taken_bytes += queue_ended_bytes(ended);
    return true;
}

static bool take_report_part(void *owner, sender_t sender, const void *fields)
{
    const queue_report_part_t *part = fields;
    wire_put_raw(&((collector_t *)owner)->report, part->json.data, part->json.size);
    return true;
}

// Returns false if a file that the user has asked for is missing.
static bool deliver_report(wire_writer_t *json, const queue_waited_t *waited)
{
    report_loaded_t loaded;
    wire_put_raw(json, waited->report.data, waited->report.size);
    const char *text = sdwm_text(json);
    bool is_saved = !*waited->pattern;
    if (report_load(&loaded, text, json->size))
        is_saved = report_deliver(&loaded.report, waited->is_printed, waited->pattern, stderr);
    else
        sdwm_say("cannot read the report: %s", loaded.error);
    report_unload(&loaded);
    return is_saved;
}

static void summarize(const queue_waited_t *waited)
{
    const struct {
        uint64_t count;
        const char *name;
    } kinds[] = {{waited->failed, "failed"},
                 {waited->skipped, "not run"},
                 {waited->cancelled, "cancelled"},
                 {waited->broken + waited->unfinished, "unfinished"}};
    char text[256] = "";
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (kinds[i].count > 0)
            snprintf(text + strlen(text), sizeof text - strlen(text), ", %" PRIu64 " %s", kinds[i].count,
                     kinds[i].name);
    if (*text)
        sdwm_say("commands: %" PRIu64 " succeeded%s", waited->succeeded, text);
}

static bool take_waited(void *owner, sender_t sender, const void *fields)
{
    collector_t *collector = owner;
    const queue_waited_t *waited = fields;
    if (*waited->refusal)
        sdwm_die("%s", waited->refusal);
    collector->is_over = true;
    if (collector->is_cancel)
        return true;
    summarize(waited);
    collector->status = queue_exit_status(waited);
    // The script's last wait is not its own, and so is not in its folder.
    if (collector->is_last && *waited->pattern && chdir(waited->folder) != 0)
        sdwm_say("cannot enter the report's folder: %m");
    if (waited->report.size > 0 && !deliver_report(&collector->report, waited) && collector->status == 0)
        collector->status = SDWM_EXIT_ERROR;
    return true;
}

static int serve(message_t request, collector_t collector)
{
    static const route_t routes[] = {{&queue_output_type, take_output},
                                     {&queue_ended_type, take_ended},
                                     {&queue_report_part_type, take_report_part},
                                     {&queue_waited_type, take_waited},
                                     {0}};
    line_send(request);
    for (;;) {
        bool is_open = connection_deliver(routes, &collector);
        if (collector.is_over)
            break;
        if (!is_open)
            connection_die("commands may not have finished");
        if (interrupts_take())
            sdwm_die("stopped waiting, on %s", sdwm_signal_name(interrupts_take()));
        if (collector.taken_bytes > 0)
            line_send(MSG(queue_taken, collector.taken_bytes));
        collector.taken_bytes = 0;
        line_wait(INFINITY, -1);
    }
    wire_writer_free(&collector.report);
    return collector.status;
}

int collect(const queue_wait_t *wait)
{
    return serve((message_t){&queue_wait_type, wait}, (collector_t){.is_last = wait->is_last});
}

int collect_cancelled(const queue_cancel_t *cancel)
{
    return serve((message_t){&queue_cancel_type, cancel}, (collector_t){.is_cancel = true});
}

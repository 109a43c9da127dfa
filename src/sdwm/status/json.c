// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/json.h"

#include <math.h>

#include "sdwm/status/view.h"

static void add_counts(json_object *object, const status_work_t *work, bool is_known)
{
    report_json_count(object, "waiting", work->waiting);
    report_json_count(object, "running_count", work->counts[STATUS_RUNNING]);
    report_json_count(object, "done", work->counts[STATUS_DONE]);
    report_json_count(object, "failed", work->counts[STATUS_FAILED]);
    report_json_count(object, "skipped", work->counts[STATUS_SKIPPED]);
    report_json_count(object, "cancelled", work->counts[STATUS_CANCELLED]);
    report_json_count(object, "unfinished", work->unfinished);
    report_json_figure(object, "rate_per_s", is_known ? work->rate : NAN);
    report_json_figure(object, "left_s", is_known ? work->left_s : NAN);
}

static void add_run(json_object *object, uint32_t run)
{
    report_json_count(object, "run", run == STATUS_QUEUE ? -1 : (int64_t)run);
}

static void add_works(json_object *document, bytes_t works)
{
    static const char *const STATES[WORK_STATES] = {"open", "reading", "finished", "stopped", "killed"};
    json_object *array = report_json_array(document, "work");
    wire_reader_t list = bytes_reader(works);
    for (status_work_t work; message_next(&list, &status_work_type, &work);) {
        json_object *element = report_json_element(array);
        add_run(element, work.run);
        report_json_text(element, "command", work.title);
        report_json_text(element, "state", STATES[work.state]);
        add_counts(element, &work, true);
        report_json_figure(element, "elapsed_s", work.elapsed_s);
        report_json_figure(element, "silent_s", work.silent_s > 0 ? work.silent_s : NAN);
    }
}

enum {
    WITH_PLACE = 1,
    WITH_TIME = 2,
    WITH_RESULT = 4,
    WITH_ERRORS = 8,
};

static void add_command(json_object *element, const status_command_t *command, unsigned parts)
{
    static const char *const RESULTS[STATUS_RESULTS] = {"running", "done", "failed", "skipped", "cancelled"};
    report_json_count(element, "id", command->id);
    add_run(element, command->run);
    report_json_text(element, "command", command->command);
    if (parts & WITH_PLACE) {
        report_json_text(element, "node", command->node);
        report_json_count(element, "peak_bytes", command->peak_bytes ? (int64_t)command->peak_bytes : -1);
    }
    if (parts & WITH_TIME)
        report_json_figure(element, "elapsed_s", command->elapsed_s);
    if (parts & WITH_RESULT) {
        report_json_text(element, "result", RESULTS[command->result]);
        report_json_text(element, "reason", command->reason);
    }
    if (parts & WITH_ERRORS) {
        report_json_count(element, "exit_status", command->exit_status > 0 ? command->exit_status : -1);
        report_json_count(element, "signal", command->signal ? command->signal : -1);
        report_json_text(element, "stderr", command->error_tail);
    }
}

static void add_commands(json_object *document, const char *key, bytes_t commands, unsigned parts)
{
    json_object *array = report_json_array(document, key);
    wire_reader_t list = bytes_reader(commands);
    for (status_command_t command; message_next(&list, &status_command_type, &command);)
        add_command(report_json_element(array), &command, parts);
}

void view_print_json(const view_t *view, bool is_one_line, FILE *out)
{
    const status_answer_t *lists = &view->lists;
    json_object *document = json_object_new_object();
    report_json_count(document, "version", STATUS_FORMAT_VERSION);
    report_json_count(document, "job", view->job ? (int64_t)view->job : -1);
    add_counts(document, &view->total, !view_is_empty(view));
    add_commands(document, "running", lists->running, WITH_PLACE | WITH_TIME);
    add_commands(document, "failures", lists->failures, WITH_PLACE | WITH_TIME | WITH_RESULT | WITH_ERRORS);
    add_commands(document, "skips", lists->skips, WITH_RESULT);
    add_commands(document, "ended", lists->ended, WITH_PLACE | WITH_TIME | WITH_RESULT);
    add_commands(document, "largest", lists->largest, WITH_PLACE);
    report_json_figure(document, "mean_peak_bytes", lists->largest.size ? lists->mean_peak_bytes : NAN);
    add_works(document, lists->works);
    if (!is_one_line) {
        report_json_end(document, out);
        return;
    }
    fprintf(out, "%s\n", json_object_to_json_string_ext(document, JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(document);
}
